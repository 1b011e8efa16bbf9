import click

from eigenfaces.cli import options
from eigenfaces.cli.output import write_record


@click.command()
@options.model
@options.style
def info(model_path: str, style: str) -> None:
    """Show a model's method, settings and people.

    \b
    Example:
      eigenfaces info model.npz
    """
    from eigenfaces import FaceModel

    with FaceModel.open(model_path) as model:
        facts = model.info()
    if style == "table":
        del facts["threshold"]  # No answer uses it.
        facts = {name: value for name, value in facts.items() if value is not None}
        people = facts["people"]
        facts |= {
            "size": "{}×{}".format(*facts["size"]),
            "people": f"{len(people):,}: {', '.join(people)}" if people else "none (the pictures have no labels)",
        }
    write_record(facts, style)
