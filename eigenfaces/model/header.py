"""A model's header: what every command needs to know, and all that `info` prints."""

import cmath
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any

from eigenfaces.detection.geometry import Pose
from eigenfaces.errors import OptionError, require_choice, require_count
from eigenfaces.images.preparation import DETECT_MODES, Preparation
from eigenfaces.recognition.recipe import Recipe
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
    eigenfaces: int
    threshold: float | None
    enrolled: bool = False  # If so, the file may hold the only copy of a face.
    removed: bool = False  # If so, training on the same pictures would bring somebody back.
    background: int | None = None  # how many other people the space was learnt from; None if from the gallery
    shape: bool = False  # whether faces are drawn from shape and texture
    colour: bool = False  # whether they are drawn in colour

    def to_json(self) -> dict[str, Any]:
        """The header as plain lists and dictionaries."""
        stored = {"kind": SIGNATURE, **asdict(self)}
        if pose := self.preparation.framing:
            stored["preparation"]["framing"] = pose.numbers()
        return stored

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
                require_count("eigenfaces", stored["eigenfaces"]),
                threshold,
                enrolled=bool(stored["enrolled"]),
                removed=bool(stored["removed"]),
                background=None if background is None else require_count("background", background, least=0),
                shape=bool(stored.get("shape")),
                colour=bool(stored.get("colour")),
            )
        except KeyError as error:
            raise Damage(f"the header lacks {error}") from error
        except (OptionError, TypeError, ValueError, OverflowError) as error:
            raise Damage(f"the header has a wrong setting ({str(error).rstrip('.')})") from error


def _preparation(size: Any, detect: Any, ready_size: Any, framing: Any, stretched: Any = False) -> Preparation:
    require_choice("detect", detect, DETECT_MODES)
    if ready_size is not None:
        width, height = (require_count("ready_size", side) for side in ready_size)
        ready_size = width, height
    if framing is not None:
        framing = Pose.of(*framing)
        require(cmath.isfinite(framing.centre) and 1 <= framing.side < 1e6, "the header's framing is no face's square")
    width, height = (require_count("size", side) for side in size)
    return Preparation((width, height), detect, ready_size, framing, bool(stretched))
