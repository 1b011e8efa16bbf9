"""Figures of a face space: its basis and its spectrum."""

import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from eigenfaces.arrays import Array, FloatArray, Size
from eigenfaces.errors import DataError, NoBasisError, OptionError, require_count
from eigenfaces.figures.canvas import (
    COLOURS,
    MOST_PANELS,
    add_caption,
    draw_face,
    grid_for,
    label_axes,
    new_figure,
    titled,
)
from eigenfaces.images.preparation import check_size
from eigenfaces.images.saving import PictureFolder, signed_levels
from eigenfaces.model import FaceModel
from eigenfaces.pca import PCA
from eigenfaces.recognition.space import FaceSpace
from eigenfaces.reconstruction.pixels import limit_note
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.outputs import claim

_SHARES = "Each component is labelled with its number and its share of the variance."


def eigenfaces(
    model: FaceModel | PCA, count: int = 17, *, size: Size | str | None = None, grey: bool = False
) -> Figure:
    """Plot the mean face and the first eigenfaces. The eigenfaces share one colour scale, centred on zero.

    Parameters
    ----------
    model : FaceModel, or a fitted PCA (ours or scikit-learn's)
    count : int
        How many eigenfaces to show.
    size : (width, height) or None
        The size of the faces that a PCA was fitted to. It is not needed for a FaceModel or for square faces.
    grey : bool
        Show the eigenfaces in grey, each on its own scale, as papers usually do.
    """
    count = min(require_count("count", count), MOST_PANELS - 1)
    title, note = "The mean face and the eigenfaces", _SHARES
    if isinstance(model, FaceModel):
        plain = model.pixels if grey else model.drawing.plain
        mean, pictures, shares = plain.mean_face, plain.eigenfaces[:count], plain.shares
        title, info = titled(title, model), model.info()
        if (info["method"], info["lighting"], info["drop_first"]) != ("eigen", "none", 0):
            note += f"\nThis {info['method']} model uses these eigenfaces to reconstruct faces, not to recognise them."
            if has_basis(model.space):
                note += " `plot basis` shows the components that it uses for recognition."
    else:
        shape = _shape_for(model, check_size(size))
        mean, pictures = model.mean_.reshape(shape), model.components_[:count].reshape(-1, *shape)
        shares = model.explained_variance_ratio_
    figure, grid = grid_for(len(pictures) + 1, (mean.shape[1], mean.shape[0]), title)
    draw_face(grid.flat[0], mean, "mean", limits=(0, 255) if isinstance(model, FaceModel) else (mean.min(), mean.max()))
    _draw_components(figure, grid, 1, pictures, shares, grey)
    add_caption(figure, note)
    return figure


def basis(model: FaceModel | FaceSpace, count: int = 18, *, grey: bool = False) -> Figure:
    """Plot the first `count` components that a `model` or a fitted `FaceSpace` uses to recognise people.

    For the method "fisher", these are the Fisherfaces. The methods "lbph" and "sface" have no such components, and
    raise `DataError`. With `grey`, each component is shown in grey on its own scale.
    """
    space = model.space if isinstance(model, FaceModel) else model
    if not has_basis(space):
        raise NoBasisError(f"The method {space.method} learns no basis to plot. Use `plot eigenfaces` instead.")
    pictures, title = space.basis_pictures(min(require_count("count", count), MOST_PANELS)), f"The {space.method} basis"
    figure, grid = grid_for(len(pictures), space.size_, titled(title, model) if isinstance(model, FaceModel) else title)
    _draw_components(figure, grid, 0, pictures, space.projection_.shares, grey)
    unsigned = "\nThere are many features at each position. The picture shows the combined size of their weights."
    add_caption(figure, _SHARES + unsigned if pictures.min() >= 0 else _SHARES)
    return figure


