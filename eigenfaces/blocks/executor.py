"""Running work a block of rows at a time, on this machine's threads or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

import numpy as np

from eigenfaces.arrays import Array
from eigenfaces.blocks.machine import cores, hold_blas, release_blas
from eigenfaces.errors import require_count

if TYPE_CHECKING:
    from eigenfaces.blocks.cluster import Cluster

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with the name of a stage, the number of finished steps and the total number of steps."""

_BLOCKS_IN_A_SUM = 8  # A task on a cluster adds up at most this many blocks before it sends their sum back.


class Rows(Protocol):
    """An (m, n) array, memory map, Dask array or `MappedRows`. Slicing is cheap, and `np.asarray` loads the values."""

    @property
    def shape(self) -> tuple[int, ...]:
        """(m, n)"""

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the values."""

    def __getitem__(self, index: Any, /) -> Any: ...


@dataclass(frozen=True)
class MappedRows:
    """A lazy (m, width) array. Reading it applies `function` to `step` rows of `source` at a time, in parallel."""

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
    """Split `range(count)` into the fewest slices of nearly equal length, each with at most `longest` items."""
    parts = -(-count // max(1, longest))
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


def in_memory(rows: object) -> bool:
    """Whether `rows` is an array in memory, which costs nothing to read again."""
    return isinstance(rows, np.ndarray) and not isinstance(rows, np.memmap)


@dataclass(frozen=True)
class _Runtime:
    jobs: int | None = None
    cluster: "Cluster | None" = None
    watchers: tuple[Progress, ...] = ()


_runtime: ContextVar[_Runtime] = ContextVar("runtime", default=_Runtime())  # noqa: B039 - it is frozen


@contextmanager
def running(*, jobs: int | None = None, scheduler: Any = None, progress: Progress | None = None) -> Iterator[None]:
    """Choose the cores or the cluster for the work inside a `with` block, and watch its progress.

    Parameters
    ----------
    jobs : int or None
        The largest number of cores to use on this machine, including NumPy's own threads. None uses all of them.
    scheduler : str, distributed.Client or None
        The address of a Dask scheduler, or a client that is connected to one.
    progress : callable or None
        Called as `progress(stage, done, total)`, with the name of the current stage and its number of steps.
    """
    runtime = _runtime.get()
    with ExitStack() as stack:
        if jobs is not None:
            jobs = min(require_count("jobs", jobs), cores())
            runtime = replace(runtime, jobs=jobs)
            stack.callback(release_blas, hold_blas(jobs))
        if scheduler is not None:
            from eigenfaces.blocks.cluster import connect

            runtime = replace(runtime, cluster=stack.enter_context(connect(scheduler)))
        if progress is not None:
            runtime = replace(runtime, watchers=(progress,))
        stack.enter_context(_using(runtime))
        yield


def watching(progress: Progress) -> AbstractContextManager[None]:
    """Inside a `with` block, call `progress` in addition to the current progress callbacks."""
    runtime = _runtime.get()
    return _using(replace(runtime, watchers=(*runtime.watchers, progress)))


@contextmanager
def _using(runtime: _Runtime) -> Iterator[None]:
    token = _runtime.set(runtime)
    try:
        yield
    finally:
        _runtime.reset(token)


def report_progress(stage: str, done: int, total: int) -> None:
    """Tell the progress callbacks that `done` of `total` steps are finished. A `stage` without a name is not shown."""
    if stage:
        for progress in _runtime.get().watchers:
            progress(stage, done, total)


def on_cluster() -> bool:
    """Whether `ordered_map` would send its work to a cluster."""
    return _runtime.get().cluster is not None


def workers() -> int:
    """The largest number of items that `ordered_map` works on at once."""
    runtime = _runtime.get()
    return runtime.cluster.slots() if runtime.cluster else runtime.jobs or cores()


def ordered_map(function: Callable[[Item], Result], items: Sequence[Item], stage: str = "") -> Iterator[Result]:
    """Yield `function(item)` for each item, in order. The next few results are computed in parallel."""
    runtime = _runtime.get()
    at_once = min(workers(), len(items))
    with ExitStack() as stack:
        results: Iterable[Result]
        if runtime.cluster is not None:
            submit = runtime.cluster.share(partial(_on_one_core, function))
            results = _submit_ahead(submit, runtime.cluster.wait_for, items, at_once)
        elif at_once > 1:
            submit = stack.enter_context(_threads(partial(_on_one_core, function), at_once))
            results = _submit_ahead(submit, Future.result, items, at_once)
        else:
            results = map(function, items)
        yield from _with_progress(results, stage, len(items))


def summed(function: Callable[[Item], Sequence[Any]], items: Sequence[Item], stage: str = "") -> list[Any]:
    """Add up the arrays that `function` returns for each of the `items`, in order.

    This is for large matrix products. On one machine the items are processed one at a time, because BLAS already uses
    all the cores and a separate total for each thread would take too much memory.
    """
    cluster = _runtime.get().cluster
    if cluster is None:
        return _total(_with_progress(map(function, items), stage, len(items)))
    step = min(_BLOCKS_IN_A_SUM, -(-len(items) // cluster.slots()))
    groups = [list(items[start : start + step]) for start in range(0, len(items), step)]
    return _total(ordered_map(partial(summed, function), groups, stage))


@contextmanager
def _threads(function: Callable[[Item], Result], count: int) -> Iterator[Callable[[Item], Future[Result]]]:
    """Start a pool of `count` threads, and yield a function that submits `function(item)` to it."""
    pool = ThreadPoolExecutor(count, "eigenfaces")
    keys: list[object] = []

    def submit(item: Item) -> Future[Result]:
        # Each task holds its own limit, so BLAS gets its threads back even if the caller stops reading the results.
        keys.append(key := hold_blas(1))
        future = pool.submit(function, item)
        future.add_done_callback(lambda _: release_blas(key))
        return future

    try:
        yield submit
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        release_blas(*keys)


def _total(terms: Iterator[Sequence[Any]]) -> list[Any]:
    # What comes back from a cluster may be read-only.
    totals = [part if part.flags.writeable else part.copy() for part in next(terms)]
    for term in terms:
        for index in range(len(totals)):
            totals[index] += term[index]
        del term  # Free its memory before the next term is computed.
    return totals


def _submit_ahead(
    submit: Callable[[Item], Any], wait_for: Callable[[Any], Result], items: Sequence[Item], slots: int
) -> Iterator[Result]:
    pending: deque[Any] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) > 2 * slots:
            yield wait_for(pending.popleft())
    while pending:
        yield wait_for(pending.popleft())


def _with_progress(results: Iterable[Result], stage: str, total: int) -> Iterator[Result]:
    remaining = iter(results)
    try:
        for done in range(total):
            report_progress(stage, done, total)
            yield next(remaining)
    finally:
        report_progress(stage, total, total)


def _on_one_core(function: Callable[[Item], Result], item: Item) -> Result:
    with _using(_Runtime(jobs=1)):
        return function(item)
