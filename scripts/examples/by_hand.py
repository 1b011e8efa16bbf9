"""The eigenfaces method in plain numpy. `--method eigen -k 30` gives the same eigenfaces and the same answers."""

import numpy as np
from PIL import Image

from eigenfaces import sample_faces

train, test = sample_faces(people=20).split("first:5")
k = 30

# Flatten each picture into a row, and subtract the mean face.
X = train.images.reshape(len(train), -1).astype(float)
mean = X.mean(axis=0)
A = X - mean

# The Gram trick: each eigenvector of the small matrix AAᵀ gives the weights that mix the faces into one eigenface.
values, vectors = np.linalg.eigh(A @ A.T)
values, weights = values[::-1][:k], vectors.T[::-1][:k]
eigenfaces = weights @ A / np.sqrt(values)[:, None]

# Compute the coordinates of the known faces (the gallery) and of the new ones (the probes).
gallery = A @ eigenfaces.T
probes = (test.images.reshape(len(test), -1) - mean) @ eigenfaces.T

# Each new face gets the name of its nearest neighbour.
distances = np.linalg.norm(probes[:, None] - gallery, axis=2)
names = np.array(train.labels)[distances.argmin(axis=1)]
print(f"{np.sum(names == test.labels)} of {len(test)} new pictures were recognised correctly.")

# Reconstruct each new face as the mean face plus a weighted sum of the eigenfaces.
drawn = (mean + probes @ eigenfaces).reshape(test.images.shape)

rows = [np.hstack(list(faces[::13])) for faces in (test.images, drawn)]
Image.fromarray(np.vstack(rows).clip(0, 255).astype(np.uint8)).save("by_hand.png")
