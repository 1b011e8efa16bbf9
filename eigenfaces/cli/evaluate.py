from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from eigenfaces.cli import options
from eigenfaces.cli.output import Share, write_rows
from eigenfaces.cli.progress import working
from eigenfaces.cli.train import listed_background
from eigenfaces.errors import OptionError
from eigenfaces.recognition.methods import DEFAULT_METHOD

if TYPE_CHECKING:
    from eigenfaces.evaluation import Result

_SHARES = ("accuracy", "std", "known_named", "wrongly_named", "strangers_named", "eer")
_TABLES = ("predictions", "per_person", "confusion", "cmc")
_COMBINATION = ("method", "metric", "components", "neighbors")


@click.command()
@click.argument("source")
@click.option("--split", metavar="HOW", help="first:N or random:N to train on, kfold:N or loo.  [default: kfold:5]")
@click.option(
    "--probe", metavar="SOURCE", help="Train on all of SOURCE and test on these. People not in SOURCE are strangers."
)
@click.option("--pairs", metavar="FILE", help="Test on pairs, listed as in LFW's pairs.txt.")
@click.option(
    "--known", type=options.COUNT, metavar="N", help="Train on N people drawn at random; the others are strangers."
)
@click.option(
    "--repeats", type=click.IntRange(1, 10_000), default=1, metavar="N", help="Draw the random choices N times."
)
@options.seed
@click.option(
    "--method",
    type=options.comma_list("list", options.choice(options.METHODS)),
    help=f"Any of {', '.join(options.METHODS)}.  [default: {DEFAULT_METHOD}]",
)
@click.option(
    "--metric",
    type=options.comma_list("list", options.choice(options.METRICS)),
    help=f"Any of {', '.join(options.METRICS)}.",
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
@options.reading
@options.tuning
@click.option("--predictions", metavar="FILE", help="Write every answer, as CSV.")
@click.option("--per-person", metavar="FILE", help="Write each person's accuracy, as CSV.")
@click.option("--confusion", metavar="FILE", help="Write how often each person was taken for each, as CSV.")
@click.option("--cmc", metavar="FILE", help="Write the cumulative match curve, as CSV.")
@click.option("--plot", metavar="FILE", help="Draw accuracy, ROC, cumulative match and confusion (.png, .svg, .pdf).")
@options.force
@options.jobs
@options.scheduler
@options.style
def evaluate(
    source: str,
    probe: str | None,
    labels: str | None,
    plot: str | None,
    force: bool,
    jobs: int | None,
    scheduler: str | None,
    style: str,
    **settings: Any,
) -> None:
    """Measure accuracy on pictures that were not trained on.

    Lists of methods, metrics, components and neighbours give a row for each combination.
    """
    from eigenfaces import evaluation
    from eigenfaces.delimited import write_csv
    from eigenfaces.outputs import CSV, FIGURE, claim
    from eigenfaces.sources.listing import list_sources

    tables = {name: path for name in _TABLES if (path := settings.pop(name)) is not None}
    if settings["pairs"] and set(tables) - {"predictions"}:
        raise OptionError("Pairs have no gallery, so --per-person, --confusion and --cmc do not apply.")
    listing, probed = (
        list_sources(each, labels=labels, size=settings["size"], encoding=settings["encoding"]) if each else None
        for each in (source, probe)
    )
    inputs = [settings["pairs"], *(path for each in (listing, probed) if each for path in each.inputs())]
    settings["background"], background_files = listed_background(settings["background"], settings["encoding"])
    inputs += background_files
    claim([*((path, CSV) for path in tables.values()), (plot, FIGURE)], inputs, force=force)
    with working(jobs, scheduler):
        results = evaluation.evaluate(listing or source, probe=probed, **settings)
    for name, path in tables.items():
        records = [
            {**{field: getattr(result, field) for field in _COMBINATION}, **record}
            for result in results
            for record in _records(name, result)
        ]
        write_csv(path, list(records[0] if records else _COMBINATION), (record.values() for record in records))
    if plot:
        from eigenfaces import figures

        figures.save(figures.evaluation(results), plot)
    rows = [
        {k: Share(v) if k in _SHARES and v is not None else v for k, v in result.row().items()} for result in results
    ]
    write_rows(rows, [f for f in rows[0] if style != "table" or any(row[f] is not None for row in rows)], style)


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
