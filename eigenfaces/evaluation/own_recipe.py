"""Finding the user's own steps, and naming them in a recipe. They are never saved, so no model file holds code."""

import re
import sys
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from inspect import isfunction
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from eigenfaces.errors import OptionError
from eigenfaces.evaluation.own_steps import OwnFeatures, OwnSubspace, blamed_on, own_classifier, own_metric
from eigenfaces.recognition import FOR_PHOTOGRAPHS, METHODS
from eigenfaces.recognition.classifiers import Classifier, NearestPicture
from eigenfaces.recognition.features import Features, Pixels
from eigenfaces.recognition.features.gabor.rule import BorrowedGaborRule
from eigenfaces.recognition.methods import Method
from eigenfaces.recognition.metrics import METRICS, Euclidean, Metric
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.rule import StrangerRule
from eigenfaces.recognition.subspaces import Projection, Unprojected

RAW = "raw"
"""The name of the method that compares the features as they are."""
_RAW = Method(Pixels(), Unprojected(), NearestPicture, Euclidean, BorrowedGaborRule())


@dataclass(eq=False)
class OwnSteps:
    """The user's own steps in one experiment. Each `add_…` method takes an option's value and returns its name."""

    methods: dict[str, Method] = field(default_factory=lambda: {RAW: _RAW})
    features: dict[str, OwnFeatures] = field(default_factory=dict)
    classifiers: dict[str, type[Classifier]] = field(default_factory=dict)
    metrics: dict[str, type[Metric]] = field(default_factory=dict)

    def add_method(self, value: Any) -> str | None:
        """Add a scikit-learn transformer, classifier or pipeline. It is given the raw pixels."""
        if _is_built_in(value):
            return value
        name, step = _name_and_step(value, {*self.methods, *METHODS})
        if hasattr(step, "fit") and hasattr(step, "transform"):
            self.methods[name] = replace(_RAW, subspace=OwnSubspace(name, step))
        elif hasattr(step, "fit") and hasattr(step, "predict"):
            self.methods[name] = replace(_RAW, classifier=own_classifier(name, step))
        else:
            raise OptionError(
                f"The method {name} needs `fit`, and `transform` or `predict`. "
                "To use a plain function, give it as --features."
            )
        return name

    def add_features(self, value: Any) -> str | None:
        """Add a function from faces to vectors, or "sface". With None or "default", the method's features are used."""
        if value is None or value == "default":
            return None
        if value == FOR_PHOTOGRAPHS:
            return FOR_PHOTOGRAPHS
        name, step = _name_and_step(value, self.features)
        if not callable(step):
            raise OptionError(f"The features {name} must be a function. To use a transformer, give it as --method.")
        self.features[name] = OwnFeatures(name, step)
        return name

    def add_classifier(self, value: Any) -> str | None:
        """Add a scikit-learn classifier."""
        if _is_built_in(value):
            return value
        name, step = _name_and_step(value, self.classifiers)
        if not (hasattr(step, "fit") and hasattr(step, "predict")):
            raise OptionError(f"The classifier {name} needs `fit` and `predict`.")
        self.classifiers[name] = own_classifier(name, step)
        return name

    def add_metric(self, value: Any) -> str | None:
        """Add a function that returns the distance between two vectors."""
        if _is_built_in(value):
            return value
        name, step = _name_and_step(value, {*self.metrics, *METRICS})
        if not callable(step):
            raise OptionError(f"The metric {name} must be a function of two vectors.")
        self.metrics[name] = own_metric(name, step)
        return name


@dataclass(frozen=True)
class OwnRecipe(Recipe):
    """A recipe that can also name the user's `own` steps. `function` names the features that replace the method's."""

    own: OwnSteps = field(default_factory=OwnSteps)
    function: str | None = None

    @property
    def steps(self) -> Method:
        """The steps of the method. The user's own features are also used to reject strangers."""
        steps = self.own.methods.get(self.method) or super().steps
        if self.function == FOR_PHOTOGRAPHS:
            sface = Recipe(self.function).steps
            metric = sface.metric if self.method == RAW else steps.metric
            return replace(steps, features=sface.features, metric=metric, strangers=sface.strangers)
        return replace(steps, features=Pixels(), strangers=StrangerRule()) if self.function else steps

    @property
    def features(self) -> Features:
        """The function's features, or else the method's, after the lighting step."""
        own = self.own.features.get(self.function or "")
        return replace(own, lighting=self.lighting) if own else super().features

    @property
    def is_own_transformer(self) -> bool:
        """Whether the subspace is the user's."""
        return isinstance(self.steps.subspace, OwnSubspace)

    def shortened(self, projection: Projection, ceiling: bool = False) -> Projection:
        """As in `Recipe`, except that a user's transformer already has the right number of components."""
        return projection if self.is_own_transformer else super().shortened(projection, ceiling)

    @property
    def _metrics(self) -> dict[str, type[Metric]]:
        return super()._metrics | self.own.metrics

    @property
    def _classifiers(self) -> dict[str, type[Classifier]]:
        return super()._classifiers | self.own.classifiers


def _is_built_in(value: Any) -> bool:
    return value is None or (isinstance(value, str) and ":" not in value)


def _name_and_step(value: Any, taken: Collection[str]) -> tuple[str, Any]:
    """Turn a `value` (an object, a class or MODULE:NAME) into a step, and give it a name that is not `taken`."""
    step = _imported(value) if isinstance(value, str) else value
    if isinstance(step, type):
        with blamed_on(step.__name__, OptionError):
            step = step()
    if isinstance(value, str):
        return value, step
    name = _described(step)
    names = (name, *(f"{name} #{number}" for number in range(2, len(taken) + 2)))
    return next(each for each in names if each not in taken), step


def _described(step: Any) -> str:
    """Name a function as MODULE:NAME, a pipeline by its steps, and anything else by its `repr`."""
    if isfunction(step):
        return f"{step.__module__}:{step.__name__}".removeprefix("__main__:")
    if hasattr(step, "named_steps"):
        return " + ".join(map(_described, step.named_steps.values()))
    return re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(repr(step).split()))  # An address differs in every run.


def _imported(reference: str) -> Any:
    """Import MODULE:NAME. MODULE is a Python file, with or without its .py, or else an installed module."""
    module, _, name = (part.strip() for part in reference.rpartition(":"))
    if not module or not name:
        raise OptionError(
            f"{reference!r} is not of the form MODULE:NAME. "
            "For example, mine:features is the function `features` in mine.py."
        )
    file = Path(f"{module.removesuffix('.py')}.py")
    with blamed_on(reference, OptionError):
        sys.path.append(folder := str(file.parent.resolve()))  # The file may import the files beside it.
        try:
            return attrgetter(name)(_run(file) if file.is_file() or module.endswith(".py") else import_module(module))
        finally:
            del sys.path[len(sys.path) - 1 - sys.path[::-1].index(folder)]  # The last such entry is the one added here.


def _run(file: Path) -> ModuleType:
    """Run `file` as a module. The module's name has a prefix, so that a file such as test.py hides no other module."""
    spec = spec_from_file_location(f"eigenfaces_own_{file.stem}", file)
    assert spec and spec.loader  # Every .py file has both.
    sys.modules[spec.name] = module = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    finally:
        del sys.modules[spec.name]  # Then a cluster's workers are sent the code, and need not import it.
    return module
