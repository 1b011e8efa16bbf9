"""The options that several commands share, and how the values of options are parsed."""

import re
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar

import click

from eigenfaces import recognition

Command = TypeVar("Command", bound=Callable[..., Any])

METHODS = tuple(recognition.METHODS)
# These repeat the library's lists, because `--help` must not import the library. A test keeps them equal.
METRICS = ("euclidean", "cosine", "manhattan", "mahalanobis-cosine")
CLASSIFIERS = ("nearest", "crc", "lrc")
LIGHTINGS = ("none", "equalize", "tan-triggs")
DETECT_MODES = ("auto", "always", "never")
DETECTORS = ("auto", "yunet", "cascade")
_LONGEST_RANGE = 2000


class Parsed(click.ParamType):  # type: ignore[type-arg]
    """An option type whose values are read by `parse`. `expected` completes the error message "... is not"."""

    def __init__(self, name: str, parse: Callable[[str], Any], expected: str) -> None:
        self.name, self._parse, self._expected = name, parse, expected

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        """Parse the `value`, or raise a usage error."""
        try:
            return self._parse(value.strip()) if isinstance(value, str) else value
        except ValueError:
            self.fail(f"{value!r} is not {self._expected}.", param, ctx)


class ParsedList(Parsed):
    """Values with commas between them. An option of this type may also be repeated."""


def _components(text: str, least: int = 1) -> int | float:
    value = int(text) if text.isdecimal() else float(text[:-1]) / 100 if text.endswith("%") else float(text)
    if not (value >= least if isinstance(value, int) else 0 < value <= 1):
        raise ValueError
    return value


def _with_ranges(parse: Callable[[str], Any], text: str) -> list[Any]:
    """Parse a comma-separated list, in which a range such as 10-30:10 stands for 10,20,30."""
    values: list[Any] = []
    for part in map(str.strip, text.split(",")):
        if span := re.fullmatch(r"(\d+)(?:-|:|\.\.)(\d+)(?::(\d+))?", part):
            numbers = range(int(span[1]), int(span[2]) + 1, int(span[3] or 1))
            if not numbers or numbers[_LONGEST_RANGE:]:
                raise ValueError
            values += map(parse, map(str, numbers))
        else:
            values.append(parse(part))
    return values


def _threshold(text: str) -> str | float:
    if text.lower() in ("auto", "none"):
        return text.lower()
    if not float(text) >= 0:
        raise ValueError
    return float(text)


def _size(text: str) -> tuple[int, int]:
    width, height = map(int, re.split("[x×]", text.lower()))
    return width, height


def comma_list(each: Any) -> Parsed:
    """A type for a comma-separated list of values of the type `each`."""
    return ParsedList("list", lambda text: [each(part.strip()) for part in text.split(",")], "a list")


def ranges(parse: Callable[[str], Any], expected: str) -> Parsed:
    """A type for a list that may contain ranges of whole numbers. The arguments are those of `Parsed`."""
    return ParsedList("list", partial(_with_ranges, parse), expected)


def choice(values: tuple[str, ...]) -> Any:
    """A type for one of the `values`, in any case."""
    return click.Choice(values, case_sensitive=False)


def choices(values: tuple[str, ...]) -> Parsed:
    """A type for a list of the `values`. An item may also name the user's own code, as MODULE:NAME."""
    return comma_list(lambda text: text if ":" in text else choice(values)(text))


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Several `options` as one decorator."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def components(text: str, least: int = 1) -> Callable[[Command], Command]:
    """The option -k, with the help `text`, for counts from `least`."""
    expected = f"a whole number of {least} or more, or a fraction of the variance such as 0.95"
    kind = Parsed("count|fraction", partial(_components, least=least), expected)
    return click.option("-k", "--components", "k", type=kind, help=text)


def output(metavar: str, text: str, **settings: Any) -> Callable[[Command], Command]:
    """The option -o, with the help `text`. It is required unless the `settings` give a default."""
    return click.option("-o", "--output", metavar=metavar, required="default" not in settings, help=text, **settings)


def threshold(text: str) -> Callable[[Command], Command]:
    """The option --threshold, with the help `text`."""
    kind = Parsed("D|none", _threshold, "a distance of 0 or more, or `none`")
    return click.option("--threshold", type=kind, default="auto", show_default=False, help=text)


COUNT = click.IntRange(min=1)
SIZE = Parsed("WxH", _size, "a size such as 92x112")
COMPONENT_LIST = ranges(_components, "a list of counts, fractions or ranges, such as 5,0.95,10-100:10")
EIGENFACE_LIST = ranges(partial(_components, least=0), "a list of counts or fractions, such as 0,5,0.95")
THRESHOLD_LIST = ranges(_threshold, "`auto` or a list of distances and ranges, such as 0.5,2000-5000:500")
RIDGE = click.FloatRange(min=0)
RATE = click.FloatRange(0, 1, min_open=True, max_open=True)

