"""Running blocks of work on a Dask cluster."""

import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from eigenfaces.arrays import is_dask
from eigenfaces.errors import ResourceError

try:
    import dask
    import distributed
except ImportError as missing:
    raise ResourceError(
        'Running on a cluster needs Dask. Install it with: pip install "dask[array,distributed]"'
    ) from missing

CONNECT_SECONDS = 4  # how long to wait for the scheduler to answer
NO_WORKER_SECONDS = 20  # how long to wait for a worker to start or restart


class Cluster:
    """The workers of a `distributed.Client`."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def slots(self) -> int:
        """How many tasks the workers run at once."""
        return max(1, self._threads())

    def share(self, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """Send `function` to the cluster once. Returns a function that submits an item to it and gives the future."""
        # A task rather than scattered data, so that the scheduler can make it again when a worker dies.
        shared = self._client.submit(pickle.loads, pickle.dumps(function), pure=False)
        return lambda item: self._client.submit(_call, shared, self._argument(item), pure=False)

    def wait_for(self, future: Any) -> Any:
        """The result of `future`. Raises `ResourceError` if the cluster cannot give it."""
        last_seen = time.monotonic()
        while True:
            try:
                return future.result(timeout=1 if not future.done() else None)
            except TimeoutError:
                if future.status == "error":
                    raise
            except ImportError as error:
                raise ResourceError(
                    f"A worker failed: {error}. Install the same version of eigenfaces on it."
                ) from error
            except (distributed.KilledWorker, distributed.CancelledError) as error:
                raise ResourceError(
                    "The cluster could not finish a task, because its scheduler stopped or its workers keep crashing. "
                    "Check their logs and their memory limits."
                ) from error
            if self._threads():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > NO_WORKER_SECONDS:
                raise ResourceError("The scheduler has no workers. Start some with `dask worker ADDRESS`.")

    def _argument(self, item: Any) -> Any:
        if is_dask(item):
            return self._client.compute(item)
        if isinstance(item, list) and any(map(is_dask, item)):
            return [self._argument(part) for part in item]
        return pickle.dumps(item)  # Otherwise Dask would search every list in the item for tasks.

    def _threads(self) -> int:
        try:
            return int(sum(self._client.nthreads().values()))
        except (OSError, RuntimeError, AttributeError) as error:
            raise ResourceError("The connection to the Dask scheduler was lost. Start it again.") from error


def _call(function: Callable[[Any], Any], item: Any) -> Any:
    return function(pickle.loads(item) if isinstance(item, bytes) else item)


def default_client() -> Any:
    """The client that the user's own Dask code runs on, or None."""
    try:
        return distributed.default_client()
    except ValueError:
        return None


@contextmanager
def connect(scheduler: Any) -> Iterator[Cluster]:
    """Use a `distributed.Client`, or connect to an address for as long as the block lasts."""
    with ExitStack() as stack:
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}))
        if isinstance(scheduler, str):
            try:
                scheduler = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError) as error:
                raise ResourceError(
                    f"No Dask scheduler answers at {scheduler}. "
                    "Check the address (as in tcp://host:8786), and that `dask scheduler` runs there."
                ) from error
            stack.callback(scheduler.close)
        yield Cluster(scheduler)
