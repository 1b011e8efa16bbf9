"""Warning the user early that an experiment will take a long time."""

from contextlib import AbstractContextManager
from time import monotonic

from eigenfaces.blocks import watching, workers
from eigenfaces.errors import warn

_LONG_RUN = 600  # seconds; about as long as anybody waits without wondering
_SETTLED = 2  # seconds; the very first steps are slow, and say little of the pace


class Pace:
    """Warns as soon as the steps so far show that a run will be long, and again if the estimate doubles."""

    def __init__(self) -> None:
        self._announced = _LONG_RUN / 2

    def judge(self, seconds: float, done: int, total: int, at_once: int) -> None:
        """Take note that `done` of `total` like steps, so many `at_once`, took so many `seconds`."""
        if done % at_once:  # The others that started with this step are nearly done, and would not be counted.
            return
        left = seconds / done * (total - done)
        if seconds >= _SETTLED and left > 2 * self._announced:
            self._announced = left
            length = f"{left / 3600:.1f} hours" if left > 5400 else f"{left / 60:.0f} minutes"
            warn(f"The run will take about {length} more. To shorten it, use fewer pictures, folds or options.")

    def of_stages(self, times: int = 1) -> AbstractContextManager[None]:
        """Judge by each stage inside the block, whose work is to be done so many `times` in all.

        One fold alone can take hours, and then its end is too late to say so.
        """
        starts: dict[str, float] = {}
        at_once = workers()

        def watch(stage: str, done: int, total: int) -> None:
            if done == 0:
                starts[stage] = monotonic()
            elif stage in starts:
                self.judge(monotonic() - starts[stage], done, total * times, at_once)

        return watching(watch)
