"""The weights of the stranger rule. scripts/derive_stranger_rule.py writes this file."""

from eigenfaces.recognition.strangers.score import Scoring

_RATES = [0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.5, 0.9, 0.99]

IDENTIFY = Scoring(
    {
        "signature": 11.09,
        "deviations": 1.71,
        "lead": 2.75,
        "signature lead": 7.85,
        "background lead": 4.25,
        "alone": -5.17,
        "alone, pictures": 3.18,
        "alone, spread": 1.86,
        "alone, walls": -16.31,
        "trusted": -6.55,
        "trusted twice": -3.18,
        "trusted, pictures": -5.51,
        "background": -0.03,
    },
    _RATES,
    [3.94, 2.5, 1.3, 0.0, -1.2, -2.68, -3.75, -5.79, -10.25, -18.72],
)

VERIFY = Scoring(
    {
        "signature": 13.21,
        "background lead": 9.94,
        "alone": -1.14,
        "alone, pictures": -1.14,
        "alone, walls": -15.59,
        "background": 0.41,
    },
    _RATES,
    [4.56, 2.9, 1.54, 0.0, -1.66, -3.83, -5.46, -8.63, -14.63, -24.15],
)
