"""The peer for photographs with the same two networks: OpenCV's YuNet and SFace, as in its tutorial, on one core.

python opencv_sface.py train MANIFEST MODEL.npz        # also writes MODEL.onnx, which OpenCV can run
python opencv_sface.py identify MANIFEST MODEL.npz     # prints the nearest person for each picture
python opencv_sface.py all-faces MANIFEST MODEL.npz    # prints the nearest person for every face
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


def read(path: Path) -> np.ndarray:
    if path.suffix != ".heic":
        return cv2.imread(str(path))
    import pillow_heif  # OpenCV cannot read HEIC.

    return np.asarray(pillow_heif.open_heif(path, bgr_mode=True))


def features(path: Path) -> list[np.ndarray]:
    picture = read(path)
    finder.setInputSize(picture.shape[1::-1])
    if (faces := finder.detect(picture)[1]) is None:
        return [] if task == "all-faces" else [np.zeros(128, np.float32)]
    wanted = faces if task == "all-faces" else faces[:1]
    found = [describer.feature(describer.alignCrop(picture, face))[0] for face in wanted]
    return [each / np.linalg.norm(each) for each in found]


with manifest.open(newline="", encoding="utf-8") as file:
    rows = list(csv.DictReader(file))
described = np.reshape([each for row in rows for each in features(manifest.parent / row["path"])], (-1, 128))
if task == "train":
    np.savez(model, features=described, labels=[row["label"] for row in rows])
else:
    known = np.load(model)
    print(*known["labels"][(described @ known["features"].T).argmax(axis=1)], sep="\n")