def spectrum(model: FaceModel) -> Figure:
    """Plot the eigenvalues of `model`, and the share of the variance that the first k eigenfaces keep."""
    figure = new_figure(10, 4.4, titled("Eigenvalues and explained variance", model))
    left, right = figure.subplots(1, 2)
    numbers, kept = np.arange(1, len(model.eigenvalues) + 1), np.cumsum(model.pixels.shares)
    marker = "o" if len(numbers) < 40 else ""
    left.semilogy(numbers, model.eigenvalues, color=COLOURS[0], marker=marker, linewidth=2)
    label_axes(left, "eigenface number", "eigenvalue (grey levels²)")
    right.plot(numbers, kept, color=COLOURS[0], marker=marker, linewidth=2)
    for count in sorted({int(np.searchsorted(kept, share)) + 1 for share in (0.5, 0.8, 0.95) if share <= kept[-1]}):
        share = kept[count - 1]
        right.plot(count, share, "o", color=COLOURS[1])
        right.annotate(f"{share:.0%} with {count}", (count, share), (8, -14), textcoords="offset points")
    right.set_ylim(0, 1.03)
    right.yaxis.set_major_formatter(PercentFormatter(1))
    label_axes(right, "number of eigenfaces", "cumulative share of the variance")
    for axes in (left, right):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    add_caption(figure, limit_note(model.pixels.shares))
    return figure


def save_eigenfaces(model: FaceModel, folder: PathLike, count: int | None = None, *, force: bool = False) -> list[Path]:
    """Write the mean face and the first `count` eigenfaces into `folder`, and return the files' paths.

    Each file is a PNG of the same size as the faces. In an eigenface, zero is middle grey. `force` allows replacing
    files that eigenfaces did not write.
    """
    plain = model.drawing.plain
    pictures = {"mean": plain.mean_face}
    pictures |= {f"eigenface-{n:03d}": signed_levels(face) for n, face in enumerate(plain.eigenfaces[:count], 1)}
    files = PictureFolder.of(folder, list(pictures))
    claim(files.outputs(), force=force)
    return [files.save(name, pixels) for name, pixels in pictures.items()]


def has_basis(space: FaceSpace) -> bool:
    """Whether the method of this `space` learns components that can be plotted."""
    try:
        space.basis_pictures(1)
    except NoBasisError:
        return False
    return True


def _draw_components(
    figure: Figure, grid: Array, start: int, pictures: FloatArray, shares: FloatArray, grey: bool
) -> None:
    """Draw (k, h, w) or (k, h, w, 3) `pictures` into the `grid`, beginning at the panel `start`."""
    if pictures.ndim == 4:  # Colour eigenfaces cannot use a colour scale, so zero is shown as middle grey.
        pictures, grey = np.array([signed_levels(picture) for picture in pictures]), True
    limit, is_signed = float(np.quantile(np.abs(pictures), 0.999)) or 1.0, pictures.min() < 0
    for number, (axes, picture, share) in enumerate(zip(grid.flat[start:], pictures, shares, strict=False), 1):
        if grey:
            colours, limits = "gray", (picture.min(), picture.max())
        else:
            colours, limits = ("RdBu_r", (-limit, limit)) if is_signed else ("Reds", (0, limit))
        image = draw_face(axes, picture, f"{number}: {share:.1%}", colours, limits)
    if not grey:
        label = "darkens (blue) or brightens (red)" if is_signed else "size of the weights"
        figure.colorbar(image, ax=grid, shrink=0.7, pad=0.015, label=label)


def _shape_for(pca: PCA, size: Size | None) -> tuple[int, int]:
    """The (h, w) of the faces that `pca` was fitted to."""
    if not hasattr(pca, "explained_variance_ratio_"):
        raise DataError("figures.eigenfaces needs a FaceModel or a fitted PCA. For a FaceSpace, use figures.basis.")
    pixels = pca.components_.shape[1]
    width, height = size or (math.isqrt(pixels),) * 2
    if width * height != pixels:
        raise OptionError(f"This PCA has {pixels:,} features, not {width}×{height}. Give size=(width, height).")
    return height, width
