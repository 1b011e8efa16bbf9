"""What differs between command lines on Windows and on other systems."""

import glob
import os
import re
import shlex
from collections.abc import Iterable, Iterator

ON_WINDOWS = os.name == "nt"


def quoted(word: str | os.PathLike[str]) -> str:
    """A path or a name as one word of a command that the user can paste into PowerShell or a POSIX shell.

    The naming page has the same rules in its `manifest.js`.
    """
    text = os.fspath(word)
    if re.fullmatch(r"[\w./][\w./-]*", text, re.ASCII):
        return text
    if not ON_WINDOWS:
        return shlex.quote(text)
    # The older Command Prompt understands double quotes too. PowerShell takes curly quotes for straight ones.
    return '"' + re.sub(r'([`$"“”„])', r"`\1", text) + '"'


def expanded(arguments: Iterable[str]) -> Iterator[str]:
    """The `arguments` with `~`, `*` and `?` expanded, which the shells of Windows leave to the program.

    Click would also expand `[...]`, `$` and `%`. Those are ordinary characters in file names, and
    `-o "album [1].npz"` must not be taken for an existing `album 1.npz`.
    """
    for argument in map(os.path.expanduser, arguments):
        is_pattern = "*" in argument or "?" in argument
        matches = glob.glob(argument.replace("[", "[[]"), recursive=True) if is_pattern else []
        yield from sorted(matches) or [argument]
