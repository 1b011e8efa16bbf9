"""Matrices that are read a block of rows at a time, as often as needed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from eigenfaces.arrays import Array
from eigenfaces.blocks.executor import ordered_map


class Rows(Protocol):
    """An array, a memory map, a Dask array or `MappedRows`: slicing is free, and `np.asarray` does the work."""

    @property
    def shape(self) -> tuple[int, ...]:
        """(m, n)"""

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the values."""

    def __getitem__(self, index: Any, /) -> Any: ...


@dataclass(frozen=True)
class MappedRows:
    """The (m, width) result of `function` on the rows of `source`, computed in parallel when it is read."""

    function: Callable[[Array], Array]
    source: Rows
    width: int
    dtype: np.dtype[Any] = np.dtype(np.float32)  # noqa: RUF009 - immutable
    step: int = 128
    stage: str = ""

    @property
    def shape(self) -> tuple[int, int]:
        """(m, width)"""
        return self.source.shape[0], self.width

    def __getitem__(self, index: Any) -> "MappedRows":
        return replace(self, source=self.source[index], stage="")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        result = np.empty(self.shape, dtype or self.dtype)
        parts = spans(len(result), self.step)
        blocks = ordered_map(partial(_apply, self.function), [self.source[part] for part in parts], self.stage)
        for block, part in zip(blocks, parts, strict=True):
            result[part] = block
        return result


def _apply(function: Callable[[Array], Array], block: Rows) -> Array:
    return function(np.asarray(block))


def spans(count: int, longest: int) -> list[slice]:
    """Cut `range(count)` into as few slices as `longest` allows, of nearly equal length."""
    parts = -(-count // max(1, longest))
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


def in_memory(rows: object) -> bool:
    """Whether `rows` is an array in memory, which costs nothing to read again."""
    return isinstance(rows, np.ndarray) and not isinstance(rows, np.memmap)
