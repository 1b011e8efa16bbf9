"""What the commands print: results on standard output, and messages and progress bars on standard error."""

import io
import json
import math
import sys
import time
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, TypeAlias

from eigenfaces.errors import counted, listed
from eigenfaces.storage.delimited import csv_line

Row: TypeAlias = Mapping[str, Any]

# These invisible characters reverse the direction of the text that follows them.
_DIRECTION_MARKS = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
_QUIET_SECONDS = 0.5  # Work that is quicker than this gets no progress bar.


class Share(float):
    """A number from 0 to 1 that a table shows as a percentage."""


def say(message: str) -> None:
    """Write `message` as a line on standard error."""
    sys.stderr.write(f"{printable(message)}\n")


def show(text: str = "") -> None:
    """Write `text` as a line on standard output."""
    sys.stdout.write(f"{printable(text)}\n")


def fail_for(failed: list[str]) -> None:
    """Exit with an error if any files `failed`. A batch calls this after it has finished the other files."""
    if failed:
        say(f"Error: {counted(len(failed), 'file')} failed: {listed(failed, 3)}. The `note` column gives the cause.")
        raise SystemExit(1)


def printable(text: str) -> str:
    """The `text` with its control characters escaped, so that a name cannot send commands to the terminal."""
    if text.isprintable():
        return text
    unsafe = ("Cc", "Cs", "Zl", "Zp")
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in unsafe or c in _DIRECTION_MARKS else c for c in text)


def write_rows(rows: Iterable[Row], fields: Sequence[str], style: str, widths: Mapping[str, int] | None = None) -> None:
    """Write each row as it arrives. A table waits for all its rows, unless the columns' `widths` are given."""
    remaining, has_started = iter(rows), False
    if style != "table":
        _use_utf8()
    try:
        # Get the first row before printing the header, so that an early error leaves no partial output.
        first = list(islice(remaining, None if style == "table" and widths is None else 1))
        if style == "table":
            lines = _table_lines(first, remaining, fields, widths or {})
        else:
            lines = (_csv_lines if style == "csv" else _json_lines)(chain(first, remaining), fields)
        for line in lines:
            has_started = True
            sys.stdout.write(line)
            sys.stdout.flush()
    except KeyboardInterrupt:
        if style == "json":  # Close the list, so that the output is still valid JSON.
            sys.stdout.write("]\n" if has_started else "[]\n")
            sys.stdout.flush()
        raise


def write_record(record: Row, style: str) -> None:
    """Write a single `record`. As a table, it has one line for each field."""
    if style == "json":
        _use_utf8()
        sys.stdout.write(f"{_json(record)}\n")
    elif style == "csv":
        write_rows([record], list(record), style)
    else:
        width = max(map(len, record))
        for field, value in record.items():
            show(f"{field:<{width}}  {_cell(field, value)}".rstrip())


def write_text(text: str) -> None:
    """Write the lines of a result that is meant to be pasted or saved."""
    _use_utf8()
    for line in text.split("\n"):
        show(line)


def write_files(paths: Sequence[object], style: str) -> None:
    """Report the `paths` that a command has written."""
    if style != "table":
        write_rows([{"output": str(path)} for path in paths], ["output"], style)
    else:
        show(f"Wrote {paths[0]}" + (f" to {paths[-1]} ({len(paths):,} files)." if len(paths) > 1 else ""))


def say_written(*paths: str | None) -> None:
    """Name the files that a command wrote besides its printed results. None stands for one that was not asked for."""
    if written := [path for path in paths if path]:
        say(f"Wrote {', '.join(written)}.")


def _use_utf8() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def _json(value: Row) -> str:
    finite = {key: None if isinstance(v, float) and not math.isfinite(v) else v for key, v in value.items()}
    return json.dumps(finite, ensure_ascii=False)


def _json_lines(rows: Iterable[Row], fields: Sequence[str]) -> Iterable[str]:
    opening = "["
    for row in rows:
        yield f"{opening}{_json({field: row[field] for field in fields})}\n"
        opening = ","
    yield "[]\n" if opening == "[" else "]\n"


def _csv_lines(rows: Iterable[Row], fields: Sequence[str]) -> Iterable[str]:
    yield csv_line(fields)
    for row in rows:
        line = csv_line(_flat(row[field]) for field in fields)
        yield f"{printable(line[:-1])}\n" if sys.stdout.isatty() else line


def _flat(value: Any) -> Any:
    if isinstance(value, tuple):
        return " ".join(map(str, value))
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict | bool) else value


def _table_lines(
    first: list[Row], rest: Iterable[Row], fields: Sequence[str], expected: Mapping[str, int]
) -> Iterable[str]:
    header = {field: field for field in fields}
    widths = {field: max(_width(_cell(field, row[field])) for row in [header, *first]) for field in fields}
    for row in chain([header], first, rest):
        line = ""
        for field in fields:
            text = _cell(field, row[field])
            line += text + " " * (max(widths[field], expected.get(field, 0)) - _width(text)) + "  "
        yield line.rstrip() + "\n"


def _cell(field: str, value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Share) or (isinstance(value, float) and field == "false_match_rate"):
        return "<0.01%" if 0 < value < 1e-4 else f"{value:.2%}"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return printable(str(_flat(value)))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


class _ProgressBars:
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
        elif time.monotonic() - self._started > _QUIET_SECONDS:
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

    bars = _ProgressBars()
    try:
        # In a container, BLAS would otherwise start a thread for every core of the host.
        with running(jobs=jobs or cores(), scheduler=scheduler, progress=bars if sys.stderr.isatty() else None):
            yield
    finally:
        bars.close()
