"""Eigenfaces from a folder in ten lines. Give your own folder, or the synthetic sample is written."""

import sys

from eigenfaces import FaceModel, fetch, figures, load_faces

folder = sys.argv[1] if len(sys.argv) > 1 else "sample"
if len(sys.argv) == 1:
    fetch("sample", folder)
train, test = load_faces(folder).split("first:5")
model = FaceModel.train(train)
right = sum(answer.nearest == label for answer, label in zip(model.identify(test), test.labels, strict=True))
print(f"{right} of {len(test)} held-out pictures are nearest to the right person")
figures.save(figures.eigenfaces(model, 11), "from_a_folder.png")
