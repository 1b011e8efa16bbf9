from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from eigenfaces.cli import options
from eigenfaces.cli.output import Share, write_rows, write_text
from eigenfaces.cli.progress import working
from eigenfaces.cli.train import listed_background
from eigenfaces.errors import OptionError

if TYPE_CHECKING:
    from eigenfaces.evaluation import Result

_TABLES = ("predictions", "per_person", "confusion", "cmc")
_COMBINATION = ("method", "metric", "components", "neighbors")
_SHARES = ("accuracy", "ci_low", "ci_high", "standard_error", "known_named", "wrongly_named", "strangers_named", "eer")
_ON_A_TERMINAL = (*_SHARES[:4], "correct", "tested", *_SHARES[4:])
_AT_A_THRESHOLD = ("false_accepts", "false_rejects", "known_named", "wrongly_named", "strangers_named", "tested")


@click.command()
@click.argument("source")
@click.option(
    "--split",
    metavar="HOW",
    multiple=True,
    help="first:N or random:N to train on (also random:1-9, random:50%), kfold:N or loo.  [default: kfold:5]",
)
@click.option(
    "--probe",
    metavar="SOURCE",
    multiple=True,
    help="Train on all of SOURCE and test on these. People not in SOURCE are strangers.",
)
@click.option("--pairs", metavar="FILE", help="Test on pairs, listed as in LFW's pairs.txt.")
@click.option(
    "--known", type=options.COUNT, metavar="N", help="Train on N people drawn at random; the others are strangers."
)
@click.option(
    "--repeats", type=click.IntRange(1, 10_000), default=1, metavar="N", help="Draw the random choices N times."
)
@options.seed
@click.option("--by", metavar="REGEX", help="Also give a row for each condition in the paths, or in this column.")
@click.option("--groups", metavar="REGEX", help="Keep each group in the paths, or in this column, on one side.")
@click.option(
    "--spoil",
    metavar="LIST",
    multiple=True,
    help="Spoil a share of each test picture, such as none,block:20%,noise:30%.",
)
@click.option(
    "--method",
    type=options.choices(("auto", *options.METHODS, "raw")),
    help=f"Any of auto (the default), {', '.join(options.METHODS)}, raw, or MODULE:TRANSFORMER.",
)
@click.option(
    "--features",
    type=options.comma_list("list", str),
    metavar="sface|MODULE:FUNCTION",
    help="The network's, or your own from (m, h, w) faces to (m, n). In a list, `default` is the method's own.",
)
@click.option(
    "--classifier",
    type=options.choices(options.CLASSIFIERS),
    default="nearest",
    help=f"Any of {', '.join(options.CLASSIFIERS)}, or MODULE:CLASSIFIER.  [default: nearest]",
)
@click.option(
    "--metric",
    type=options.choices((*options.METRICS, "columns", "chi-square")),
    help=f"Any of {', '.join(options.METRICS)}, or MODULE:FUNCTION.",
)
@click.option(
    "-k",
    "--components",
    "k",
    type=options.COMPONENT_LIST,
    help="Counts, fractions and ranges, such as 5,0.95,10-100:10.",
)
@click.option(
    "--neighbors", type=options.comma_list("list", options.COUNT), default="1", help="Sizes of the vote, such as 1,3,5."
)
@click.option(
    "--lighting",
    type=options.comma_list("list", options.choice(options.LIGHTINGS)),
    default="none",
    help=f"Any of {', '.join(options.LIGHTINGS)}.",
)
@click.option(
    "--drop-first",
    type=options.comma_list("list", click.IntRange(min=0)),
    default="0",
    help="How many of the first components to ignore, such as 0,3.",
)
@click.option(
    "--pca-components",
    type=options.ranges(options.COUNT, "counts or rising ranges"),
    help="fisher: how many before LDA, such as 40-160:20.",
)
@click.option(
    "--ridge", type=options.comma_list("list", options.RIDGE), help="fisher: such as 0,0.3. The textbook's is 0."
)
@click.option(
    "--threshold",
    type=options.THRESHOLD_LIST,
    help="Count the false accepts and rejects at these fixed distances, such as 2000-5000:500. `auto` is our rule.",
)
@click.option("--size", type=options.comma_list("list", options.SIZE), help="The faces' sizes, such as 92x112,46x56.")
@click.option(
    "--false-match-rate",
    type=options.RATE,
    metavar="RATE",
    help="Set thresholds that name this share of strangers.  [default: 0.01, if strangers are tested]",
)
@options.background
@click.option("--compare", metavar="FILE", help="Write each two rows' difference, its interval and a test, as CSV.")
@click.option("--predictions", metavar="FILE", help="Write every answer, as CSV.")
@click.option("--per-person", metavar="FILE", help="Write each person's accuracy, as CSV.")
@click.option("--confusion", metavar="FILE", help="Write how often each person was taken for each, as CSV.")
@click.option("--cmc", metavar="FILE", help="Write the cumulative match curve, as CSV.")
@click.option("--plot", metavar="FILE", help="Draw the results (.png, .svg, .pdf).")
@options.force
@options.jobs
@options.scheduler
@click.option(
    "--format",
    "style",
    type=options.choice(("table", "csv", "json", "markdown", "latex")),
    default="table",
    help="How to print the result.",
)
@options.reading("labels")
def evaluate(
    source: str,
    probe: tuple[str, ...],
    compare: str | None,
    plot: str | None,
    force: bool,
    jobs: int | None,
    scheduler: str | None,
    style: str,
    reading: dict[str, Any],
    **settings: Any,
) -> None:
    """Measure accuracy, with its 95% interval, on pictures that were not trained on.

    Options that take a LIST have commas between its values, and give a row for each combination. MODULE is a Python
    file or an installed module.
    """
    from eigenfaces import evaluation
    from eigenfaces.images.reading import Reading
    from eigenfaces.storage.delimited import write_csv
    from eigenfaces.storage.outputs import CSV, FIGURE, claim

    tables = {name: path for name in _TABLES if (path := settings.pop(name)) is not None}
    if settings["pairs"] and set(tables) - {"predictions"}:
        raise OptionError("Pairs have no gallery, so --per-person, --confusion and --cmc do not apply.")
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
    if plot:
        from eigenfaces import figures

        figures.save(figures.evaluation(results), plot)
    if compare:
        write_csv(compare, evaluation.Comparison._fields, evaluation.compare(results))


