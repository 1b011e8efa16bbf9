"""PCA rotates a cloud of points until its covariance matrix is diagonal, so that the coordinates are uncorrelated."""

import matplotlib.pyplot as plt
import numpy as np

from eigenfaces import PCA

cloud = np.random.default_rng(0).multivariate_normal([2, 1], [[3, 2], [2, 2]], 500)
scores = PCA().fit_transform(cloud)
assert abs(np.cov(scores.T)[0, 1]) < 1e-12

figure, panels = plt.subplots(1, 2, figsize=(9, 4.6), sharex=True, sharey=True, layout="constrained")
for axes, title, points, names in zip(
    panels, ["Before PCA", "After PCA"], [cloud, scores], ["xy", ["PC1", "PC2"]], strict=True
):
    covariance = np.cov(points.T).round(2) + 0  # Adding zero turns −0 into 0.
    print(title, covariance.tolist())
    axes.scatter(*points.T, s=8, alpha=0.6)
    axes.text(0.04, 0.96, f"covariance\n{covariance}", transform=axes.transAxes, va="top", family="monospace")
    axes.set(title=title, xlabel=names[0], ylabel=names[1], aspect="equal", xlim=(-8, 8), ylim=(-7, 7))
figure.savefig("gaussian_cloud.png")
