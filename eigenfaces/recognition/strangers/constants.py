"""The weights of the stranger rule. scripts/derive_stranger_rule.py writes this file."""

from eigenfaces.recognition.strangers.score import Scoring

_RATES = [0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.5, 0.9, 0.99]

IDENTIFY = Scoring(
    {
        "signature": 10.82,
        "deviations": 1.76,
        "lead": 2.55,
        "signature lead": 8.92,
        "background lead": 4.89,
        "alone": -5.5,
        "alone, pictures": 3.98,
        "alone, spread": 2.11,
        "alone, walls": -15.71,
        "trusted": -6.95,
        "trusted twice": -3.21,
        "trusted, pictures": -4.55,
        "background": -0.15,
    },
    _RATES,
    [5.22, 3.02, 1.53, 0.0, -1.33, -2.85, -3.94, -6.02, -10.32, -18.6],
)

VERIFY = Scoring(
    {
        "signature": 13.78,
        "deviations": 0.69,
        "lead": 0.0,
        "signature lead": 8.51,
        "background lead": 8.03,
        "alone": -1.24,
        "alone, pictures": -1.24,
        "alone, spread": 0.0,
        "alone, walls": -15.5,
        "trusted": -3.42,
        "trusted twice": -0.27,
        "trusted, pictures": -3.42,
        "background": 1.15,
    },
    _RATES,
    [4.46, 2.83, 1.49, 0.0, -1.58, -3.58, -5.02, -7.78, -12.92, -21.49],
)
