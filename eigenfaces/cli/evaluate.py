"""The command `evaluate`, which measures accuracy."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

import eigenfaces
from eigenfaces.cli import options
from eigenfaces.cli.output import Share, say_written, working, write_rows, write_text
from eigenfaces.cli.train import listed_background
from eigenfaces.errors import OptionError
from eigenfaces.storage.delimited import write_csv
from eigenfaces.storage.outputs import CSV, FIGURE, claim

if TYPE_CHECKING:
    from eigenfaces.evaluation import Result

_TABLES = ("predictions", "per_person", "confusion", "cmc")
_BASIC_SETTINGS = ("method", "metric", "components", "neighbors")
_ACCURACY = ("accuracy", "ci_low", "ci_high", "standard_error")
_NAMED_SHARES = ("known_named", "wrongly_named", "strangers_named")
_ERROR_COUNTS = ("false_accepts", "false_rejects")
_SHARES = (*_ACCURACY, *_NAMED_SHARES, "eer")
_USUAL_SCORES = (*_ACCURACY, "correct", "tested", *_NAMED_SHARES, "eer")

_COLUMNS = """\b
The columns of the table:
  accuracy         share of tests in which the nearest person is right
  ci_low, ci_high  95% confidence interval of the accuracy
  eer              equal error rate of same-or-different decisions
  known_named      share of known people's pictures that are recognised
  wrongly_named    share of known people's pictures given a wrong name
  strangers_named  share of strangers' pictures given a name
