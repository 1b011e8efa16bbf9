"""The options that say how pictures are read, as one object."""

from dataclasses import dataclass, replace
from typing import Self, TypeAlias

from eigenfaces.arrays import Array, Size
from eigenfaces.errors import OptionError
from eigenfaces.images.cropping import Cropper
from eigenfaces.images.faces import Faces
from eigenfaces.images.planning import plan_cropping
from eigenfaces.images.preparation import Preparation, check_size
from eigenfaces.sources.entries import Listing
from eigenfaces.sources.listing import Labels, Sources, list_sources

FaceSource: TypeAlias = Sources | Faces


@dataclass(frozen=True)
class Reading:
    """The keywords of `load_faces`, which explains them."""

    size: Size | None = None
    detect: str | None = None
    detector: str = "auto"
    labels: Labels = None
    encoding: str | None = None
    strict: bool = False
    stored_size: Size | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", check_size(self.size))
        object.__setattr__(self, "stored_size", check_size(self.stored_size))

    def listing(self, source: FaceSource, like: Preparation | None = None, keep_going: bool = False) -> Listing:
        """The entries of `source`. Vectors have the shape of the faces that they are to be `like`, if any.

        With `keep_going`, one unusable source among several becomes an entry that fails when it is read.
        """
        if isinstance(source, Listing) and isinstance(self.labels, str) and source.pattern == self.labels:
            return source
        size = self.stored_size or ((like.ready_size or like.size) if like else self.size)
        source = source.listing() if isinstance(source, Faces) else source
        return list_sources(source, labels=self.labels, size=size, encoding=self.encoding, keep_going=keep_going)

    def planned(self, listing: Listing) -> Cropper:
        """What cuts out the faces of a `listing` that has no others to fit in with."""
        return plan_cropping(listing.entries, self.size, self.detect or "auto", self.detector)

    def following(self, preparation: Preparation, mean_face: Array, every_face: bool = False) -> Cropper:
        """What cuts out faces to fit others, which have this `preparation` and `mean_face`. See `Cropper`."""
        if self.size not in (None, preparation.size):
            raise OptionError(
                "The model's faces are {}x{}, and their size cannot be changed. Leave out --size.".format(
                    *preparation.size
                )
            )
        return Cropper(preparation.detecting(self.detect), mean_face, every_face, self.detector)

    def for_others(self) -> Self:
        """The same for a second source, to which the first one's labels and size do not apply."""
        return replace(self, labels=None, size=None, detect=None, strict=False)
