"""Work through PCA on the ten points of Lindsay Smith's tutorial, and check the result against the library."""

import numpy as np

from eigenfaces import PCA, figures
from eigenfaces.tables import Table

x = [2.5, 0.5, 2.2, 1.9, 3.1, 2.3, 2.0, 1.0, 1.5, 1.1]
y = [2.4, 0.7, 2.9, 2.2, 3.0, 2.7, 1.6, 1.1, 1.6, 0.9]
points = np.c_[x, y]

centred = points - points.mean(axis=0)
print("1. The mean:", points.mean(axis=0))
covariance = centred.T @ centred / (len(points) - 1)
print("2. The covariance matrix:", covariance.tolist())
values, vectors = np.linalg.eigh(covariance)
axis = vectors[:, -1] * np.sign(vectors[0, -1])
print("3. Its eigenvalues:", values[::-1], "and its first eigenvector:", axis)
scores = centred @ axis
print("4. The coordinates (scores) along that eigenvector:", scores.round(3))
error = np.sum((centred - np.outer(scores, axis)) ** 2) / (len(points) - 1)
print("5. The error from dropping the second component, which equals its eigenvalue:", error)

pca = PCA().fit(points)
assert np.allclose(pca.transform(points)[:, 0], scores) and np.isclose(pca.explained_variance_[1], error)
figures.save(figures.table(Table(points, ["x", "y"]), pca), "ten_points.png")
