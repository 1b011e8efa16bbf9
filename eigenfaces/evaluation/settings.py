"""Everything that is needed to repeat one row of an experiment."""

from dataclasses import dataclass

from eigenfaces.pca.checks import Components


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Settings:
    """The options of `evaluate`, with one value each, and a description of the data that they were applied to."""

    method: str = ""
    metric: str = ""
    neighbors: int = 1
    classifier: str = ""
    features: str | None = None
    k: Components = None
    lighting: str = "none"
    drop_first: int = 0
    size: str = ""
    split: str | None = None
    spoil: str | None = None
    known: int | None = None
    repeats: int = 1
    seed: int = 0
    false_match_rate: float | None = None  # None if no thresholds were set
    by: str | None = None
    groups: str | None = None
    labels: str | None = None
    detect: str = "auto"
    detector: str = "auto"
    encoding: str | None = None
    source: str | None = None  # Each of these four is None unless it was given as a path.
    probe: str | None = None
    pairs: str | None = None
    background: str | None = None
    version: str = ""  # of eigenfaces
    digest: str = ""  # of the faces as they were read, with their labels
    stored_size: str | None = None
    pca_components: int | None = None
    ridge: float | None = None
    threshold: float | str | None = None
    aligned: int = 0  # how many faces were cut out of their pictures; the other pictures were used whole
    skipped: int = 0  # how many pictures could not be used


RECOGNISER = (
    *("method", "features", "classifier", "metric", "k", "neighbors", "lighting", "drop_first", "size"),
    *("pca_components", "ridge", "threshold"),
)
"""The settings of the recogniser in which the rows of one run can differ."""
TASK = ("split", "spoil", "condition")
"""The settings of the test in which the rows of one run can differ."""
