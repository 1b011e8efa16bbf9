"""A pytest plugin that does slow work once for the whole test run.

Many tests search the same photographs and describe the same faces. The real results are kept in a temporary
database that all of pytest's processes use. Its key covers every input, so a test gets what it would have
computed itself. Tests of these steps themselves are marked `unshared`, and always do the work.
"""

import hashlib
import pickle
import sqlite3
import threading
from contextlib import closing
from functools import wraps

import numpy as np
import pytest

from eigenfaces.detection.cascade import Cascade
from eigenfaces.detection.yunet import YuNet
from eigenfaces.networks.pretrained import FEATURES, SFace
from eigenfaces.networks.running import Network
from eigenfaces.samples import synthetic

_is_sharing = True


class Results:
    def __init__(self, database):
        self._database, self._lock = database, threading.Lock()
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, value BLOB)")

    def of(self, inputs, compute):
        """The stored result for these `inputs`, or else that of `compute()`."""
        key = hashlib.sha256(pickle.dumps(inputs)).digest()
        with self._lock:
            stored = self._database.execute("SELECT value FROM results WHERE key = ?", [key]).fetchall()
        if stored:
            return pickle.loads(stored[0][0])
        value = compute()
        with self._lock:
            self._database.execute("INSERT OR IGNORE INTO results VALUES (?, ?)", [key, pickle.dumps(value)])
        return value


def search(results, real, detector, image, *arguments):
    settings = [value for value in vars(detector).values() if not isinstance(value, Network)]
    inputs = real.__qualname__, settings, image.mode, image.size, image.tobytes(), repr(arguments)
    return results.of(inputs, lambda: real(detector, image, *arguments))


def describe(results, real, network, crops):
    def features_of(crop):
        return results.of(("sface", crop.dtype.str, crop.tobytes()), lambda: real(network, crop[None]))

    return np.array([features_of(crop) for crop in crops], np.float32).reshape(-1, FEATURES)


def draw(results, real, *arguments):
    return results.of(("portraits", repr(arguments)), lambda: real(*arguments))


def _shared(results, real, through):
    @wraps(real)
    def function(*arguments):
        return through(results, real, *arguments) if _is_sharing else real(*arguments)

    return function


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    global _is_sharing
    _is_sharing = not item.get_closest_marker("unshared")


@pytest.fixture(scope="session", autouse=True)
def shared_results(tmp_path_factory, worker_id):
    # Each parallel process has its own temporary folder, inside that of the whole run.
    folder = tmp_path_factory.getbasetemp() if worker_id == "master" else tmp_path_factory.getbasetemp().parent
    database = sqlite3.connect(folder / "results.sqlite", timeout=600, isolation_level=None, check_same_thread=False)
    with closing(database), pytest.MonkeyPatch.context() as patch:
        results = Results(database)
        for owner, name, through in [
            (YuNet, "search", search),
            (Cascade, "search", search),
            (SFace, "__call__", describe),
            (synthetic, "_portraits", draw),
        ]:
            patch.setattr(owner, name, _shared(results, getattr(owner, name), through))
        yield
