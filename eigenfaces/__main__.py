import atexit
import gc
import sys

from eigenfaces.cli import main
from eigenfaces.shell import ON_WINDOWS, expanded


def run() -> None:
    """Run the command line as a process of its own."""
    # Looking for garbage among the libraries' objects took a tenth of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    main(list(expanded(sys.argv[1:])) if ON_WINDOWS else sys.argv[1:])


if __name__ == "__main__":
    run()
