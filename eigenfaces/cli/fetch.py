import click

from eigenfaces.cli import options
from eigenfaces.cli.output import show, write_record
from eigenfaces.cli.progress import working


@click.command()
@click.argument("name", type=options.choice(("sample", "olivetti", "lfw")))
@click.argument("folder", metavar="DIR")
@options.force
@options.style
def fetch(name: str, folder: str, force: bool, style: str) -> None:
    """Get a set of face pictures to try things on.

    The pictures are written to DIR, in one folder for each person.

    \b
    sample    400 pictures of 40 synthetic people; needs no download
    olivetti  400 cropped faces of 40 people (the ORL set)
    lfw       13,233 photographs (Labeled Faces in the Wild), and its pairs.txt
    """
    from eigenfaces.samples import public

    with working():
        count = public.fetch(name, folder, force=force)
    if style == "table":
        show(f"Wrote {count:,} pictures to {folder}.")
        show(public.CREDITS[name])
    else:
        write_record({"folder": folder, "pictures": count, "credit": public.CREDITS[name]}, style)
