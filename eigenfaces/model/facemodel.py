"""`FaceModel`, the main class of the library."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from numbers import Real
from typing import Any, Self

import numpy as np

from eigenfaces.arrays import Array, FloatArray, Size, read_only
from eigenfaces.detection.geometry import Box
from eigenfaces.errors import DataError, NoBasisError, OptionError, PictureError, listed, require_choice, require_count
from eigenfaces.images.cropping import NO_FACE, Cropper, NamedPoses
from eigenfaces.images.decode import open_picture
from eigenfaces.images.faces import Face, Faces
from eigenfaces.images.preparation import Preparation
from eigenfaces.images.reading import FaceSource, Reading
from eigenfaces.images.whole import EitherCropper, WholeCropper, all_in_grey, beyond_tight_crop
from eigenfaces.model.arithmetic import Editor, as_one_array
from eigenfaces.model.background import BackgroundSource
from eigenfaces.model.contents import Contents
from eigenfaces.model.decisions import Decisions
from eigenfaces.model.editing import Changes, removing, renaming, with_names
from eigenfaces.model.enrolling import enrolled, with_refusals
from eigenfaces.model.file import FORMAT_VERSION, open_model, write_model
from eigenfaces.model.identifying import Answer, Identifier, Verification, verify_pair
from eigenfaces.model.morphing import pasted_morph
from eigenfaces.model.pipeline import prepare_training
from eigenfaces.model.projecting import Projected, along_eigenfaces, in_face_space, project_entries
from eigenfaces.model.restoring import Restoration, Restorer, read_mask
from eigenfaces.model.tagging import SidecarWriter
from eigenfaces.model.training import train_contents
from eigenfaces.pca.projection import Components, check_components, count_components
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.recogniser import Gallery, Recogniser, Threshold
from eigenfaces.recognition.settling import Told
from eigenfaces.recognition.space import FaceSpace
from eigenfaces.recognition.strangers import Judge
from eigenfaces.reconstruction.denoising import Denoiser
from eigenfaces.reconstruction.drawing import Drawing
from eigenfaces.reconstruction.facemap import USUAL_EIGENFACES, FaceMap, face_map
from eigenfaces.reconstruction.pixels import PixelSpace
from eigenfaces.reconstruction.repair import Extender
from eigenfaces.sources.entries import Entry, Listing
from eigenfaces.sources.opening import PictureLike
from eigenfaces.storage.files import PathLike, delete_stale_temporaries, locked


class FaceModel:
    """A face space, and the people who are known in it. Make one with `train` or `load`.

    A picture is recognised in four steps. The `preparation` cuts out its face, the `space` turns the face into
    coordinates, the `gallery` finds the nearest known people, and the rule for `strangers` decides whether they are
    near enough. For reconstruction, `pixels` holds the classic grey eigenfaces, and `drawing` adds shape and colour.

    An argument called `pictures` can be paths, Pillow images, arrays, `Faces` or any other source, and comes with the
    keywords of `load_faces`. An argument called `k` is a number of components, a fraction of the variance, or None for
    all components.

    Examples
    --------
    >>> from eigenfaces import sample_faces
    >>> train, test = sample_faces(people=3, pictures=5).split("first:4")
    >>> FaceModel.train(train).identify(test)[0].nearest
    'synthetic-01'
    """

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self.changes = Changes.between((), (), (), ())  # what the last `enroll`, `remove` or `rename` did

    @property
    def preparation(self) -> Preparation:
        """How a picture becomes a grey face of the model's size."""
        return self._contents.header.preparation

    @property
    def space(self) -> FaceSpace:
        """The space in which faces are compared."""
        return FaceSpace.of(self._contents.header.recipe, self.preparation, self._contents.projection)

    @property
    def recipe(self) -> Recipe:
        """The method, and the options that it was trained with."""
        return self._contents.header.recipe

    @property
    def recogniser(self) -> Recogniser:
        """The `gallery` together with the rule for `strangers`."""
        return self._contents.recogniser

    @property
    def gallery(self) -> Gallery:
        """The known faces, as coordinates in that space."""
        return self._contents.recogniser.gallery

    @property
    def strangers(self) -> Judge:
        """The rule that rejects people who are not in the gallery."""
        return self._contents.recogniser.judge

    @property
    def decisions(self) -> Decisions:
        """What the user has said about particular faces. `decisions.on(answer.face)` looks one up."""
        return self._contents.decisions

    @property
    def told(self) -> Callable[[Face], Told]:
        """A function that gives the `decisions` on a face in the form that recognition needs."""
        return partial(self.decisions.told, {name: number for number, name in enumerate(self.people)})

    @property
    def pixels(self) -> PixelSpace:
        """The eigenfaces of the pixels themselves."""
        self._require_eigenfaces()
        return self._contents.pixels

    @property
    def drawing(self) -> Drawing:
        """What reconstructs faces: the `pixels`, unless the model was trained with `shape` or `colour`."""
        self._require_eigenfaces()
        return self._contents.drawing

    @classmethod
    def train(
        cls,
        source: FaceSource,
        *,
        method: str | None = None,
        k: Components = None,
        metric: str | None = None,
        classifier: str = "nearest",
        lighting: str = "none",
        drop_first: int = 0,
        pca_components: int | None = None,
        ridge: float | None = None,
        false_match_rate: float = 0.01,
        background: BackgroundSource | None = None,
        shape: bool = False,
        colour: bool = False,
        max_pictures: int | None = None,
        **reading: Any,
    ) -> Self:
        """Learn a face space from a `source`, enroll its people, and calibrate the rule that rejects strangers.

        Parameters
        ----------
        source : path, Faces, (m, h, w) array, or a list of pictures
            The pictures to learn from: at least two, or one with the method "sface".
        method, k, lighting, drop_first, pca_components, ridge
            The face space, as in `FaceSpace`, where `k` is called `n_components`. The method "auto", or None, means
            "sface" for photographs and for cropped faces in colour. It means "gabor" for grey cropped faces, and with
            `k`, `lighting`, `drop_first` or a `background`.
        metric : {"euclidean", "cosine", "manhattan", "mahalanobis-cosine"} or None
            The distance between coordinates. None is the one that suits the method.
        classifier : {"nearest", "crc", "lrc"}
            How the distance to a person is found: by their nearest picture, by Zhang's CRC or by Naseem's LRC.
        false_match_rate : float
            The share of strangers' pictures that may be recognised by mistake.
        background : source, FaceModel, a model's path, or None
            Other people to learn the face space from. One picture in `source` is then enough.
        shape, colour : bool
            Reconstruct faces from separate shape and texture, and in colour. Neither option changes recognition.
        max_pictures : int or None
            Use at most this many pictures of the `source`, chosen to show as many different people as possible.
        **reading
            How to read the source, as in `load_faces`.
        """
        space = {"lighting": lighting, "drop_first": drop_first, "pca_components": pca_components, "ridge": ridge}
        naming = {"metric": metric, "classifier": classifier, "false_match_rate": false_match_rate}
        faces, others, recipe, _, listing = prepare_training(
            source, Reading(**reading), method, background, colour, max_pictures, components=k, **space, **naming
        )
        is_shared = isinstance(source, Faces) and faces.images is source.images  # The model must have its own copy.
        contents = train_contents(faces[:] if is_shared else faces, recipe, others, shape=shape, colour=colour)
        return cls(with_refusals(contents, listing, Reading(**reading)))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read the whole model file at `path`, and close it."""
        with open_model(path) as file:
            return cls(file.read_all())

    @classmethod
    @contextmanager
    def open(cls, path: PathLike) -> Iterator[Self]:
        """Within the block, read only those parts of the file at `path` that are used."""
        if os.name == "nt":  # On Windows, nobody could replace the file while it was open.
            yield cls.load(path)
            return
        with open_model(path) as file:
            yield cls(file)

    @classmethod
    @contextmanager
    def editing(cls, path: PathLike) -> Iterator[Self]:
        """Load the model at `path`, let the block change it, and save it. Other editors of the file wait."""
        with open_model(path):
            pass  # If the path is wrong, fail before a lock file is made beside it.
        with locked(path):
            delete_stale_temporaries([path])
            model = cls.load(path)
            before = model._contents
            yield model
            if model._contents is not before:
                model.save(path)

    def save(self, path: PathLike) -> None:
        """Write the model to `path`, replacing any file there. The file contains the people's faces."""
        write_model(self._contents, path)

    def __repr__(self) -> str:
        header = self._contents.header
        return f"<FaceModel: {header.recipe.method}, {len(header.people):,} known, {header.images:,} pictures>"

    def info(self) -> dict[str, Any]:
        """The model's settings, names and counts, as `eigenfaces info` prints them."""
        header = self._contents.header
        return {
            "format_version": self._contents.version or FORMAT_VERSION,
            "method": header.recipe.method,
            "metric": header.recipe.metric_name,
            "lighting": header.recipe.lighting,
            "drop_first": header.recipe.drop_first,
            "size": list(self.size),
            "detect": header.preparation.detect,
            "trained_on": "crops" if header.preparation.ready_size else "photographs",
            "people": self.people,
            "images": header.images,
            "components": header.components,
            "eigenfaces": header.eigenfaces,
            "threshold": self.threshold,
            "false_match_rate": header.recipe.false_match_rate,
            "enrolled": header.enrolled,
            "removed": header.removed,
            "background": header.background,
            "classifier": header.recipe.classifier,
            "shape": header.shape,
            "colour": header.colour,
            "pca_components": header.recipe.pca_components,
            "ridge": header.recipe.ridge,
        }

    @property
    def people(self) -> list[str]:
        """The known names, in natural order."""
        return list(self._contents.header.people)

    @property
    def paths(self) -> list[str]:
        """Where each of the gallery's m pictures came from."""
        return list(self._contents.paths)

    @property
    def size(self) -> Size:
        """The width and height of a face."""
        return self.preparation.size

    @property
    def threshold(self) -> float | None:
        """A starting point for a fixed `threshold`, or None if nobody is known. It is not used unless you pass it."""
        return self._contents.header.threshold

    @property
    def mean_face(self) -> FloatArray:
        """The (h, w) mean of the training faces."""
        return self._contents.mean_face.copy()

    @property
    def eigenfaces(self) -> FloatArray:
        """The (k, h, w) orthonormal eigenfaces of the pixels, whatever the method."""
        return self.pixels.eigenfaces.copy()

    @property
    def eigenvalues(self) -> FloatArray:
        """The (k,) variances along the eigenfaces."""
        return self.pixels.eigenvalues.copy()

    @property
    def faces(self) -> Faces:
        """The gallery's faces, as the model saw them. Their (m, h, w) array is read-only."""
        return self._contents.faces

    @property
    def drawn_faces(self) -> Array:
        """The gallery's faces in the form that is reconstructed: a read-only (m, h, w) or (m, h, w, 3) array."""
        return read_only(self._contents.drawn_crops)

    @property
    def drawn_greys(self) -> Array:
        """The `drawn_faces` in grey, as the `pixels` see them: a read-only (m, h, w) array."""
        contents = self._contents
        return read_only(all_in_grey(contents.drawn_crops) if contents.header.whole_framing else contents.crops)

    def identify(self, pictures: FaceSource, **options: Any) -> list[Answer]:
        """Say who is in each of the `pictures`, as a list of answers. The `options` are those of `identify_each`."""
        return list(chain.from_iterable(self.identify_each(pictures, **options)))

    def identify_each(
        self,
        pictures: FaceSource,
        *,
        top: int = 1,
        neighbors: int = 1,
        threshold: Threshold = "auto",
        all_faces: bool = False,
        false_match_rate: float | None = None,
        xmp: bool = False,
        **reading: Any,
    ) -> Iterator[list[Answer]]:
        """Yield each picture's answers as soon as they are ready. An unreadable picture gets the status "error".

        Parameters
        ----------
        pictures : any source
        top : int
            The number of nearest people to give an answer for.
        neighbors : int
            The number of nearest pictures that vote on the name.
        threshold : float, "auto" or None
            "auto" decides by the match score, and a number by the distance. None always gives the nearest name.
        all_faces : bool
            Answer for every face in a photograph, and not only for the main one.
        false_match_rate : float or None
            The share of strangers' pictures that may be recognised by mistake. None means the model's own.
        xmp : bool
            Also write the recognised faces into XMP sidecars beside the pictures. It implies `all_faces`.
        """
        recogniser = self.recogniser.at(false_match_rate)
        cropper = self._probe_cropper(reading, all_faces or xmp, self.decisions.poses)
        identifier = Identifier(cropper, recogniser, self.people, self.paths, top, neighbors, threshold, self.told)
        entries = self.listing(pictures, **reading).entries
        return (
            SidecarWriter(entries).through(entries, identifier.stream(entries)) if xmp else identifier.stream(entries)
        )

    def verify(
        self, first: PictureLike, second: PictureLike, *, threshold: Threshold = "auto", **reading: Any
    ) -> Verification:
        """Whether `first` and `second` show the same person, known or not. `threshold` is as in `identify_each`."""
        entries = [self._one(first), self._one(second)]
        return verify_pair(self.recogniser, self._probe_cropper(reading), entries, threshold)

    def enroll(
        self, pictures: FaceSource, name: str | None = None, *, box: Box | str | None = None, **reading: Any
    ) -> Self:
        """Add `pictures` under one `name`, or else under their own labels, and train again. Returns this model.

        A face that is in the model already gets the new name, and one that a manifest leaves out is removed. `box`
        chooses the face in a single picture. Afterwards, the attribute `changes` says what was done.
        """
        options, header = Reading(**reading), self._contents.header
        listing = with_names(options.listing(pictures, self.preparation), name, box, options, self.people)
        cropper = replace(self.cropper(every_face=True, **reading), embeds=self.recipe.uses_embeddings)
        cropper = replace(cropper, colour=header.colour, adds_whole=bool(header.whole_framing))
        return self._change(*enrolled(self._contents, listing, cropper, options.strict))

    def remove(self, *names: str, picture: PathLike | Iterable[PathLike] = (), box: Box | str | None = None) -> Self:
        """Remove the people with these `names`, and train again so that nothing of them remains. Returns this model.

        With one `picture` or several, only the faces from those pictures are removed: the faces of these people, or all
        the faces if no names are given. `box` chooses one face in a single picture. With `names` or a `box`, this is a
        correction: the face is never again offered under that name, even if the model had only guessed it.
        """
        pictures = [picture] if isinstance(picture, str | os.PathLike) else list(picture)
        if not names and not pictures and box is None:
            return self
        cropper = self.cropper(every_face=True)
        return self._change(*removing(self._contents, names, pictures, box, cropper, self.identify))

    def rename(self, old: str, new: str) -> Self:
        """Give the person `old` the name `new`. If that name is in use already, the two become one person."""
        return self._change(*renaming(self._contents, old, new))

    def crop(self, pictures: FaceSource, *, colour: bool = False, **reading: Any) -> Array:
        """The (m, h, w) faces in `pictures`, as they are drawn; (m, h, w, 3) in `colour`. Raises if one has none."""
        shape = (*self.size[::-1], 3) if colour else self.size[::-1]
        if isinstance(pictures, np.ndarray) and pictures.shape[-len(shape) :] == shape and _is_unrounded(pictures):
            exact = pictures.reshape(-1, *shape)
            if not self._contents.header.whole_framing:
                return exact
            rounded = np.rint(exact).clip(0, 255).astype(np.uint8)
            crops = self.crop(list(rounded), colour=colour, **reading)  # Any tight crops among them are reframed.
            is_unchanged = (crops == rounded).all(axis=tuple(range(1, crops.ndim)), keepdims=True)
            return np.where(is_unchanged, exact, crops)
        faces = []
        for scan in self.drawing_cropper(colour=colour, **reading).each(self.listing(pictures, **reading).entries):
            if not scan.faces:
                raise PictureError(scan.entry.path, scan.problem)
            faces.append(scan.faces[0].colour if colour else scan.faces[0].crop)
        return np.array(faces, np.uint8).reshape(-1, *shape)

    def project(
        self, pictures: FaceSource, k: Components = None, *, space: str = "recogniser", **reading: Any
    ) -> Projected:
        """The paths, labels and (m, k) coordinates of `pictures`, in the `space` "recogniser" or "pixels"."""
        require_choice("space", space, ("recogniser", "pixels"))
        entries = self.listing(pictures, **reading).entries
        if space == "pixels":
            count, cropper = self.pixels.count(k), self.drawing_cropper(colour=False, **reading)
            return project_entries(entries, cropper, partial(along_eigenfaces, self.pixels, count), count)
        projection, recipe = self._contents.projection, self._contents.header.recipe
        width = projection.first(count_components(check_components(k), projection.shares, "the model")).width
        return project_entries(entries, self._probe_cropper(reading), partial(in_face_space, recipe, projection), width)

    def transform(self, pictures: FaceSource, k: Components = None, **reading: Any) -> FloatArray:
        """The (m, k) coordinates of `pictures` along the eigenfaces."""
        return self.pixels.transform(self.crop(pictures, **reading), k)

    def inverse_transform(self, coordinates: Array) -> FloatArray:
        """The (m, h, w) faces at (m, k) `coordinates`."""
        return self.pixels.inverse_transform(coordinates)

    def reconstruct(self, pictures: FaceSource, k: Components = None, **options: Any) -> Any:
        """Reconstruct the faces in `pictures` from `k` components, as unclipped floats: (m, h, w) or (m, h, w, 3).

        The error that remains is the distance from face space. With `detect="never"`, any picture is treated as a face.
        The `options` are those of `reconstruct_each`. With `paste=True`, the result is a list of whole photographs.

        A model made from photographs gives the whole face, unless the picture is only a tight crop.
        """
        results = _pictures_of(self.reconstruct_each(pictures, k, **options))
        shape = self.drawing.plain.mean_face.shape
        return results if options.get("paste") else np.array(results, np.float32).reshape(-1, *shape)

    def reconstruct_each(
        self,
        pictures: FaceSource,
        k: Components = None,
        *,
        mask: PictureLike | None = None,
        denoise: bool = False,
        exaggerate: float = 1,
        paste: bool = False,
        original: FaceSource | None = None,
        **reading: Any,
    ) -> Iterator[Restoration]:
        """Yield each reconstruction as soon as it is ready. An unreadable picture gets the status "error".

        Parameters
        ----------
        pictures, k
        mask : picture or None
            Fill in only the pixels that are white in this picture, using plain eigenfaces.
        denoise : bool
            Remove noise instead.
        exaggerate : float
            Multiply each face's difference from the mean by this. With `shape`, only the shape is exaggerated.
            The position, size and turn of the head stay as they are. With `paste` and all components, a photograph's
            own pixels are stretched instead.
        paste : bool
            Also put each result back into its whole picture.
        original : any source or None
            The undamaged pictures, to measure the errors against. They are paired by name, or else in order.
        """
        if denoise and k is not None and mask is None:
            raise OptionError("--denoise chooses the number of components itself. Leave out -k.")
        repairs = None if mask is None else read_mask(mask), self._denoiser if denoise else None
        cropper = self.drawing_cropper(**reading)
        entries = self.listing(pictures, **reading).entries
        count = (self.drawing.space if mask is None else self.drawing.plain).count(k)
        restorer = Restorer(cropper, self.drawing, count, *repairs, exaggerate, paste)
        return restorer.stream(entries, None if original is None else self.listing(original).entries)

    def edit(self, pictures: FaceSource, *, add: FaceSource, subtract: FaceSource, **options: Any) -> Any:
        """Add the difference between two sets of faces, such as a smile, to the faces in `pictures`.

        The result is (m, h, w) floats, or (m, h, w, 3) if any of the `pictures` has colour. The arguments are those of
        `edit_each`. With `paste=True`, the result is a list of whole photographs.
        """
        results = _pictures_of(self.edit_each(pictures, add=add, subtract=subtract, **options))
        return results if options.get("paste") else as_one_array(results, self.size)

    def edit_each(
        self,
        pictures: FaceSource,
        *,
        add: FaceSource,
        subtract: FaceSource,
        amount: float = 1,
        paste: bool = False,
        **reading: Any,
    ) -> Iterator[Restoration]:
        """Yield each edited face as soon as it is ready. An unreadable picture gets the status "error".

        Parameters
        ----------
        pictures : any source
        add, subtract : any source
            Faces with and without what is to be added. The same people in both give the cleanest result.
        amount : float
            How much of the difference to add. 0 changes nothing, and a negative amount takes the difference away.
        paste : bool
            Also edit each face within its whole picture, at that picture's resolution.
        """
        template = self.drawing.shaped.template if self.drawing.shaped else None
        editor = Editor(self.drawing_cropper(colour=True, **reading), template, amount, paste)
        entries = self.listing(pictures, **reading).entries
        reading.pop("labels", None)  # They are those of the `pictures`.
        return editor.stream(entries, *(self.listing(each, **reading).entries for each in (add, subtract)))

    def face_map(
        self, picture: PictureLike, k: Components = None, *, window: float | None = None, detector: str = "auto"
    ) -> FaceMap:
        """The distance from the space of the first `k` eigenfaces, at every position in a `picture`.

        A window of width `window`, in pixels, is moved over the picture. By default it has the size of the main face
        that the `detector` finds, or else the model's size. By default only the first few eigenfaces are used.
        """
        entry, cropper = self._one(picture), self.drawing_cropper(detect="always", detector=detector)
        count = min(USUAL_EIGENFACES, self.pixels.count(None)) if k is None else self.pixels.count(k)
        if window is None:
            pose = next((face.alignment for face in cropper([entry])[0].faces), None)
            window = self.preparation.frame[0] * (pose.side / cropper.framing.side if pose else 1)
        elif not isinstance(window, Real) or not window >= 1:
            raise OptionError(f"The window must be a width of at least 1 pixel, not {window!r}.")
        with open_picture(entry.picture, entry.path) as whole:
            return face_map(self.pixels, whole.grey(), count, window, self.preparation.frame)

    def morph(
        self,
        first: PictureLike,
        second: PictureLike,
        steps: int = 9,
        k: Components = None,
        *,
        paste: bool = False,
        **reading: Any,
    ) -> Array:
        """A morph in so many `steps` from the face in `first` to the face in `second`, using `k` components.

        With `paste`, each step is the whole `first` picture, shrunk to fit 1920×1080, with that step's face in it.
        """
        entries, steps = [self._one(first), self._one(second)], require_count("steps", steps, least=2)
        if paste:
            return pasted_morph(self.drawing, self.drawing_cropper(**reading), entries, steps, k)
        start, end = self.crop(Listing(entries), colour=self.drawing.in_colour, **reading)
        return self.drawing.morph(start, end, steps, k)

    def sample(self, count: int = 16, *, seed: int = 0, k: Components = None) -> FloatArray:
        """Generate `count` random faces from `k` components. The same `seed` gives the same faces."""
        return self.drawing.space.sample(require_count("count", count), require_count("seed", seed, least=0), k)

    def listing(self, pictures: FaceSource, *, keep_going: bool = False, **reading: Any) -> Listing:
        """List the `pictures` without decoding them. Any method accepts the result. See `Reading.listing`."""
        return Reading(**reading).listing(pictures, self.preparation, keep_going)

    def cropper(self, every_face: bool = False, **reading: Any) -> Cropper:
        """The `Cropper` that cuts out the main face of a picture for this model, or `every_face`."""
        cropper = Reading(**reading).following(self.preparation, self._contents.mean_face, every_face=every_face)
        whole = self._contents.header.whole_framing
        return EitherCropper.like(cropper, other_framing=whole) if whole else cropper

    def drawing_cropper(self, *, colour: bool | None = None, **reading: Any) -> Cropper:
        """The `Cropper` that cuts out faces as they are drawn. By default it adds `colour` if the model does."""
        cropper = replace(self.cropper(**reading), colour=self.drawing.knows_colours if colour is None else colour)
        whole, tight = self._contents.header.whole_framing, self.preparation.framing
        if not (whole and tight):
            return cropper
        extend = Extender(self.pixels, beyond_tight_crop(self.size, tight, whole))
        return WholeCropper.like(cropper, whole_framing=whole, other_framing=tight, extend=extend)

    @cached_property
    def _denoiser(self) -> Denoiser:
        self._require_eigenfaces()
        return Denoiser(self.drawn_greys)

    def _require_eigenfaces(self) -> None:
        if not self._contents.header.eigenfaces:
            raise NoBasisError(
                "This model has no eigenfaces, because it was learnt from only one picture. It can recognise that "
                "face, but it cannot reconstruct or plot faces. Add pictures with `eigenfaces enroll`."
            )

    def _one(self, picture: PictureLike) -> Entry:
        entries = self.listing(picture).entries
        if len(entries) != 1:
            paths = listed([entry.path for entry in entries], 1) or "none"
            raise DataError(f"Expected one picture, not {len(entries)} ({paths}).")
        return entries[0]

    def _probe_cropper(
        self, reading: dict[str, Any], every_face: bool = False, named: NamedPoses | None = None
    ) -> Cropper:
        """The cropper for faces that are only to be recognised. It never misses the `named` ones."""
        cropper = replace(self.cropper(every_face, **reading), named=named or {})
        if self.recipe.uses_embeddings:
            cropper = replace(cropper, embeds=True, aligns_exactly=False)
            _ = cropper.network  # If the network is missing, fail before any picture is read.
        return cropper

    def _change(self, contents: Contents, changes: Changes) -> Self:
        self._contents, self.changes = contents, changes
        vars(self).pop("_denoiser", None)
        return self


def _pictures_of(results: Iterable[Restoration]) -> list[Array]:
    """The picture of each of the `results`. Raises if one has none."""
    pictures = []
    for result in results:
        if result.picture is None:
            raise PictureError(result.path, result.note or NO_FACE)
        pictures.append(result.picture)
    return pictures


def _is_unrounded(pictures: Array) -> bool:
    """Whether these are floats from 0 to 255, such as reconstructions. Rounding would change their coordinates."""
    return (
        pictures.dtype.kind == "f"
        and pictures.size > 0
        and bool(np.isfinite(pictures).all())
        and 2 < pictures.max() <= 510
    )
