"""The package's errors and warnings. A message names the file or option, the cause, and what to do."""

import logging
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from numbers import Integral
from typing import Any


class EigenfacesError(Exception):
    """The base of every error that this package raises on purpose."""


class OptionError(EigenfacesError, ValueError):
    """An option has a value that makes no sense, whatever the data."""


class DataError(EigenfacesError, ValueError):
    """The pictures, the table or the array cannot be used as asked."""


class NoPicturesError(DataError):
    """A folder or a list has no pictures. A batch treats that as having nothing to do."""


class NotNumbersError(DataError, TypeError):
    """An array or a data frame holds something other than numbers."""


class PictureError(DataError):
    """One picture cannot be read. A batch goes on without it."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


class XmpError(DataError):
    """Some XMP cannot be used. The message is only the cause, which is reported together with the file."""


class NoBasisError(DataError, AttributeError):
    """A method that learns no basis was asked for it."""


class NotFittedError(EigenfacesError, ValueError, AttributeError):
    """An estimator was used before `fit`."""


class ModelError(EigenfacesError):
    """A model file is missing, damaged, not a model, or from a newer version."""


class OutputError(EigenfacesError):
    """A result cannot be written, or writing it would destroy something."""


class ResourceError(EigenfacesError):
    """The memory, the network or the cluster that a job needs is not there."""


class EigenfacesWarning(UserWarning):
    """The work goes on, but the user should know something."""


def warn(message: str) -> None:
    """Tell the user something; the command line shows it as one line on standard error."""
    warnings.warn(message, EigenfacesWarning, stacklevel=3)


def inform(message: str) -> None:
    """Log a choice that was made for the user. The command line prints it on standard error."""
    logging.getLogger("eigenfaces").info(message)


@contextmanager
def filtered_warnings(action: str, *, message: str = "", module: str = "") -> Iterator[None]:
    """Within the block, "ignore" or make an "error" of the warnings whose `message` and `module` match.

    `warnings.catch_warnings` puts back a saved list of all filters, which goes wrong when two threads overlap.
    This adds one filter, and takes that one out again.
    """
    filters: Any = warnings.filters
    entry = (action, re.compile(message), Warning, re.compile(module), 0)
    filters.insert(0, entry)
    try:
        yield
    finally:
        with suppress(ValueError):  # Somebody has reset the filters meanwhile.
            filters.remove(entry)


def counted(count: int, singular: str, plural: str = "") -> str:
    """Put a number before its noun: "1 person", "2,414 pictures"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Raise `OptionError` unless the option `name` has a `value` among the `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise OptionError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def require_count(name: str, value: object, least: int = 1) -> int:
    """Return `value` if it is a whole number of `least` or more. Otherwise raise `OptionError` about `name`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise OptionError(f"{name} must be a whole number of {least} or more, not {value!r}.")
    return int(value)


def listed(names: Collection[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(list(names)[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
