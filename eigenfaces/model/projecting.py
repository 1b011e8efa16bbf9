"""From pictures to face-space coordinates, for the user's own classifier."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from eigenfaces.arrays import FloatArray
from eigenfaces.blocks import Rows, allocate, ordered_map
from eigenfaces.errors import DataError
from eigenfaces.images.cropping import NO_FACE, Cropper
from eigenfaces.images.faces import Faces
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.subspaces import Projection
from eigenfaces.reconstruction.pixels import PixelSpace
from eigenfaces.sources.entries import Entry, Skipped
from eigenfaces.storage.delimited import write_csv
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.outputs import writing_output


@dataclass(frozen=True)
class Projected:
    """The m pictures that have coordinates, and those that were skipped."""

    paths: list[str]
    labels: list[str | None]
    coordinates: FloatArray  # (m, k)
    skipped: list[Skipped]

    @property
    def failed(self) -> bool:
        """Whether any picture could not be read. A picture without a face does not count."""
        return any(reason != NO_FACE for _, reason in self.skipped)

    def save(self, path: PathLike) -> None:
        """Write `paths`, `labels` and `coordinates` to a .npz file, or else CSV."""
        labels = [label or "" for label in self.labels]
        if Path(path).suffix.lower() == ".npz":
            with writing_output(path) as file:
                np.savez(file, paths=self.paths, labels=labels, coordinates=self.coordinates)
            return
        header = ["path", "label", *(f"PC{number}" for number in range(1, self.coordinates.shape[1] + 1))]
        rows = zip(self.paths, labels, self.coordinates, strict=True)
        write_csv(path, header, ([picture, label, *row.tolist()] for picture, label, row in rows))


def project_entries(
    entries: Sequence[Entry], cropper: Cropper, encode: Callable[[Faces], Rows], count: int
) -> Projected:
    """The first `count` coordinates that `encode` gives for the main face of each entry."""
    coordinates = allocate((len(entries), count), np.float32)
    kept: list[Entry] = []
    skipped: list[Skipped] = []
    blocks = cropper.blocks(entries)
    for (faults, codes), block in zip(
        ordered_map(partial(_block, cropper, encode), blocks, "Projecting"), blocks, strict=True
    ):
        coordinates[len(kept) : len(kept) + len(codes)] = codes[:, :count]
        kept += [entry for entry, fault in zip(block, faults, strict=True) if not fault]
        skipped += [Skipped(entry.path, fault) for entry, fault in zip(block, faults, strict=True) if fault]
    if not kept:
        raise DataError("There is no usable picture." + "".join(f" {path}: {reason}." for path, reason in skipped[:1]))
    return Projected([entry.path for entry in kept], [entry.label for entry in kept], coordinates[: len(kept)], skipped)


def _block(cropper: Cropper, encode: Callable[[Faces], Rows], entries: Sequence[Entry]) -> tuple[list[str], FloatArray]:
    scans = cropper(entries)
    faces = [scan.faces[0] for scan in scans if scan.faces]
    coordinates = np.asarray(encode(cropper.faces_of(faces))) if faces else np.zeros((0, 1))
    return [scan.problem for scan in scans], coordinates


def in_face_space(recipe: Recipe, projection: Projection, faces: Faces) -> FloatArray:
    """The coordinates of `faces` in a `projection` that was learnt by `recipe`."""
    return projection(np.asarray(recipe.features.of(faces)))


def along_eigenfaces(pixels: PixelSpace, count: int, faces: Faces) -> FloatArray:
    """The coordinates of `faces` along the first `count` eigenfaces in `pixels`."""
    return pixels.transform(faces.images, count)
