import click

from eigenfaces.cli import options
from eigenfaces.cli.output import write_record


@click.command()
@options.model
@options.style
def info(model_path: str, style: str) -> None:
    """Show what is in a model."""
    from eigenfaces import FaceModel

    with FaceModel.open(model_path) as model:
        facts = model.info()
    if style == "table":
        del facts["threshold"]  # No answer uses it.
        facts = {name: value for name, value in facts.items() if value is not None}
        facts |= {
            "size": "{}×{}".format(*facts["size"]),
            "people": f"{len(facts['people']):,}: {', '.join(facts['people'])}",
        }
    write_record(facts, style)
