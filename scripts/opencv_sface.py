"""The peer for photographs with the same two networks: OpenCV's YuNet and SFace, as in its tutorial, on one core.

python opencv_sface.py train MANIFEST MODEL.npz        # also writes MODEL.onnx, which OpenCV can run
python opencv_sface.py identify MANIFEST MODEL.npz     # prints the nearest person for each picture
"""

import csv
import os
import sys
from pathlib import Path

import cv2
import numpy as np

task, manifest, model = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
networks = Path(os.environ["EIGENFACES_CACHE"])
if task == "train":
    import onnx

    network = onnx.load(networks / "face_recognition_sface_2021dec_int8bq.onnx")
    del network.graph.input[1:]  # The file lists its weights as inputs.
    onnx.save(network, model.with_suffix(".onnx"))
cv2.setNumThreads(1)
finder = cv2.FaceDetectorYN.create(str(networks / "face_detection_yunet_2023mar.onnx"), "", (320, 320))
describer = cv2.FaceRecognizerSF.create(str(model.with_suffix(".onnx")), "")


def features(path: Path) -> np.ndarray:
    picture = cv2.imread(str(path))
    finder.setInputSize(picture.shape[1::-1])
    if (faces := finder.detect(picture)[1]) is None:
        return np.zeros(128, np.float32)
    found = describer.feature(describer.alignCrop(picture, faces[0]))[0]
    return found / np.linalg.norm(found)


with manifest.open(newline="", encoding="utf-8") as file:
    rows = list(csv.DictReader(file))
described = np.array([features(manifest.parent / row["path"]) for row in rows])
if task == "train":
    np.savez(model, features=described, labels=[row["label"] for row in rows])
else:
    known = np.load(model)
    print(*known["labels"][(described @ known["features"].T).argmax(axis=1)], sep="\n")
