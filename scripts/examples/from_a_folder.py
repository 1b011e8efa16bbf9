"""Train on a folder, test the model and plot its eigenfaces. Without a folder as argument, the sample is used."""

import sys

from eigenfaces import FaceModel, fetch, figures, load_faces

folder = sys.argv[1] if len(sys.argv) > 1 else "sample"
if len(sys.argv) == 1:
    fetch("sample", folder)
train, test = load_faces(folder).split("first:5")
model = FaceModel.train(train)
right = sum(answer.nearest == label for answer, label in zip(model.identify(test), test.labels, strict=True))
print(f"{right} of {len(test)} test pictures are nearest to the right person")
figures.save(figures.eigenfaces(model, 11), "from_a_folder.png")
