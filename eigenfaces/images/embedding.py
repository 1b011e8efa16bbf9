"""Giving faces their SFace embeddings, and cutting faces again from their pictures when that is needed.

An embedding is a list of 128 numbers that is similar for pictures of the same person. The network SFace computes it
from a "close-up": a colour crop with the size and framing that the network was trained on. `Cropper` usually cuts the
close-up while it reads a picture. `embedded` does so afterwards, for faces that have no embedding yet.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
from PIL import Image

from eigenfaces.arrays import FloatArray, Grey
from eigenfaces.blocks import ordered_map, spans
from eigenfaces.detection.finding import Detector, choose_detector, find_in_crop, place_in_crops
from eigenfaces.detection.geometry import Pose, cut, scaled_to
from eigenfaces.errors import PictureError
from eigenfaces.images.decode import Picture, open_picture
from eigenfaces.images.faces import Face, Faces, preparation_of
from eigenfaces.images.preparation import LONGEST_SIDE, Preparation, are_in_colour
from eigenfaces.networks.pretrained import CROP_SIZE, FEATURES, SFace

# This puts the eyes, the nose and the mouth where they were in the pictures that SFace was trained on.
FRAMING = Pose(56.5 + 63.8j, 101)
_FACES_AT_ONCE = 16  # about a third of a second


def close_up(picture: Picture, pose: Pose) -> Grey:
    """SFace's input for the face at `pose` in a `picture`."""
    return picture.cut(pose, CROP_SIZE, FRAMING, "RGB")


def pose_in_crop(detector: Detector, picture: Picture, preparation: Preparation) -> Pose | None:
    """Where the `detector` finds the face in a `picture` that is a cropped face already, or None."""
    small = scaled_to(picture.at_least(LONGEST_SIDE), min(LONGEST_SIDE, max(picture.size)))
    # A grey crop among photographs is likely to be from a research set, whose tight crops `_from_grey` is made for.
    if preparation.ready_size is None and not are_in_colour([np.atleast_3d(np.asarray(small))]):
        return None
    pose = find_in_crop(detector, np.asarray(small), exactly=True, leniently=True)
    return pose and pose.scaled(max(picture.size) / max(small.size))


def located(face: Face, detector: Detector, preparation: Preparation) -> Face:
    """Add `pose_in_crop` and `close_up` to a cropped `face` in colour, if the `detector` finds it in its picture."""
    has_picture = face.picture is not None or face.colour is not None
    if preparation.in_colour and has_picture and not (face.is_detected or face.was_missed):
        with suppress(PictureError), open_picture(face.source[0]) as picture:
            if pose := pose_in_crop(detector, picture, preparation):
                return face._replace(pose_in_crop=pose, close_up=close_up(picture, pose))
    return face


def detector_for(faces: Faces) -> Detector:
    """The detector that aligns cropped `faces` for SFace. Only a set of colour crops is a reason to download it."""
    return choose_detector(faces.detector, download=preparation_of(faces).is_for_colour_crops)


def outputs_for(network: SFace, close_ups: Sequence[Grey | None]) -> FloatArray:
    """SFace's (m, 128) raw outputs for m `close_ups`. `Face.with_output` takes one of them."""
    return network(np.array(close_ups, np.uint8).reshape(-1, *CROP_SIZE[::-1], 3))


def embeddings_of(faces: Faces) -> FloatArray:
    """The (m, 128) embeddings of `faces`, each of length 1."""
    return np.array([face.embedding for face in embedded(faces)], np.float32).reshape(-1, FEATURES)


def embedded(faces: Faces) -> list[Face]:
    """The records of `faces`. Any that got no embedding while its picture was read gets it now, with its quality."""
    records = faces.records()
    if missing := [index for index, face in enumerate(records) if face.embedding is None]:
        missing.sort(key=faces.paths.__getitem__)  # so that the faces of one picture are cut together
        blocks = [[records[index] for index in missing[part]] for part in spans(len(missing), _FACES_AT_ONCE)]
        work = partial(_embed_block, SFace(), detector_for(faces), preparation_of(with_framing(faces)))
        done = chain.from_iterable(ordered_map(work, blocks, "Features" * (len(blocks) > 1)))
        for index, face in zip(missing, done, strict=True):
            records[index] = face
    return records


def with_framing(faces: Faces) -> Faces:
    """The `faces`, with a preparation that says where the face usually lies in their crops."""
    if (preparation := preparation_of(faces)).framing is None:
        mean_face = preparation.unstretched(faces.images.mean(axis=0))
        framing = place_in_crops(detector_for(faces), mean_face)
        faces = copy(faces)
        faces.preparation = replace(preparation, framing=framing)
    return faces


def reopened(faces: Sequence[Face]) -> Iterator[tuple[int, Picture]]:
    """The place of each of the `faces` whose picture can still be opened, with that picture. Each is opened once."""
    by_picture = defaultdict(list)
    for index, face in enumerate(faces):
        if face.picture is not None:
            by_picture[face.picture if isinstance(face.picture, str) else id(face.picture)].append(index)
    for places in by_picture.values():
        with suppress(PictureError), open_picture(faces[places[0]].source[0]) as picture:
            picture.at_least(1)  # A damaged file fails here, and not in the caller's loop.
            yield from ((index, picture) for index in places)


def _embed_block(network: SFace, detector: Detector, preparation: Preparation, faces: Sequence[Face]) -> list[Face]:
    """The `faces` with embeddings. A missing close-up is cut from the photograph, or else from the grey crop."""
    faces = [located(face, detector, preparation) for face in faces]
    close_ups = [face.close_up for face in faces]
    to_cut = [index for index, face in enumerate(faces) if face.close_up is None and face.is_in_photograph]
    for place, picture in reopened([faces[index] for index in to_cut]):
        if pose := faces[to_cut[place]].alignment:
            close_ups[to_cut[place]] = close_up(picture, pose)
    rows = zip(faces, close_ups, strict=True)
    close_ups = [_from_grey(face, preparation, detector) if each is None else each for face, each in rows]
    return list(map(Face.with_output, faces, outputs_for(network, close_ups)))


def _from_grey(face: Face, preparation: Preparation, detector: Detector) -> Grey:
    """SFace's input from nothing but the grey crop of a `face`."""
    # Somebody else may have framed the crop, and to SFace all badly framed faces look alike. So the face is looked for.
    grey = preparation.unstretched(face.crop)
    pose = find_in_crop(detector, grey) or preparation.framing or FRAMING
    margin = max(grey.shape)  # The margin is black, because streaks from repeated edges also make faces look alike.
    return cut(Image.fromarray(np.pad(grey, margin)), pose.shifted(margin * (1 + 1j)), CROP_SIZE, FRAMING, "RGB")
