"""Compare dlib's neural network with the classic methods, by passing it to `evaluate` as a feature function.

Give a folder of cropped faces as the argument. Without one, the built-in sample is used.
The script needs `pip install dlib-bin face-recognition-models`.
"""

import sys
from importlib.util import find_spec
from pathlib import Path

import dlib
import numpy as np

from eigenfaces import evaluate, figures, load_faces, sample_faces, typeset

MODELS = Path(find_spec("face_recognition_models").origin).with_name("models")
find_faces = dlib.get_frontal_face_detector()
landmarks = dlib.shape_predictor(str(MODELS / "shape_predictor_5_face_landmarks.dat"))
network = dlib.face_recognition_model_v1(str(MODELS / "dlib_face_recognition_resnet_model_v1.dat"))


def dlib_network(faces):
    """Describe each of the (m, h, w) grey faces by 128 numbers."""
    rows = []
    for face in faces:
        margin = len(face) // 4  # dlib's detector needs some space around a face.
        picture = np.dstack([np.pad(face, margin, mode="edge")] * 3)
        whole = dlib.rectangle(margin, margin, margin + face.shape[1], margin + face.shape[0])
        box = max(find_faces(picture, 1), key=dlib.rectangle.area, default=whole)
        rows.append(network.compute_face_descriptor(picture, landmarks(picture, box)))
    return np.array(rows)


if __name__ == "__main__":
    faces = load_faces(sys.argv[1]) if len(sys.argv) > 1 else sample_faces(12, 5)
    results = evaluate(faces, "first:1-3", method=["eigen", "gabor"])
    results += evaluate(faces, "first:1-3", features=dlib_network)
    print(typeset(results))
    figures.save(figures.accuracy(results), "deep_baseline.png")
