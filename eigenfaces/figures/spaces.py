"""Figures of a face space: its basis and its spectrum."""

import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from eigenfaces.arrays import Array, FloatArray, Size
from eigenfaces.errors import DataError, OptionError, require_count
from eigenfaces.figures.canvas import COLOURS, label_axes, new_figure
from eigenfaces.figures.panels import MOST_PANELS, draw_face, grid_for, titled
from eigenfaces.images.preparation import check_size
from eigenfaces.images.saving import PictureFolder, signed_levels
from eigenfaces.model import FaceModel
from eigenfaces.pca import PCA
from eigenfaces.recognition.space import FaceSpace
from eigenfaces.reconstruction.pixels import limit_note
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.outputs import claim

_SHARES = "Above each: its number and its share of the variance."


def eigenfaces(
    model: FaceModel | PCA, count: int = 17, *, size: Size | str | None = None, grey: bool = False
) -> Figure:
    """The mean face and the first `count` eigenfaces of the pixels, on one scale that is symmetric about zero.

    Parameters
    ----------
    model : FaceModel, or a fitted PCA (ours or scikit-learn's)
    count : int
    size : (width, height) or None
        That of the faces that a PCA was fitted to. Square faces need none.
    grey : bool
        Draw them in grey, each on its own scale, as the papers do.
    """
    count = min(require_count("count", count), MOST_PANELS - 1)
    title, note = "The mean face and the eigenfaces", _SHARES
    if isinstance(model, FaceModel):
        plain = model.pixels if grey else model.drawing.plain
        mean, pictures, shares = plain.mean_face, plain.eigenfaces[:count], plain.shares
        title, info = titled(title, model), model.info()
        if (info["method"], info["lighting"], info["drop_first"]) != ("eigen", "none", 0):
            note += (
                f"\nThese draw the faces. They are recognised in another space ({info['method']}): see `plot basis`."
            )
    else:
        shape = _shape_for(model, check_size(size))
        mean, pictures = model.mean_.reshape(shape), model.components_[:count].reshape(-1, *shape)
        shares = model.explained_variance_ratio_
    figure, grid = grid_for(len(pictures) + 1, (mean.shape[1], mean.shape[0]), title)
    draw_face(grid.flat[0], mean, "mean", limits=(0, 255) if isinstance(model, FaceModel) else (mean.min(), mean.max()))
    _draw_components(figure, grid, 1, pictures, shares, grey)
    figure.supxlabel(note, fontsize=11)
    return figure


def basis(model: FaceModel | FaceSpace, count: int = 18, *, grey: bool = False) -> Figure:
    """The first `count` components by which a `model`, or a fitted space, recognises faces: Fisherfaces, for one."""
    space = model.space if isinstance(model, FaceModel) else model
    pictures, title = space.basis_pictures(min(require_count("count", count), MOST_PANELS)), f"The {space.method} basis"
    figure, grid = grid_for(len(pictures), space.size_, titled(title, model) if isinstance(model, FaceModel) else title)
    _draw_components(figure, grid, 0, pictures, space.projection_.shares, grey)
    unsigned = "\nEach place has many features. Shown is how strong their weights are together."
    figure.supxlabel(_SHARES + unsigned * bool(pictures.min() >= 0), fontsize=11)
    return figure


def spectrum(model: FaceModel) -> Figure:
    """The eigenvalues, and the share of the variance that the first k eigenfaces keep."""
    figure = new_figure(10, 4.4, titled("The spectrum of face space", model))
    left, right = figure.subplots(1, 2)
    numbers, kept = np.arange(1, len(model.eigenvalues) + 1), np.cumsum(model.pixels.shares)
    marker = "o" if len(numbers) < 40 else ""
    left.semilogy(numbers, model.eigenvalues, color=COLOURS[0], marker=marker, linewidth=2)
    label_axes(left, "eigenface", "eigenvalue (grey levels²)")
    right.plot(numbers, kept, color=COLOURS[0], marker=marker, linewidth=2)
    for count in sorted({int(np.searchsorted(kept, share)) + 1 for share in (0.5, 0.8, 0.95) if share <= kept[-1]}):
        right.plot(count, kept[count - 1], "o", color=COLOURS[1])
        right.annotate(
            f"{kept[count - 1]:.0%} with {count}", (count, kept[count - 1]), (8, -14), textcoords="offset points"
        )
    right.set_ylim(0, 1.03)
    right.yaxis.set_major_formatter(PercentFormatter(1))
    label_axes(right, "number of eigenfaces", "cumulative share of the variance")
    for axes in (left, right):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.supxlabel(limit_note(model.pixels.shares), fontsize=10)
    return figure


def save_eigenfaces(model: FaceModel, folder: PathLike, count: int | None = None, *, force: bool = False) -> list[Path]:
    """Write the mean face and the first `count` eigenfaces into `folder`, and return the files' paths.

    Each is a PNG of the faces' size, in which zero is middle grey. `force` replaces files that we did not write.
    """
    plain = model.drawing.plain
    pictures = {"mean": plain.mean_face}
    pictures |= {f"eigenface-{n:03d}": signed_levels(face) for n, face in enumerate(plain.eigenfaces[:count], 1)}
    files = PictureFolder.of(folder, list(pictures))
    claim(files.outputs(), force=force)
    return [files.save(name, pixels) for name, pixels in pictures.items()]


def _draw_components(
    figure: Figure, grid: Array, start: int, pictures: FloatArray, shares: FloatArray, grey: bool
) -> None:
    """Draw (k, h, w) or (k, h, w, 3) `pictures` into the `grid`, from its panel `start` on."""
    if pictures.ndim == 4:  # Their own colours leave none for a scale. Zero is middle grey.
        pictures, grey = np.array([signed_levels(picture) for picture in pictures]), True
    limit, is_signed = float(np.quantile(np.abs(pictures), 0.999)) or 1.0, pictures.min() < 0
    for number, (axes, picture, share) in enumerate(zip(grid.flat[start:], pictures, shares, strict=False), 1):
        if grey:
            colours, limits = "gray", (picture.min(), picture.max())
        else:
            colours, limits = ("RdBu_r", (-limit, limit)) if is_signed else ("Reds", (0, limit))
        image = draw_face(axes, picture, f"{number}: {share:.1%}", colours, limits)
    if not grey:
        figure.colorbar(image, ax=grid, shrink=0.7, pad=0.015, label="weight of the pixel" if is_signed else "strength")


def _shape_for(pca: PCA, size: Size | None) -> tuple[int, int]:
    """The (h, w) of the faces that `pca` was fitted to."""
    if not hasattr(pca, "explained_variance_ratio_"):
        raise DataError("Eigenfaces come from a FaceModel or a fitted PCA. For a FaceSpace, use figures.basis.")
    pixels = pca.components_.shape[1]
    width, height = size or (math.isqrt(pixels),) * 2
    if width * height != pixels:
        raise OptionError(f"This PCA has {pixels:,} features, not {width}×{height}. Give size=(width, height).")
    return height, width
