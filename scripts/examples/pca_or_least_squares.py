"""Fit a line in two ways. Least squares minimises the vertical errors, and PCA the perpendicular errors."""

import matplotlib.pyplot as plt
import numpy as np

from eigenfaces import PCA

random = np.random.default_rng(1)
points = random.normal(size=(40, 1)) + random.normal(0, 0.65, (40, 2))
x, y = points.T
fitted = np.c_[x, np.polyval(np.polyfit(x, y, 1), x)]
pca = PCA(1).fit(points)
projected = pca.inverse_transform(pca.transform(points))
assert np.sum((points - projected) ** 2) < np.sum((points - fitted) ** 2)

figure, panels = plt.subplots(1, 2, figsize=(9, 4.6), sharex=True, sharey=True, layout="constrained")
for axes, name, feet in zip(panels, ["Least squares", "PCA"], [fitted, projected], strict=True):
    title = f"{name}: slope {np.polyfit(*feet.T, 1)[0]:.2f}"
    print(title)
    axes.plot([x, feet[:, 0]], [y, feet[:, 1]], color="silver", zorder=0)
    axes.axline(feet[0], feet[1], color="firebrick")
    axes.scatter(x, y, s=18)
    axes.set(title=title, xlabel="x", ylabel="y", aspect="equal")
figure.savefig("pca_or_least_squares.png")
