"""Which method `auto` stands for, and stopping early when its networks are not available.

A failed download never changes the method, because `gabor` recognises far fewer people in photographs than `sface`.
"""

from dataclasses import replace

from eigenfaces.detection.choice import choose_detector, holding_failures
from eigenfaces.errors import ResourceError, warn
from eigenfaces.images.cropping import Cropper
from eigenfaces.images.faces import Faces
from eigenfaces.images.reading import Reading
from eigenfaces.networks import sface
from eigenfaces.networks.running import DownloadError
from eigenfaces.recognition.methods import AUTO, FOR_PHOTOGRAPHS
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.sources.entries import Listing

_WITHOUT_NETWORKS = "`--method gabor` works without it, but recognises far fewer people in photographs."


def choose_method(
    asked: str | None, recipe: Recipe, faces: Faces, reading: Reading, is_shaped: bool = False
) -> tuple[Recipe, str]:
    """The `recipe` with the method that suits the `faces`, unless another was `asked` for, and the reason in words.

    `is_shaped` says that the face space comes from a background, or has options that the `recipe` does not show.
    """
    if asked not in (None, AUTO):
        return recipe, "as you asked"
    if _has_space_options(recipe, is_shaped):
        return recipe, "because -k, --lighting, --drop-first or --background was given"
    if 2 * faces.cut_from().count(None) >= len(faces):
        return recipe, "because these are cropped faces"
    chosen = replace(recipe, method=FOR_PHOTOGRAPHS)
    if reading.detector != "cascade":
        _require_sface()
    else:  # This option promises to stay offline, so SFace is used only if it is already in the cache.
        try:
            chosen.features.require(download=False)
        except ResourceError as error:
            warn(
                f"gabor is used in place of sface, and recognises far fewer people in photographs. {error} "
                "`--detector cascade` never downloads anything."
            )
            return recipe, "because sface is not available offline"
    return chosen, "because these are photographs"


def requiring_networks(asked: str | None, recipe: Recipe, reading: Reading, is_shaped: bool = False) -> Reading:
    """The `reading`, changed to stop before it reads any photographs if `sface` will need a network that is missing.

    The arguments are those that `choose_method` is given afterwards.
    """
    if asked == FOR_PHOTOGRAPHS:
        _require_sface()
    elif asked not in (None, AUTO) or _has_space_options(recipe, is_shaped):
        return reading
    return reading if reading.detector == "cascade" else _ReadingWithNetworks(**vars(reading))


class _ReadingWithNetworks(Reading):
    def planned(self, listing: Listing) -> Cropper:
        """As in `Reading`, but raises `ResourceError` if these are photographs and YuNet or SFace is not available."""
        with holding_failures() as failures:
            cropper = super().planned(listing)
            if cropper.preparation.ready_size is None:
                if cropper.preparation.detect != "never":
                    choose_detector(self.detector)
                if failures:
                    raise ResourceError(_without_yunet(failures[0])) from failures[0]
                _require_sface()
        return cropper


def _has_space_options(recipe: Recipe, is_shaped: bool) -> bool:
    return bool(is_shaped or recipe.components or recipe.lighting != "none" or recipe.drop_first)


def _require_sface() -> None:
    try:
        Recipe(method=FOR_PHOTOGRAPHS).features.require()
    except ResourceError as error:
        raise ResourceError(f"{error} {_WITHOUT_NETWORKS}") from error


def _without_yunet(failure: ResourceError) -> str:
    """The message for YuNet's `failure`. It names every missing file, so that the user can get them all at once."""
    if not isinstance(failure, DownloadError):
        return f"{failure} {_WITHOUT_NETWORKS}"
    if sface.WEIGHTS.is_cached():
        return f"{failure} `--detector cascade` works without it, but misses more faces."
    return f"{failure} Save {sface.WEIGHTS.address} there too. {_WITHOUT_NETWORKS}"
