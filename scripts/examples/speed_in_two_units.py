"""PCA reduces speeds measured in km/h and in mph to one component. Scaling gives both columns the same weight."""

import matplotlib.pyplot as plt
import numpy as np

from eigenfaces import PCA

random = np.random.default_rng(0)
speeds = random.uniform(30, 130, (60, 1)) / [1, 1.609344] + random.normal(0, 1.5, (60, 2))

figure, panels = plt.subplots(1, 2, figsize=(9, 4.4), layout="constrained")
for axes, scale in zip(panels, [False, True], strict=True):
    pca = PCA(0.99, scale=scale).fit(speeds)
    assert pca.n_components_ == 1
    (kmh, mph), share = pca.components_[0], pca.explained_variance_ratio_[0]
    title = f"{'Scaled' if scale else 'As measured'}\nPC1 = {kmh:.2f} km/h + {mph:.2f} mph\n{share:.1%} of the variance"
    print(title)
    axes.scatter(*((speeds - pca.mean_) / (pca.scale_ if scale else 1)).T, s=18)
    axes.axline((0, 0), (kmh, mph), color="firebrick")
    unit = "in standard deviations" if scale else "from the mean"
    axes.set_title(title, fontsize=11)
    axes.set(xlabel=f"km/h, {unit}", ylabel=f"mph, {unit}")
    axes.set_aspect("equal", "datalim")
figure.savefig("speed_in_two_units.png")
