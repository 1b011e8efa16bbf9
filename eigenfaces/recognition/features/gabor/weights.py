"""The cohort rule for Gabor signatures. scripts/derive_stranger_rule.py writes this file."""

from eigenfaces.recognition.strangers.score import Scoring

_RATES = [0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.5, 0.9, 0.99]

IDENTIFY = Scoring(
    {
        "near by signature": 11.09,
        "standard deviations ahead of the cohort": 1.71,
        "lead over the rivals": 2.75,
        "lead over the rivals by signature": 7.85,
        "lead in a background": 4.25,
        "without peers": -5.17,
        "few pictures, without peers": 3.18,
        "varied pictures, without peers": 1.86,
        "plain backdrop, without peers": -16.31,
        "share of peers": -6.55,
        "share of peers, squared": -3.18,
        "few pictures, among peers": -5.51,
        "with a background": -0.03,
    },
    _RATES,
    [3.94, 2.5, 1.3, 0.0, -1.2, -2.68, -3.75, -5.79, -10.25, -18.72],
)

VERIFY = Scoring(
    {
        "near by signature": 13.21,
        "lead in a background": 9.94,
        "without peers": -1.14,
        "few pictures, without peers": -1.14,
        "plain backdrop, without peers": -15.59,
        "with a background": 0.41,
    },
    _RATES,
    [4.56, 2.9, 1.54, 0.0, -1.66, -3.83, -5.46, -8.63, -14.63, -24.15],
)