def _print(results: list["Result"], style: str) -> None:
    from eigenfaces.evaluation import typeset

    if style in ("markdown", "latex"):
        write_text(typeset(results, style))
        return
    rows = [result.row() for result in results]
    if style != "table":
        write_rows(rows, list(rows[0]), style)
        return
    shown = [{k: Share(v) if k in _SHARES and v is not None else v for k, v in row.items()} for row in rows]
    settings = [name for name in _naming_fields(results) if name != "neighbors" or any(r[name] > 1 for r in rows)]
    is_of_names = "threshold" in settings and bool(results[0].predictions)  # Then the accuracy is always the same.
    figures = _AT_A_THRESHOLD if is_of_names else _ON_A_TERMINAL + _AT_A_THRESHOLD[:2] * ("threshold" in settings)
    figures = tuple(name for name in figures if any(row[name] is not None for row in rows))
    write_rows(shown, [*settings, *figures, *["strangers"] * any(row["strangers"] for row in rows)], style)


def _naming_fields(results: list["Result"]) -> list[str]:
    """The fields that tell the rows apart. The number of components stands for k."""
    from eigenfaces.evaluation.results import varying
    from eigenfaces.evaluation.settings import RECOGNISER, TASK

    unusual = ["features"] * any(r.features for r in results) + ["classifier"] * (results[0].classifier != "nearest")
    unusual += [
        name for name in ("pca_components", "ridge", "threshold") if any(vars(r)[name] is not None for r in results)
    ]
    return list(dict.fromkeys([*_COMBINATION, *unusual, *(n for n in varying(results, RECOGNISER + TASK) if n != "k")]))


def _write_table(name: str, path: str, results: list["Result"]) -> None:
    from eigenfaces.storage.delimited import write_csv

    further = [
        field for field in _naming_fields(results)[len(_COMBINATION) :] if (name, field) != ("predictions", "condition")
    ]
    records = []
    # The answers in the row for all the pictures are those of the conditions' rows again.
    for result in (each for each in results if name != "predictions" or each.condition is None):
        first, last = ({field: getattr(result, field) for field in fields} for fields in (_COMBINATION, further))
        records += [first | record | last for record in _records(name, result)]
    write_csv(path, list(records[0] if records else _COMBINATION), (record.values() for record in records))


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
