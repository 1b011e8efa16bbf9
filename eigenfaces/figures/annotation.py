"""Drawing a box and a name on each face in a picture."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont

from eigenfaces.figures.canvas import shown
from eigenfaces.images.decode import open_picture
from eigenfaces.images.saving import PictureFolder
from eigenfaces.model.identifying import Answer
from eigenfaces.sources.entries import Entry, Listing
from eigenfaces.sources.opening import PictureLike
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.outputs import Format, writing_output
from eigenfaces.storage.paths import widest_mode

_KNOWN, _UNKNOWN = "#4ade80", "#fdba74"


class AnnotatedFolder:
    """The `folder` of `--annotate`, for the pictures of a `listing`.

    A JPEG stays a JPEG, because a photograph is much larger as a PNG.
    """

    def __init__(self, folder: PathLike, listing: Listing) -> None:
        names = PictureFolder.for_inputs(folder, listing.present()).names
        names = {key: name.with_suffix(_jpeg_suffix(key) or ".png") for key, name in names.items()}
        self._files = PictureFolder(folder, names)
        self._entries_to_come = Counter(entry.path for entry in listing.entries)
        self._waiting: defaultdict[str, list[Answer]] = defaultdict(list)
        self._changed: set[str] = set()

    def outputs(self) -> list[tuple[PathLike, Format]]:
        """The folder and its files, for `outputs.claim`."""
        return self._files.outputs()

    def add(self, entry: Entry, answers: Iterable[Answer], has_changed: bool = True) -> None:
        """Draw the `answers` on the picture in `entry`. An existing file is kept unless something `has_changed`.

        A manifest can have an entry for each face, so the file is written when the picture's last entry has come.
        """
        self._waiting[entry.path] += [answer for answer in answers if answer.status != "error"]
        if has_changed:
            self._changed.add(entry.path)
        self._entries_to_come[entry.path] -= 1
        if self._entries_to_come[entry.path] == 0 and (every := self._waiting.pop(entry.path)):
            path = Path(self._files.folder, self._files.names[entry.path])
            if entry.path in self._changed or not path.exists():
                self._write(entry, every, path)

    def _write(self, entry: Entry, answers: list[Answer], path: Path) -> None:
        image = annotate(entry.picture, answers)
        with writing_output(path, self._files.folder, widest=widest_mode([entry.path], path)) as file:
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
