"""What scikit-learn expects of a transformer, without importing it."""

import inspect
from typing import Any, Self

import numpy as np

from eigenfaces.arrays import Array, FloatArray
from eigenfaces.errors import NotFittedError, OptionError


class Transformer:
    """Parameters are the arguments of `__init__`, stored untouched and checked by `fit`."""

    n_components_: int
    n_features_in_: int

    def fit(self, X: Any, y: Any = None) -> Self:
        raise NotImplementedError

    def transform(self, X: Any) -> FloatArray:
        raise NotImplementedError

    def fit_transform(self, X: Any, y: Any = None) -> FloatArray:
        return self.fit(X, y).transform(X)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **parameters: Any) -> Self:
        known = self.get_params()
        for name, value in parameters.items():
            if name not in known:
                raise OptionError(f"{type(self).__name__} has no parameter {name!r}; it has {', '.join(known)}.")
            setattr(self, name, value)
        return self

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        self._require_fitted()
        return np.array([f"{type(self).__name__.lower()}{index}" for index in range(self.n_components_)], object)

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = [f"{k}={v!r}" for k, v in self.get_params().items() if repr(v) != repr(defaults[k].default)]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_components_")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags(None, TargetTags(required=False), TransformerTags(preserves_dtype=["float64", "float32"]))

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
