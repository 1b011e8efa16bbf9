import atexit
import gc

from eigenfaces.cli import main


def run() -> None:
    """The command line as a process of its own. Seeking garbage among the libraries took a tenth of a short run."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    main()


if __name__ == "__main__":
    run()
