"""Short names for the rows of an experiment, from whatever they differ in."""

from collections.abc import Sequence

from eigenfaces.evaluation.results import Result, varying
from eigenfaces.evaluation.settings import RECOGNISER, TASK

_WORDING = {"k": "k = {}", "neighbors": "{} neighbours", "drop_first": "first {} dropped"}
_WORDING |= {"pca_components": "PCA to {}", "ridge": "ridge {:g}", "threshold": "threshold {}"}
_UNSAID = {"lighting": "none", "drop_first": 0, "neighbors": 1, "classifier": "nearest"}
_ALL = {"spoil": "unspoilt", "condition": "all"}


def names_of(results: Sequence[Result], settings: Sequence[str] = (*RECOGNISER, *TASK)) -> list[str]:
    """For each of the `results`, those of the `settings` that tell it from the others. The method is always named."""
    differing = {"method", *varying(results, settings)}
    # Each method has a metric of its own, which goes without saying.
    if len({(result.method, result.metric) for result in results}) == len({result.method for result in results}):
        differing.discard("metric")
    return [", ".join(filter(None, (_said(r, name) for name in settings if name in differing))) for r in results]


def _said(result: Result, name: str) -> str:
    value = getattr(result, name)
    if value is None or (name in _UNSAID and value == _UNSAID[name]):
        return _ALL.get(name, "")
    return _WORDING.get(name, "{}").format(str(value).removesuffix(".0") if name == "threshold" else value)
