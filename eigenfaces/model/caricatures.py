"""A caricature in a whole photograph, made by stretching the photograph's own pixels."""

import numpy as np

from eigenfaces.arrays import Array, FloatArray, brightness
from eigenfaces.detection.geometry import Pose
from eigenfaces.images.cropping import Cropper
from eigenfaces.images.decode import WholePicture, open_picture
from eigenfaces.images.faces import Face
from eigenfaces.reconstruction.arithmetic import Retouch, working_size
from eigenfaces.reconstruction.blending import face_oval
from eigenfaces.reconstruction.caricature import stretching
from eigenfaces.reconstruction.flow import resized_to
from eigenfaces.reconstruction.retouching import retouched


def caricatured(
    face: Array, record: Face, cropper: Cropper, mean_face: Array, factor: float
) -> tuple[FloatArray, WholePicture]:
    """The `face` that the `cropper` cut for a `record`, and its whole photograph, with the shape exaggerated."""
    source, pose = record.source
    plan = cropper.preparation
    assert pose, "Only a face that was found in a photograph can be put back."
    shape = working_size(plan.size)[::-1]
    oval = face_oval(plan.frame, cropper.framing)
    mean, grey, weights = (resized_to(brightness(each), shape) for each in (mean_face, face, oval))
    flow = stretching(mean, grey, weights, factor)
    retouch = Retouch(flow, shading=np.zeros_like(flow))
    with open_picture(source) as picture:
        photograph = retouched(picture.whole(), retouch, plan.frame, Pose(0, 1).carried(cropper.framing, pose))
    crop = retouched(WholePicture(face), retouch, plan.size, Pose(0, 1)).pixels
    return crop.astype(np.float32), photograph
