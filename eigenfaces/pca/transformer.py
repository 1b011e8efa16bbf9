"""scikit-learn's conventions for estimators and their input, without importing scikit-learn.

Some error messages use scikit-learn's wording, because its estimator checks look for it.
"""

import inspect
import sys
from functools import cache
from importlib import import_module
from typing import Any, Self

import numpy as np

from eigenfaces.arrays import Array, FloatArray, is_dask
from eigenfaces.blocks import MappedRows, Rows
from eigenfaces.errors import DataError, NotFittedError, NotNumbersError, OptionError, require_choice


class Estimator:
    """Base class of estimators. `__init__` stores its arguments unchanged, and `fit` checks them."""

    n_components_: int
    n_features_in_: int

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters of the estimator as a dictionary."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters of the estimator by name, and return the estimator."""
        known = self.get_params()
        for name, value in parameters.items():
            if name not in known:
                raise OptionError(f"{type(self).__name__} has no parameter {name!r}; it has {', '.join(known)}.")
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = [f"{k}={v!r}" for k, v in self.get_params().items() if repr(v) != repr(defaults[k].default)]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_components_")

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise also_scikit_learns(NotFittedError)(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _note_columns(self, X: Any) -> None:
        vars(self).pop("feature_names_in_", None)
        if (names := _column_names(X)) is not None:
            self.feature_names_in_ = names

    def _require_fit_for(self, X: Any) -> None:
        self._require_fitted()
        self._require_same_columns(_column_names(X))

    def _require_same_columns(self, names: Any) -> None:
        fitted = getattr(self, "feature_names_in_", None)
        if names is None or fitted is None or list(names) == list(fitted):
            return
        changes = {
            "unseen at fit time": set(names) - set(fitted),
            "seen at fit time, yet now missing": set(fitted) - set(names),
        }
        lists = {what: "".join(f"- {name}\n" for name in sorted(which)[:5]) for what, which in changes.items()}
        causes = [f"Feature names {what}:\n{lines}" for what, lines in lists.items() if lines]
        raise DataError(
            "The feature names should match those that were passed during fit.\n"
            + ("".join(causes) or "Feature names must be in the same order as they were in fit.\n")
        )


class Transformer(Estimator):
    """Base class of estimators that turn samples into coordinates. Subclasses implement `_fit` and `_transform`."""

    _kept_types: tuple[str, ...] = ("float64", "float32")  # Input of these types gives output of the same type.

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the m samples in `X` and, if the transformer uses them, their (m,) labels `y`."""
        self._fit(X, y)
        self._note_columns(X)
        return self

    def transform(self, X: Any) -> Any:
        """The (m, k) coordinates of the m samples in `X`: an array, or a data frame after `set_output`."""
        self._require_fit_for(X)
        coordinates, output = self._transform(X), self._output_library()
        if output == "default":
            return coordinates
        library, names = import_module(output), list(self.get_feature_names_out())
        if output == "polars":
            return library.DataFrame(coordinates, names, orient="row")
        return library.DataFrame(coordinates, X.index if isinstance(X, library.DataFrame) else None, names)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit to the samples in `X`, and return their (m, k) coordinates."""
        return self.fit(X, y).transform(X)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make `transform` return "pandas" or "polars" data frames, or NumPy arrays for "default"."""
        if transform is not None:
            require_choice("transform", transform, ("default", "pandas", "polars"))
            self._sklearn_output_config = {"transform": transform}  # scikit-learn's `clone` copies this attribute.
        return self

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The (k,) names of the output columns: pca0, pca1 and so on."""
        self._require_fitted()
        self._require_same_columns(input_features)
        return np.array([f"{type(self).__name__.lower()}{index}" for index in range(self._output_width)], object)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags(None, TargetTags(required=False), TransformerTags(preserves_dtype=list(self._kept_types)))

    def _fit(self, X: Any, y: Any) -> None:
        raise NotImplementedError

    def _transform(self, X: Any) -> FloatArray:
        raise NotImplementedError

    @property
    def _output_width(self) -> int:
        return self.n_components_

    def _output_library(self) -> str:
        if own := getattr(self, "_sklearn_output_config", None):
            return own["transform"]
        return sys.modules["sklearn"].get_config()["transform_output"] if "sklearn" in sys.modules else "default"


@cache
def _subclass_of_both(ours: type, theirs: type) -> type:
    return type(theirs.__name__, (ours, theirs), {"__reduce__": lambda self: (ours, self.args)})


def also_scikit_learns(ours: type, name: str = "") -> Any:
    """The class `ours`, combined with scikit-learn's class `name` (by default the same name) if it is loaded."""
    theirs = getattr(sys.modules.get("sklearn.exceptions"), name or ours.__name__, None)
    return _subclass_of_both(ours, theirs) if theirs else ours


def _column_names(X: Any) -> Array | None:
    """The column names of a data frame as strings, even if they are numbers, or None if `X` is not a data frame."""
    return np.array([str(name) for name in X.columns], object) if hasattr(X, "columns") else None


def as_rows(X: Any) -> Rows:
    """Check that `X` is an (m, n) matrix of real numbers, and return it without copying or loading it."""
    if hasattr(X, "toarray"):
        raise DataError("Sparse matrices are not supported. Pass X.toarray().")
    if np.ma.is_masked(X):
        raise DataError("The array has masked values. Fill them, or remove their rows.")
    if hasattr(X, "isna") and hasattr(X, "columns"):
        X = _frame_values(X)
    try:
        rows = X if isinstance(X, MappedRows | np.memmap) or is_dask(X) else np.asarray(X)
        if rows.dtype.kind in "OSU":
            rows = np.asarray(rows, np.float64)
    except (ValueError, TypeError) as error:
        raise NotNumbersError(f"The data is not a table of numbers: {error}") from error
    if rows.dtype.kind == "c":
        raise DataError("Complex data not supported.")
    if rows.dtype.kind not in "biuf":
        raise DataError(f"The data is not a table of numbers: its type is {rows.dtype}.")
    if len(rows.shape) != 2:
        raise DataError(f"Expected a 2-D array with a row for each sample, not shape {rows.shape}. Reshape your data.")
    if np.isnan(rows.shape).any():
        raise DataError("The Dask array's length is unknown. Call its compute_chunk_sizes() first.")
    if rows.shape[1] == 0:
        raise DataError(f"The data has 0 feature(s) (shape={rows.shape}) while a minimum of 1 is required.")
    return rows


def _frame_values(frame: Any) -> Any:
    """The numbers in a pandas data frame. A column with missing values or dates is an error."""
    for (name, kind), has_gaps in zip(frame.dtypes.items(), frame.isna().any(), strict=True):
        if has_gaps:
            raise NotNumbersError(f"The column {name!r} has missing values (NaN or NA). Fill them, or drop their rows.")
        if kind.kind in "mM":
            raise NotNumbersError(f"The column {name!r} holds dates or times. Turn them into numbers, or drop it.")
    return frame.to_numpy()
