"""The recognition methods. To add one, write a file that defines `METHOD`, and name it here."""

# Each method's name, and its module. They are imported on first use, so that `--help` can list them at once.
METHODS = {
    "gabor": "gabor",
    "sface": "sface",
    "eigen": "eigen",
    "fisher": "fisher",
    "2dpca": "two_dimensional",
    "kernel": "kernel",
    "lbph": "lbph",
}
DEFAULT_METHOD = "gabor"
FOR_PHOTOGRAPHS = "sface"
AUTO = "auto"  # whichever of those two suits the pictures