"""


@click.command(epilog=_COLUMNS)
@click.argument("source")
@click.option(
    "--split",
    metavar="LIST",
    multiple=True,
    help="How to divide SOURCE. first:N and random:N train on N pictures of each person (also a range, random:1-9, or "
    "a share, random:50%). pictures:1,3,5 and pictures:1-5 train on exactly those pictures of each person, in the "
    "order of their file names. kfold:N is cross-validation, and loo is leave-one-out.  [default: kfold:5]",
)
@click.option(
    "--probe",
    metavar="SOURCE",
    multiple=True,
    help="Test on these pictures, and train on all of the main SOURCE. Can be repeated.",
)
@click.option("--pairs", metavar="FILE", help="Test same-or-different decisions on pairs listed as in LFW's pairs.txt.")
@click.option(
    "--known",
    type=options.COUNT,
    metavar="N",
    help="Train on only N people, chosen at random, and test the others as strangers.  [default: everybody]",
)
@click.option(
    "--repeats",
    type=click.IntRange(1, 10_000),
    default=1,
    metavar="N",
    help="Repeat a random split N times, and pool the results.",
)
@options.seed
@click.option(
    "--by",
    metavar="REGEX|COLUMN",
    help="Also report the accuracy for each condition, such as the lighting. The condition is what a regular "
    "expression matches in the path, or a column of the manifest.",
)
@click.option(
    "--groups",
    metavar="REGEX|COLUMN",
    help="Keep each group of pictures, such as one session, on one side of the split. Groups are found as for --by.",
)
@click.option(
    "--spoil",
    metavar="LIST",
    multiple=True,
    help="Cover a share of each test picture with a black block or with noise, such as none,block:20%,noise:30%.  "
    "[default: none]",
)
@click.option(
    "--method",
    type=options.choices(("auto", *options.METHODS, "raw")),
    help=f"The methods to test: auto, {', '.join(options.METHODS)}, raw (plain pixels), or your own transformer as "
    "MODULE:NAME.  [default: auto, which chooses as `train` does]",
)
@click.option(
    "--features",
    type=options.comma_list(str),
    metavar="LIST",
    help="The features to use: default (the method's own), sface (the SFace embedding), or MODULE:NAME for your own "
    "function from (m, h, w) faces to (m, n) features.",
)
@click.option(
    "--classifier",
    type=options.choices(options.CLASSIFIERS),
    default="nearest",
    help="The classifiers to test: nearest (nearest neighbour), crc (collaborative representation), lrc (linear "
    "regression), or your own as MODULE:NAME.",
)
@click.option(
    "--metric",
    type=options.choices((*options.METRICS, "columns", "chi-square")),
    help=f"The distances to test: {', '.join(options.METRICS)}, columns (for 2dpca), chi-square (for lbph), or your "
    "own function as MODULE:NAME.  [default: the method's own]",
)
@click.option(
    "-k",
    "--components",
    "k",
    type=options.COMPONENT_LIST,
    help="The numbers of components to test: counts, shares of the variance or ranges, such as 5,0.95,10-100:10.  "
    "[default: the method's own]",
)
@click.option(
    "--neighbors",
    type=options.comma_list(options.COUNT),
    default="1",
    help="How many of the nearest training pictures vote, such as 1,3,5.",
)
@click.option(
    "--lighting",
    type=options.comma_list(options.choice(options.LIGHTINGS)),
    default="none",
    help=f"The lighting corrections to test: {', '.join(options.LIGHTINGS)}.",
)
@click.option(
    "--drop-first",
    type=options.comma_list(click.IntRange(min=0)),
    default="0",
    help="How many of the first components to ignore, such as 0,3. They often capture the lighting.",
)
@click.option(
    "--pca-components",
    type=options.ranges(options.COUNT, "a list of counts or ranges, such as 40-160:20"),
    help="For fisher: how many principal components to keep before the discriminant analysis, such as 40-160:20.",
)
@click.option(
    "--ridge",
    type=options.comma_list(options.RIDGE),
    help="For fisher: the strength of the regularisation, such as 0,0.3. Textbook Fisherfaces use 0.",
)
@click.option(
    "--threshold",
    type=options.THRESHOLD_LIST,
    help="Count false accepts and false rejects at these distance thresholds, such as 2000-5000:500. The value "
    "`auto` stands for the rule that `identify` uses.",
)
@click.option(
    "--size",
    type=options.comma_list(options.SIZE),
    help="The face sizes to test, such as 92x112,46x56.  [default: as in `train`]",
)
@click.option(
    "--false-match-rate",
    type=options.RATE,
    metavar="RATE",
    help="Also decide between recognised and rejected, aiming to give a name to at most this share of strangers.  "
    "[default: 0.01 if strangers are tested]",
)
@options.background
@click.option(
    "--compare",
    metavar="FILE",
    help="Write a CSV file that compares every two rows: the difference in accuracy, its interval and a p-value.",
)
@click.option("--predictions", metavar="FILE", help="Write the answer for every test picture to a CSV file.")
@click.option("--per-person", metavar="FILE", help="Write each person's accuracy to a CSV file.")
@click.option("--confusion", metavar="FILE", help="Write the confusion counts (who was taken for whom) to a CSV file.")
@click.option(
    "--cmc",
    metavar="FILE",
    help="Write the cumulative match curve to a CSV file: how often the right person is among the nearest 1, 2, 3...",
)
@click.option("--plot", metavar="FILE", help="Plot the results in a .png, .svg or .pdf file.")
@click.option(
    "--panel",
    type=options.choice(("accuracy", "errors", "roc", "cmc", "confusion")),
    help="Draw only this panel of --plot.  [default: every panel that applies]",
)
@options.force
@options.jobs
@options.scheduler
@click.option(
    "--format",
    "style",
    type=options.choice(("table", "csv", "json", "markdown", "latex")),
    default="table",
    help="How to print the results.",
)
@options.reading("labels")
def evaluate(
    source: str,
    probe: tuple[str, ...],
    compare: str | None,
    plot: str | None,
    panel: str | None,
    force: bool,
    jobs: int | None,
    scheduler: str | None,
    style: str,
    reading: dict[str, Any],
    **settings: Any,
) -> None:
    """Measure accuracy on pictures that were not used for training.

    The labelled pictures in SOURCE are split into a training set and a test set. A stranger is a person who is tested
    but was not trained on.

    A LIST has commas between its values, and the output has a row for each combination of values. In MODULE:NAME,
    MODULE is a Python file or an installed module.

    \b
    Examples:
      eigenfaces evaluate faces
      eigenfaces evaluate faces --method eigen,fisher --split first:3
      eigenfaces evaluate faces --method eigen -k 2-10:2 --plot accuracy.png
    """
    from eigenfaces import evaluation
    from eigenfaces.images.reading import Reading

    tables = {name: path for name in _TABLES if (path := settings.pop(name)) is not None}
    if settings["pairs"] and set(tables) - {"predictions"}:
        raise OptionError("--per-person, --confusion and --cmc cannot be used with --pairs, which identifies nobody.")
    if panel and plot is None:
        raise OptionError(f"--panel chooses a part of the plot, so it needs a file too. Add --plot {panel}.png.")
    first = Reading(settings["size"] and settings["size"][0], **reading)
    settings |= {name: settings[name] or None for name in ("split", "spoil")}
    listing, probed = first.listing(source), first.listing(list(dict.fromkeys(probe))) if probe else None
    inputs = [settings["pairs"], *(path for each in (listing, probed) if each for path in each.inputs())]
    settings["background"], background_files = listed_background(settings["background"], first)
    outputs = [(path, CSV) for path in (*tables.values(), compare)]
    claim([*outputs, (plot, FIGURE)], [*inputs, *background_files], force=force)
    with working(jobs, scheduler):
        results = evaluation.evaluate(listing, probe=probed, **settings, **reading)
    _print(results, style)
    for name, path in tables.items():
        _write_table(name, path, results)
    if compare:
        write_csv(compare, evaluation.Comparison._fields, evaluation.compare(results))
    if plot:
        eigenfaces.figures.save(eigenfaces.figures.evaluation(results, panel), plot)
    say_written(*tables.values(), compare, plot)


def _print(results: list["Result"], style: str) -> None:
    from eigenfaces.evaluation import typeset

    if style in ("markdown", "latex"):
        write_text(typeset(results, style))
        return
    rows = [result.row() for result in results]
    if style != "table":
        write_rows(rows, list(rows[0]), style)
        return
    settings = _setting_fields(results)
    if all(row["neighbors"] <= 1 for row in rows):
        settings.remove("neighbors")
    if "threshold" not in settings:
        scores: tuple[str, ...] = _USUAL_SCORES
    elif results[0].predictions:  # A threshold does not change the accuracy of identification.
        scores = _ERROR_COUNTS + _NAMED_SHARES + ("tested",)
    else:
        scores = _USUAL_SCORES + _ERROR_COUNTS
    fields = settings + [name for name in scores if any(row[name] is not None for row in rows)]
    if any(row["strangers"] for row in rows):
        fields.append("strangers")
    for row in rows:
        row.update({name: Share(row[name]) for name in _SHARES if row[name] is not None})
    write_rows(rows, fields, style)


def _setting_fields(results: list["Result"]) -> list[str]:
    """The names of the settings to show: the basic ones, any unusual ones, and any that differ between the rows."""
    from eigenfaces.evaluation.results import RECOGNISER, TASK, varying

    is_unusual = {"features": any(each.features for each in results), "classifier": results[0].classifier != "nearest"}
    for name in ("pca_components", "ridge", "threshold"):
        is_unusual[name] = any(getattr(each, name) is not None for each in results)
    differing = [name for name in varying(results, RECOGNISER + TASK) if name != "k"]  # k is shown as `components`.
    return list(dict.fromkeys([*_BASIC_SETTINGS, *filter(is_unusual.get, is_unusual), *differing]))


def _write_table(name: str, path: str, results: list["Result"]) -> None:
    further, records = _setting_fields(results)[len(_BASIC_SETTINGS) :], []
    if name == "predictions":  # The result for all conditions together already has every prediction.
        further = [field for field in further if field != "condition"]
        results = [result for result in results if result.condition is None]
    for result in results:
        first, last = ({field: getattr(result, field) for field in fields} for fields in (_BASIC_SETTINGS, further))
        records += [first | record | last for record in _records(name, result)]
    write_csv(path, list(records[0] if records else _BASIC_SETTINGS), (record.values() for record in records))


def _records(table: str, result: "Result") -> Iterator[dict[str, Any]]:
    if table == "predictions":
        for number, fold in enumerate(result.folds, 1):
            yield from ({"fold": number, **each._asdict()} for each in fold.predictions or fold.pairs)
    elif table == "per_person":
        yield from result.per_person()
    elif table == "cmc":
        yield from ({"rank": rank, "share": share} for rank, share in enumerate(result.cmc.tolist(), 1))
    else:
        people, counts = result.confusion()
        for truth, nearest in zip(*counts.nonzero(), strict=True):
            yield {"label": people[truth], "nearest": people[nearest], "pictures": int(counts[truth, nearest])}
