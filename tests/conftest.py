import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real face sets. Without it a test skips, except in CI, where it fails."""
    folder = os.environ.get("EIGENFACES_DATA")
    if not folder:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("needs the real face sets: set EIGENFACES_DATA (see datasets/README.md)")
    return Path(folder)
