"""Drawing a box and a name on each face in a picture."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont

from eigenfaces.figures.canvas import shown
from eigenfaces.images.decode import open_picture
from eigenfaces.images.saving import PictureFolder
from eigenfaces.model.identifying import Answer
from eigenfaces.sources.entries import Entry
from eigenfaces.sources.opening import PictureLike
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.outputs import writing_output
from eigenfaces.storage.paths import widest_mode

_KNOWN, _UNKNOWN = "#4ade80", "#fdba74"


class AnnotatedFolder(PictureFolder):
    """A folder for annotated pictures. A JPEG stays a JPEG, because a photograph is much larger as a PNG."""

    @classmethod
    def like(cls, folder: PathLike, inputs: Sequence[str]) -> "AnnotatedFolder":
        """Choose a file name in `folder` for each of the `inputs`."""
        names = PictureFolder.for_inputs(folder, inputs).names
        return cls(folder, {key: name.with_suffix(_jpeg_suffix(key) or ".png") for key, name in names.items()})

    def add(self, entry: Entry, answers: Iterable[Answer]) -> None:
        """Write the picture in `entry`, with its `answers` drawn in."""
        path, image = Path(self.folder, self.names[entry.path]), annotate(entry.picture, answers)
        with writing_output(path, self.folder, widest=widest_mode([entry.path], path)) as file:
            kind = "JPEG" if _jpeg_suffix(entry.path) else "PNG"
            image.save(file, kind, quality=90, compress_level=3, icc_profile=image.info["icc_profile"])


def _jpeg_suffix(path: str) -> str:
    return suffix if (suffix := Path(path).suffix).lower() in (".jpg", ".jpeg") else ""


def annotate(picture: PictureLike, answers: Iterable[Answer]) -> Image.Image:
    """A copy of `picture` with the answers that `identify` gave for it drawn in."""
    with open_picture(picture) as opened:
        image = opened.for_display()
    pen = ImageDraw.Draw(image)
    for answer in answers:
        if answer.rank != 1:
            continue
        left, top, width, height = answer.box or (0, 0, *image.size)
        colour, text = (_KNOWN if answer.name else _UNKNOWN, shown(answer.name or answer.status.replace("_", " ")))
        pen.rectangle((left, top, left + width - 1, top + height - 1), outline=colour, width=max(1, width // 35))
        font = ImageFont.truetype(f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf", max(10, width // 8))
        label = round(font.getlength(text) + font.size / 2), round(1.4 * font.size)
        x, y = max(0, min(left, image.width - label[0])), min(top + height, image.height - label[1])
        pen.rectangle((x, y, x + label[0], y + label[1]), fill=colour)
        pen.text((x + label[0] / 2, y + label[1] / 2), text, "black", font, "mm")
    return image
