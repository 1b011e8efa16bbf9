"""The command line. Each command imports the library only when it runs, so that `--help` is quick."""

import errno
import io
import logging
import os
import signal
import stat
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import click

from eigenfaces import __version__
from eigenfaces.cli.albums import audit, group
from eigenfaces.cli.demo import demo, fetch
from eigenfaces.cli.edit import edit
from eigenfaces.cli.enroll import enroll, remove, rename
from eigenfaces.cli.evaluate import evaluate
from eigenfaces.cli.find import find
from eigenfaces.cli.identify import identify, verify
from eigenfaces.cli.options import with_repeats_resolved
from eigenfaces.cli.output import say
from eigenfaces.cli.pca import pca, project
from eigenfaces.cli.plot import plot, report
from eigenfaces.cli.reconstruct import morph, reconstruct, sample
from eigenfaces.cli.train import info, train
from eigenfaces.errors import EigenfacesError, EigenfacesWarning, OptionError
from eigenfaces.storage.outputs import noticing_edits

_COMMANDS_BY_USE = {
    "Start here": [demo, fetch, train, info],
    "Demonstrations of how eigenfaces work": [reconstruct, morph, edit, sample, plot, report],
    "Experiments that compare methods": [evaluate, project, pca],
    "Photo collections": [identify, verify, find, group, enroll, rename, remove, audit],
}
_COMMANDS = [command for commands in _COMMANDS_BY_USE.values() for command in commands]
_HELP_SETTINGS = {"help_option_names": ["-h", "--help"], "show_default": True}


class _Program(click.Group):
    """Lists the commands by use, and turns whatever goes wrong into a line on standard error and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for use, commands in _COMMANDS_BY_USE.items():
            with formatter.section(use):
                formatter.write_dl([(f"{each.name:{width}}", each.get_short_help_str(200)) for each in commands])

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, arguments = super().resolve_command(ctx, args)
        return name, command, with_repeats_resolved(command, arguments, ctx) if command else arguments

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        try:
            with warnings.catch_warnings(), _showing_log(), _signals_as_interrupts(), noticing_edits():
                warnings.simplefilter("always", EigenfacesWarning)
                say_once = cache(say)
                warnings.showwarning = lambda message, *_, **__: say_once(f"Warning: {message}")
                super().invoke(ctx)
                sys.stdout.flush()
        except KeyboardInterrupt as stop:
            status = 128 + (stop.args[0] if stop.args else signal.SIGINT)  # as shells report a signal
            say("Interrupted.")
            if any(thread.name.startswith("eigenfaces") for thread in threading.enumerate()):
                os._exit(status)  # A normal exit would wait for the worker threads, which write no files.
            ctx.exit(status)
        except click.UsageError as error:
            say(f"Error: {' '.join(error.format_message().split())}")
            say(f"See `{(error.ctx or ctx).command_path} --help`.")
            ctx.exit(2)
        except MemoryError:
            say("Error: The computer ran out of memory. Use a smaller --size, a smaller -k, or fewer pictures.")
            ctx.exit(1)
        except (EigenfacesError, OSError) as error:
            if _is_closed_pipe(error):  # The program that reads the output, such as `head`, has exited.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                return
            say(f"Error: {error}")
            ctx.exit(2 if isinstance(error, OptionError) else 1)


def _is_closed_pipe(error: Exception) -> bool:
    """Whether an `error` means that nobody reads our output any more. Windows reports that as "invalid argument"."""
    if isinstance(error, OSError) and error.errno == errno.EINVAL and error.filename is None:
        with suppress(OSError):
            return stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)
    return isinstance(error, BrokenPipeError)


@contextmanager
def _showing_log() -> Iterator[None]:
    """Within the block, print the library's log messages on standard error."""
    logger = logging.getLogger("eigenfaces")
    level, handler = logger.level, logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def _signals_as_interrupts() -> Iterator[None]:
    """Treat `kill` and a closed terminal like Ctrl-C, so that the command deletes its temporary files."""

    def stop(number: int, _: object) -> None:
        raise KeyboardInterrupt(number)

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main_thread = threading.current_thread() is threading.main_thread()
    numbers = [number for number in numbers if is_main_thread and signal.getsignal(number) is signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


@click.group("eigenfaces", _Program, commands=_COMMANDS, context_settings=_HELP_SETTINGS)
@click.version_option(__version__, prog_name="eigenfaces")
def main() -> None:
    """Learn eigenfaces from pictures of faces, then reconstruct faces and recognise people.

    If you are new here, run `eigenfaces demo`. `eigenfaces COMMAND --help` explains each command.

    A MODEL is a file that `eigenfaces train` writes. A SOURCE is where the pictures come from: usually a folder with a
    subfolder for each person. It can also be one picture, a zip or tar archive, a CSV file with the columns `path` and
    `label` (a manifest), or a .mat or .npz file of faces.
    """
