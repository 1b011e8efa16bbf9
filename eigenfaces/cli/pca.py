"""The commands that compute coordinates: `pca` for a table of numbers, and `project` for pictures."""

from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import click

import eigenfaces
from eigenfaces.cli import options
from eigenfaces.cli.output import Share, say, say_written, show, working, write_record, write_rows
from eigenfaces.errors import DataError, counted, listed
from eigenfaces.storage.outputs import COORDINATES, FIGURE, NUMBERS, claim

if TYPE_CHECKING:
    from eigenfaces.tables import Table

_SHOWN_COMPONENTS = 8


@click.command()
@click.argument("path", metavar="TABLE")
@options.components("The number of components to keep, or a share of the variance such as 0.95.  [default: all]")
@click.option("--scale", is_flag=True, help="Scale each column to unit variance first. Use it if the units differ.")
@click.option("--whiten", is_flag=True, help="Scale the scores of each component to unit variance.")
@click.option(
    "--ddof",
    type=click.IntRange(0, 1),
    default=1,
    metavar="0|1",
    help="For m samples, 1 divides variances by m - 1, and 0 divides them by m.",
)
@click.option(
    "--samples",
    type=options.choice(("rows", "columns")),
    default="rows",
    help="Whether each row or each column of the file is one sample.",
)
@click.option(
    "--columns",
    type=options.comma_list(str),
    help="The columns to analyse: names, numbers counted from 1, or ranges such as 2-5.  "
    "[default: all numeric columns]",
)
@click.option(
    "--rows",
    metavar="all|LIST",
    multiple=True,
    help="The rows to analyse, counted from 1 below the header, such as 1-5,8.  "
    "[default: all except totals and averages]",
)
@click.option(
    "--label-column",
    metavar="COLUMN",
    multiple=True,
    help="Treat this column as labels, even if it holds numbers. Can be repeated.",
)
@click.option(
    "--header/--no-header", default=None, help="Whether the first row holds the column names.  [default: detected]"
)
@click.option(
    "--decimal", type=click.Choice((".", ",")), help="The decimal mark, as in 1.5 or 1,5.  [default: detected]"
)
@click.option(
    "--sheet", metavar="NAME", help="The worksheet to read, or the array in a .mat or .npz file.  [default: detected]"
)
@click.option(
    "--missing",
    type=options.choice(("error", "drop", "mean")),
    default="error",
    help="What to do with an empty or NA cell: stop with an error, drop the sample, or fill in the column's mean.",
)
@options.encoding
@click.option("--covariance", is_flag=True, help="Also print the covariance matrices of the columns and of the scores.")
@click.option(
    "--scores",
    metavar="FILE",
    help="Write each sample's scores (its coordinates along the components) as .csv or .npy.",
)
@click.option(
    "--reconstruction", metavar="FILE", help="Write the samples, reconstructed from their scores, as .csv or .npy."
)
@click.option("--plot", metavar="FILE", help="Plot the samples in a .png, .svg or .pdf file.")
@options.force
@options.style
def pca(
    path: str,
    k: int | float | None,
    scale: bool,
    whiten: bool,
    ddof: int,
    covariance: bool,
    scores: str | None,
    reconstruction: str | None,
    plot: str | None,
    force: bool,
    style: str,
    **reading: Any,
) -> None:
    """Run principal component analysis on a table of numbers.

    TABLE is a CSV, TSV, text, .xlsx, .npy, .npz or .mat file. The command prints the eigenvalues, the share of the
    variance that each component explains, and the loadings (the weight of each column in each component).

    \b
    Example:
      eigenfaces pca table.csv -k 2 --scores scores.csv --plot samples.png
    """
    from eigenfaces.tables.analysis import TableAnalysis

    claim([(scores, NUMBERS), (reconstruction, NUMBERS), (plot, FIGURE)], [path], force=force)
    reading |= {name: reading[name] or None for name in ("rows", "label_column")}
    table = eigenfaces.read_table(path, **reading)
    try:
        analysis = TableAnalysis(table, k, scale=scale, whiten=whiten, ddof=ddof)
        summary = analysis.summary(covariance)
    except DataError as error:
        raise DataError(f"{path}: {error}") from error
    if plot:
        eigenfaces.figures.save(eigenfaces.figures.table(table, analysis.at_least(2)), plot)
    if scores:
        analysis.scores().save(scores)
    if reconstruction:
        analysis.reconstruction().save(reconstruction)
    names = analysis.names
    if style == "json":
        write_record(summary, style)
    elif style == "csv":
        _write_csv(summary, names)
    else:
        _show(summary, names, table)
    say_written(scores, reconstruction, plot)
    if not scale and (column := table.swamping_column()):
        say(f"Note: The column {column} has nearly all of the variance. If that is due to its units, use --scale.")


