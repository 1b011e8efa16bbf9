"""The small Gram matrix and the large covariance matrix give the same eigenfaces, at very different costs."""

import time

import matplotlib.pyplot as plt
import numpy as np

from eigenfaces import PCA, sample_faces

faces = sample_faces(20, 5, size=(50, 60))
figure = plt.figure(figsize=(9, 4.6), layout="constrained")
found = []
for row, solver, side in zip(figure.subfigures(2), ["gram", "covariance"], faces.vectors.shape, strict=True):
    start = time.perf_counter()
    found.append(PCA(solver=solver).fit(faces.vectors / 255).components_)
    cost = f"{solver}: a {side:,} × {side:,} matrix of {side**2 * 8 / 1e6:.2g} MB, {time.perf_counter() - start:.3f} s"
    print(cost)
    row.suptitle(cost, fontsize=11)
    for axes, component in zip(row.subplots(1, 6), found[-1], strict=False):
        axes.imshow(component.reshape(60, 50), cmap="RdBu_r", vmin=-0.07, vmax=0.07)
        axes.set_axis_off()

print("Largest difference between the two:", np.abs(found[0] - found[1]).max())
assert np.allclose(*found, atol=1e-6)
figure.suptitle("The first eigenfaces of 100 computer-drawn faces, computed in two ways")
figure.savefig("gram_or_covariance.png")
