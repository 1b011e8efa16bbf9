"""Progress bars, on a terminal only, and only once a stage has proved slow."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_PATIENCE = 0.5  # seconds


class _Bars:
    def __init__(self) -> None:
        self._started = time.monotonic()
        self._display: Any = None
        self._tasks: dict[str, Any] = {}

    def __call__(self, stage: str, done: int, total: int) -> None:
        if done >= total:
            if stage in self._tasks:
                self._display.remove_task(self._tasks.pop(stage))
            if not self._tasks:
                self.close()
        elif time.monotonic() - self._started > _PATIENCE:
            self._display = self._display or _start_display()
            if stage not in self._tasks:
                self._tasks[stage] = self._display.add_task(stage, total=total, completed=done)
            self._display.update(self._tasks[stage], completed=done, total=total)

    def close(self) -> None:
        if self._display:
            self._display.stop()
        self._display, self._tasks = None, {}


def _start_display() -> Any:
    from rich import progress
    from rich.console import Console

    display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=Console(file=sys.stderr, markup=False, emoji=False, highlight=False, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),  # Rows for the same terminal are printed above the bar.
    )
    display.start()
    return display


@contextmanager
def working(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Run the block on the given cores or cluster, with progress bars."""
    from eigenfaces.blocks import running
    from eigenfaces.blocks.machine import cores

    bars = _Bars()
    try:
        # Left to itself, BLAS would start a thread for every core of a container's host.
        with running(jobs=jobs or cores(), scheduler=scheduler, progress=bars if sys.stderr.isatty() else None):
            yield
    finally:
        bars.close()
