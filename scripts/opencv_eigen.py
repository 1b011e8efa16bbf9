"""The peer for the command benchmarks: OpenCV's Eigen recogniser, used as its tutorial does.

python opencv_eigen.py train MANIFEST MODEL.yml
python opencv_eigen.py identify MANIFEST MODEL.yml
"""

import csv
import sys
from pathlib import Path

import cv2
import numpy as np

action, manifest, model_path = sys.argv[1:]
rows = list(csv.DictReader(Path(manifest).read_text(encoding="utf-8").splitlines()))
pictures = (cv2.imread(str(Path(manifest).parent / row["path"]), cv2.IMREAD_GRAYSCALE) for row in rows)
recogniser = cv2.face.EigenFaceRecognizer_create()
if action == "train":
    _, numbers = np.unique([row["label"] for row in rows], return_inverse=True)
    recogniser.train(list(pictures), numbers)
    recogniser.write(model_path)
else:
    recogniser.read(model_path)
    for row, picture in zip(rows, pictures, strict=True):
        print(row["path"], *recogniser.predict(picture), sep=",")
