"""Everything that a model consists of: a small `Header` of settings, and the `Contents` with its arrays."""

import cmath
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from numbers import Real
from typing import Any

from eigenfaces.arrays import Array, Grey, read_only
from eigenfaces.detection.geometry import Pose
from eigenfaces.errors import OptionError, require_choice, require_count
from eigenfaces.images.faces import Face, Faces, Origin
from eigenfaces.images.preparation import DETECT_MODES, Preparation
from eigenfaces.images.reframing import reframed
from eigenfaces.model.decisions import Decisions, Refusal, spot_of
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.recogniser import Recogniser
from eigenfaces.recognition.subspaces import Projection
from eigenfaces.reconstruction.drawing import Drawing
from eigenfaces.reconstruction.pixels import PixelSpace
from eigenfaces.storage.stored import Damage, require

SIGNATURE = "eigenfaces model"


@dataclass(frozen=True)
class Header:
    """A model's settings, names and counts."""

    preparation: Preparation
    recipe: Recipe
    people: list[str]
    images: int
    components: int
    eigenfaces: int  # 0 in a model of one picture
    threshold: float | None
    enrolled: bool = False  # whether `enroll` or `rename` changed it; it may then hold the only copy of a face
    removed: bool = False  # whether `remove` changed it; training again could then bring somebody back
    background: int | None = None  # how many other people the space was learnt from; None if from the gallery
    shape: bool = False  # whether faces are drawn from shape and texture
    colour: bool = False  # whether they are drawn in colour
    whole_framing: Pose | None = None  # the face's pose in the whole crops, if there are any; see images/whole.py

    def to_json(self) -> dict[str, Any]:
        """The header as plain lists and dictionaries."""
        stored = {"kind": SIGNATURE, **asdict(self)}
        if pose := self.preparation.framing:
            stored["preparation"]["framing"] = pose.numbers()
        return stored | {"whole_framing": self.whole_framing and self.whole_framing.numbers()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Header":
        """The inverse of `to_json`. Raises `Damage` if a value in `stored` makes no sense."""
        try:
            people, threshold, background = stored["people"], stored["threshold"], stored["background"]
            are_names = isinstance(people, list) and all(isinstance(name, str) for name in people)
            require(are_names and len(set(people)) == len(people), "the header's people are not different names")
            require(threshold is None or isinstance(threshold, Real), "the header's threshold is not a number")
            return cls(
                _preparation(**stored["preparation"]),
                Recipe(**stored["recipe"]),
                people,
                require_count("images", stored["images"]),
                require_count("components", stored["components"]),
                require_count("eigenfaces", stored["eigenfaces"], least=0),
                threshold,
                enrolled=bool(stored["enrolled"]),
                removed=bool(stored["removed"]),
                background=None if background is None else require_count("background", background, least=0),
                shape=bool(stored.get("shape")),
                colour=bool(stored.get("colour")),
                whole_framing=_framing(stored.get("whole_framing")),
            )
        except KeyError as error:
            raise Damage(f"the header lacks {error}") from error
        except (OptionError, TypeError, ValueError, OverflowError) as error:
            raise Damage(f"the header has a wrong setting ({str(error).rstrip('.')})") from error


def _preparation(
    size: Any, detect: Any, ready_size: Any, framing: Any, stretched: Any = False, in_colour: Any = False
) -> Preparation:
    require_choice("detect", detect, DETECT_MODES)
    if ready_size is not None:
        width, height = (require_count("ready_size", side) for side in ready_size)
        ready_size = width, height
    width, height = (require_count("size", side) for side in size)
    return Preparation((width, height), detect, ready_size, _framing(framing), bool(stretched), bool(in_colour))


def _framing(numbers: Any) -> Pose | None:
    if numbers is None:
        return None
    framing = Pose.of(*numbers)
    require(cmath.isfinite(framing.centre) and 1 <= framing.side < 1e6, "the header's framing is no face's square")
    return framing


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    """A model in memory. `ModelFile` has the same parts, and reads each from its file when it is first used."""

    header: Header  # with the preparation, which turns a picture into a face
    paths: list[str]
    origins: list[Origin]
    crops: Grey  # (m, h, w) the gallery's faces, from which the model can be trained again
    pixels: PixelSpace  # the classic grey eigenfaces
    recogniser: Recogniser
    background_fingerprints: list[bytes]  # of the background's faces, if the model has a background
    drawing: Drawing
    drawn_crops: Grey  # the gallery's faces for reconstruction: like `crops`, but perhaps whole crops, or in colour
    refusals: Sequence[Refusal] = ()  # the names that the user has taken away from faces
    version: int | None = None  # the format of the file that it was read from

    def changed(self, **parts: Any) -> "Contents":
        """A copy of this model that is held in memory, with some `parts` replaced."""
        return Contents(**{part.name: getattr(self, part.name) for part in fields(Contents)} | parts)

    @cached_property
    def decisions(self) -> Decisions:
        """What the user has said about particular faces."""
        preparation, names = self.header.preparation, [*self.header.people, None]
        if preparation.framing is None:  # The faces are compared by their crops, so a named one always matches itself.
            return Decisions([], [], self.refusals)
        spots = list(map(spot_of, self.faces.records())) if preparation.ready_size else self.origins
        return Decisions(spots, [names[person] for person in self.recogniser.gallery.people], self.refusals)

    @property
    def mean_face(self) -> Array:
        """The (h, w) mean of the training faces."""
        return self.pixels.mean_face

    @property
    def mean_crop(self) -> Array:
        """The (h, w) mean face, framed like the crops that are recognised."""
        whole, tight = self.header.whole_framing, self.header.preparation.framing
        return reframed(self.mean_face, whole, tight) if whole and tight else self.mean_face

    @property
    def projection(self) -> Projection:
        """The face space."""
        return self.recogniser.gallery.projection

    @property
    def faces(self) -> Faces:
        """The gallery's faces, with a read-only array."""
        gallery, names = self.recogniser.gallery, [*self.header.people, None]  # Unlabelled faces have the number −1.
        faces = Faces(read_only(self.crops), [names[person] for person in gallery.people], self.paths)
        faces.preparation, nothing = self.header.preparation, [None] * len(faces)
        wholes = read_only(self.drawn_crops) if self.header.whole_framing else nothing
        colours = read_only(self.drawn_crops) if self.header.colour and not self.header.whole_framing else nothing
        embeddings = read_only(gallery.coordinates) if self.header.recipe.uses_embeddings else nothing
        records = map(Face, faces.paths, faces.labels, faces.images, self.origins, colours, embeddings)
        faces.attach(face._replace(whole=whole) for face, whole in zip(records, wholes, strict=True))
        return faces
