"""The peer for photographs: what the face_recognition package does, in dlib's own calls and with its defaults.

python dlib_faces.py train MANIFEST MODEL.npz
python dlib_faces.py identify MANIFEST MODEL.npz     # prints the nearest person for each picture
python dlib_faces.py group MANIFEST -                # prints a group for each picture

It needs `pip install dlib-bin face-recognition-models`.
"""

import csv
import sys
from importlib.util import find_spec
from pathlib import Path

import dlib
import numpy as np
from PIL import Image

MODELS = Path(find_spec("face_recognition_models").origin).with_name("models")
UPSAMPLINGS = 1  # face_recognition's default
LINK = 0.5  # the distance in dlib's own example of clustering

find_faces = dlib.get_frontal_face_detector()
landmarks = dlib.shape_predictor(str(MODELS / "shape_predictor_5_face_landmarks.dat"))
network = dlib.face_recognition_model_v1(str(MODELS / "dlib_face_recognition_resnet_model_v1.dat"))


def embedding(path: Path) -> np.ndarray:
    """The 128 numbers of the face nearest to the middle, or NaN if there is none."""
    with Image.open(path) as picture:
        pixels = np.array(picture.convert("RGB"))
    boxes, middle = find_faces(pixels, UPSAMPLINGS), complex(*pixels.shape[1::-1]) / 2
    if not boxes:
        return np.full(128, np.nan)
    box = min(boxes, key=lambda box: abs(complex(box.center().x, box.center().y) - middle))
    return np.array(network.compute_face_descriptor(pixels, landmarks(pixels, box)))


if __name__ == "__main__":
    task, manifest, model = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
    with manifest.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    embeddings = np.array([embedding(manifest.parent / row["path"]) for row in rows])
    if task == "train":
        found = np.isfinite(embeddings[:, 0])
        np.savez(model, embeddings=embeddings[found], labels=np.array([row["label"] for row in rows])[found])
    elif task == "group":
        found = np.isfinite(embeddings[:, 0])
        groups = -1 - np.arange(len(rows))
        groups[found] = dlib.chinese_whispers_clustering([dlib.vector(each) for each in embeddings[found]], LINK)
        print(*groups, sep="\n")
    else:
        known = dict(np.load(model))
        for each in embeddings:
            distances = np.linalg.norm(known["embeddings"] - each, axis=1)
            print(known["labels"][distances.argmin()] if np.isfinite(each[0]) else "")
