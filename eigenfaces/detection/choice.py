"""Which detector to use."""

from typing import TypeAlias

from eigenfaces.detection.cascade import Cascade
from eigenfaces.detection.yunet import YuNet
from eigenfaces.errors import ResourceError, require_choice, warn
from eigenfaces.networks.yunet import load_yunet

DETECTORS = ("auto", "yunet", "cascade")

Detector: TypeAlias = YuNet | Cascade

_told: set[str] = set()  # the failures that the user has been warned of


def choose_detector(name: str, download: bool = True, one_look: bool = False) -> Detector:
    """The detector with this `name`. "auto" is YuNet if it is cached or, with `download`, can be fetched.

    `one_look` is as in `YuNet`.
    """
    require_choice("detector", name, DETECTORS)
    if name == "cascade":
        return Cascade()
    try:
        return YuNet(load_yunet(download or name == "yunet"), one_look)
    except ResourceError as error:
        if name == "yunet":
            raise ResourceError(f"{error} `--detector cascade` works without it.") from error
        if download and str(error) not in _told:
            _told.add(str(error))
            warn(f"The slower and less accurate cascade finds the faces, since {error}")
        return Cascade()