model = click.argument("model_path", metavar="MODEL")
sources = click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
two_images = together(click.argument("first", metavar="IMAGE"), click.argument("second", metavar="IMAGE"))
style = click.option(
    "--format", "style", type=choice(("table", "csv", "json")), default="table", help="How to print the result."
)
jobs = click.option("--jobs", type=COUNT, metavar="N", help="Use at most N processor cores.  [default: all]")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
seed = click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Seed for the random choices. The same seed gives the same result.",
)
encoding = click.option(
    "--encoding", metavar="NAME", help="Character encoding of a CSV file or of the names in an archive, such as cp1250."
)
method = click.option(
    "--method",
    type=choice((recognition.AUTO, *METHODS)),
    help="How faces are compared. eigen is the textbook method, gabor is the best for grey cropped faces, and sface "
    "is a neural network for photographs and colour crops.  [default: auto, which chooses sface or gabor]",
)
force = click.option("--force", is_flag=True, help="Replace an existing output even if it may be a file of yours.")
background = click.option(
    "--background",
    metavar="SOURCE|MODEL",
    help="Learn how faces vary from these other people, or from an existing model. It helps if you have few pictures.",
)
save_crops = click.option(
    "--save-crops", metavar="DIR", help="Also save the cropped faces, as the model sees them, in this folder."
)
names = click.option(
    "--names",
    metavar="FILE.csv",
    multiple=True,
    help="Start the naming page with the names in this file, which a page has saved. It can be repeated.",
)
_READING = {
    "size": click.option(
        "--size",
        type=SIZE,
        metavar="WxH",
        help="Resize the faces to this width and height.  "
        "[default: 80x96 for photographs, and the most common size for cropped faces]",
    ),
    "labels": click.option(
        "--labels",
        metavar="REGEX",
        help="A regular expression that finds the person's name in each path, or the name of the column or array "
        "that holds the names.  [default: folder names, or else file names]",
    ),
    "strict": click.option("--strict", is_flag=True, help="Stop at an unreadable picture instead of skipping it."),
    "detect": click.option(
        "--detect",
        type=choice(DETECT_MODES),
        help="Whether to find and align the face in each picture. With `never`, the whole picture is used.  "
        "[default: auto, or the model's setting]",
    ),
    "detector": click.option(
        "--detector",
        type=choice(DETECTORS),
        default="auto",
        help="The face detector. yunet is a neural network that is downloaded once. cascade needs no download, "
        "but misses more faces. auto prefers yunet.",
    ),
    "min_face": click.option(
        "--min-face",
        type=COUNT,
        metavar="PIXELS",
        help="The width of the smallest face to look for. A smaller value is slower, and a larger one leaves out "
        "people in the background.  [default: about 1% of the picture's long side]",
    ),
    "index": click.option(
        "--index",
        metavar="FILE",
        help="Remember the faces that are found in this file, such as faces.sqlite, so that no picture is searched "
        "twice. The file is created if it does not exist.",
    ),
    "library": click.option(
        "--library",
        metavar="FOLDER",
        help="The folder that holds the pictures now, if they have been moved since a CSV file listed them.",
    ),
    "encoding": encoding,
    "stored_size": click.option(
        "--stored-size",
        type=SIZE,
        metavar="WxH",
        help="Width and height of the faces in a file that stores each face as one row of numbers.",
    ),
}


def reading(*more: str) -> Callable[[Command], Callable[..., Any]]:
    """Add the options for reading pictures, and any `more`. The command gets them as one dictionary, `reading`."""
    wanted = (*more, "detect", "detector", "index", "library", "encoding", "stored_size")

    def decorate(command: Command) -> Callable[..., Any]:
        @wraps(command)
        def gathered(**given: Any) -> Any:
            from eigenfaces.images.index import tidying_afterwards

            with tidying_afterwards():
                return command(reading={name: given.pop(name) for name in wanted}, **given)

        return together(*(_READING[name] for name in wanted))(gathered)

    return decorate


def with_repeats_resolved(command: click.Command, arguments: list[str], context: click.Context) -> list[str]:
    """The `arguments` of a `command`, with the values of a repeated list option joined: `-k 5 -k 9` means `-k 5,9`.

    Click would silently keep only the last value. For any other option, two different values are a usage error.
    """
    options = [param for param in command.params if isinstance(param, click.Option)]
    # A copy of the command in which every option may be repeated shows all the values that were given.
    copies: list[click.Parameter] = [
        click.Option([*each.opts, str(each.name)], is_flag=each.is_flag, multiple=not each.is_flag) for each in options
    ]
    lenient = click.Context(command, ignore_unknown_options=True, resilient_parsing=True)
    parser = click.Command(None, params=copies, add_help_option=False).make_parser(lenient)
    given, _, _ = parser.parse_args(arguments[:])
    joined = []
    for option in options:
        values = given.get(str(option.name))
        if option.multiple or not isinstance(values, list) or len(values := list(dict.fromkeys(values))) < 2:
            continue
        if not isinstance(option.type, ParsedList):
            raise click.UsageError(
                f"{option.opts[0]} takes one value, but was given both {values[0]} and {values[1]}.",
                click.Context(command, context, command.name),
            )
        joined += [option.opts[0], ",".join(values)]
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return [*arguments[:end], *joined, *arguments[end:]]
