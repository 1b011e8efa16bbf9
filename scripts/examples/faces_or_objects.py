"""Eigenfaces reconstruct faces better than other things, so the reconstruction error tells the two apart.

Give a folder of faces and a folder of other pictures as arguments. Without them, the built-in sample and
scikit-image's example pictures are used.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from skimage import data

from eigenfaces import FaceModel, load_faces, sample_faces

if len(sys.argv) > 2:
    faces, others = load_faces(sys.argv[1]), sys.argv[2]
else:
    faces = sample_faces()
    pictures = [data.coffee(), data.coins(), data.chelsea(), data.rocket(), data.page(), data.camera()]
    others = [half for picture in pictures for half in [picture, *np.array_split(picture, 2, axis=1)]]
is_known = np.isin(faces.labels, faces.people[::2])
model = FaceModel.train(faces[is_known], method="eigen")

sets = {"new people": faces[~is_known].images, "other things": model.crop(others, detect="never")}
drawn = {name: model.reconstruct(images, k=50) for name, images in sets.items()}
errors = {name: np.sqrt(np.mean((drawn[name] - sets[name]) ** 2, axis=(1, 2))) for name in sets}
for name, values in errors.items():
    print(f"{name}: median distance from face space {np.median(values):.1f} grey levels")
share = np.mean(errors["new people"][:, None] < errors["other things"])
print(f"Pairs of a face and another thing in which the face has the smaller error: {share:.1%}")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
left.imshow(np.hstack([np.vstack([sets[n][i], drawn[n][i]]) for n in sets for i in (0, -1)]), "gray", vmin=0, vmax=255)
left.set(title="Pictures and their reconstructions from 50 eigenfaces", xticks=[], yticks=[])
for name, values in errors.items():
    right.hist(values, np.arange(0, 82, 2), density=True, alpha=0.65, label=name)
right.set(xlabel="distance from face space, in grey levels", yticks=[])
right.legend(frameon=False)
figure.savefig("faces_or_objects.png")
