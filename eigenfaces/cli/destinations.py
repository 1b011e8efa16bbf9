"""Where results go: never over an input, and never read back as one."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from eigenfaces.errors import OptionError, OutputError
from eigenfaces.files import refuse_overwriting, require_writable
from eigenfaces.images.entries import Listing
from eigenfaces.images.folders import OUTPUT_MARK
from eigenfaces.images.saving import output_paths
from eigenfaces.model.file import refuse_replacing_model


def claim_files(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """Refuse, before any work, outputs that would replace an input, a model or each other."""
    wanted = [output for output in outputs if output is not None]
    if len({os.path.realpath(output) for output in wanted}) < len(wanted):
        raise OptionError("Two outputs have the same name. Give each its own.")
    refuse_overwriting(wanted, inputs)
    for output in filter(os.path.isfile, wanted):
        refuse_replacing_model(output)


def claim_folder(folder: str, outputs: Iterable[Path], sources: Sequence[str], inputs: Iterable[str | None]) -> None:
    """Make `folder` ready for `outputs`, or refuse if they would harm the `inputs` or the `sources`."""
    outputs = list(outputs)
    refuse_overwriting(outputs, inputs)
    real = Path(os.path.realpath(folder))
    around = [source for source in sources if Path(source).is_dir() and real.is_relative_to(os.path.realpath(source))]
    if any(real.samefile(source) for source in around if real.exists()):
        raise OutputError(f"{folder} is the input folder, where results would pass for pictures. Choose another.")
    require_writable(folder)
    if around and not (real / OUTPUT_MARK).exists():
        if not any(real.iterdir()):
            (real / OUTPUT_MARK).touch()
        elif taken := next((output for output in outputs if output.exists()), None):
            raise OutputError(
                f"{taken} is a picture in the input folder {around[0]}, so it stays. Choose another folder."
            )


def pictures_in(
    folder: str | None, listing: Listing, sources: Sequence[str], *other_inputs: str | None
) -> dict[str, Path]:
    """A PNG in `folder` for each picture in `listing`; nothing if no folder was asked for."""
    if folder is None:
        return {}
    # A mistyped path must not move everybody else's results into deeper folders.
    present = [entry.path for entry in listing.entries if entry.is_crop or os.path.isfile(entry.path)]
    outputs = output_paths(present, folder)
    claim_folder(folder, outputs.values(), sources, [*listing.inputs(), *other_inputs])
    return outputs