def _write_csv(summary: dict[str, Any], names: list[str]) -> None:
    """Write a row for the mean, for each component, and for each row of the covariance matrices."""
    from eigenfaces.tables.headers import unique_names

    fields = unique_names(["row", "eigenvalue", "explained_variance_ratio", *summary["columns"]])
    rows = [["mean", None, None, *summary["mean"]]]
    per_component = zip(
        names, summary["eigenvalues"], summary["explained_variance_ratio"], summary["components"], strict=True
    )
    rows += [[name, value, share, *loadings] for name, value, share, loadings in per_component]
    for key, titles in (("covariance", summary["columns"]), ("covariance_after", names)):
        rows += [[f"{key} {title}", None, None, *row] for title, row in zip(titles, summary.get(key, ()), strict=False)]
    write_rows([dict.fromkeys(fields) | dict(zip(fields, row, strict=False)) for row in rows], fields, "csv")


def _show(summary: dict[str, Any], names: list[str], table: "Table") -> None:
    labels = f"; labels from {listed(table.labels)}" if table.labels else ""
    show(f"{counted(len(table.values), 'sample')} of {counted(len(table.columns), 'column')}{labels}.")
    shares = summary["explained_variance_ratio"]
    rows = zip(summary["eigenvalues"], map(Share, shares), map(Share, accumulate(shares)), strict=True)
    _show_matrix("Components", names, ["eigenvalue", "share", "cumulative"], list(rows))
    shown = names[:_SHOWN_COMPONENTS]
    more = f" (the first {len(shown)} components; --format csv prints them all)" if shown != names else ""
    loadings = list(zip(summary["mean"], *summary["components"][: len(shown)], strict=True))
    _show_matrix(f"Means and loadings{more}", table.columns, ["mean", *shown], loadings)
    if "covariance" in summary:
        _show_matrix("Covariance before PCA", table.columns, table.columns, summary["covariance"])
        after = summary["covariance_after"]  # Off the diagonal there is only rounding error.
        cleaned = [
            [v if abs(v) > 1e-9 * (row[i] * after[j][j]) ** 0.5 else 0.0 for j, v in enumerate(row)]
            for i, row in enumerate(after)
        ]
        _show_matrix("Covariance after PCA", names, names, cleaned)


def _show_matrix(title: str, rows: Sequence[str], columns: Sequence[str], values: Sequence[Sequence[float]]) -> None:
    show()
    show(title)
    fields = ["", *columns]
    cells = [[value if isinstance(value, Share) else f"{value:.9g}" for value in row] for row in values]
    records = [dict(zip(fields, [name, *row], strict=True)) for name, row in zip(rows, cells, strict=True)]
    write_rows(records, fields, "table")


@click.command()
@options.model
@options.sources
@options.output("FILE", "The .csv or .npz file to write.")
@options.components("The number of coordinates to write, or the share of the variance to keep.  [default: all]")
@click.option(
    "--space",
    type=options.choice(("recogniser", "pixels")),
    default="recogniser",
    help="recogniser gives the coordinates that the model compares to recognise people. "
    "pixels gives the weights of the eigenfaces.",
)
@options.force
@options.jobs
@options.style
@options.reading("labels")
def project(
    model_path: str,
    sources: tuple[str, ...],
    output: str,
    k: int | float | None,
    space: str,
    force: bool,
    jobs: int | None,
    style: str,
    reading: dict[str, Any],
) -> None:
    """Export the coordinates of pictures in face space.

    The output has a row for each picture, with its path, its label and its coordinates.

    \b
    Example:
      eigenfaces project model.npz faces --space pixels -k 10 -o weights.csv
    """
    with eigenfaces.FaceModel.open(model_path) as model, working(jobs):
        listing = model.listing(sources, keep_going=True, **reading)
        listing.require_clear_labels()
        claim([(output, COORDINATES)], [model_path, *listing.inputs()], force=force)
        projected = model.project(listing, k, space=space, **reading)
    for path, reason in projected.skipped:
        say(f"Warning: Skipped {path}: {reason}.")
    projected.save(output)
    count, width = projected.coordinates.shape
    if style == "table":
        show(f"Wrote {counted(width, 'coordinate')} for {counted(count, 'picture')} to {output}.")
    else:
        skipped = len(projected.skipped)
        write_record({"output": output, "pictures": count, "components": width, "skipped": skipped}, style)
    if projected.failed:
        raise SystemExit(1)
