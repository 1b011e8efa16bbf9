"""PCA keeps what varies most, which here is the lighting. Fisher's method keeps what tells the people apart."""

import matplotlib.pyplot as plt
import numpy as np

from eigenfaces import Faces, FaceSpace, sample_faces

people = sample_faces(3, 60)
random = np.random.default_rng(0)
# Light each picture from a random side, at a random brightness.
sideways = 1 + random.uniform(-0.9, 0.9, (len(people), 1, 1)) * np.linspace(-1, 1, people.size[0])
lit = people.images * sideways * random.uniform(0.25, 1, (len(people), 1, 1))
train, test = Faces(lit, people.labels).split("first:30")

figure, panels = plt.subplots(1, 2, figsize=(9, 4.4), layout="constrained")
for axes, method, name in zip(panels, ["eigen", "fisher"], ["PCA", "Fisher"], strict=True):
    space = FaceSpace(method, 2).fit(train.images, train.labels)
    known, points = space.transform(train.images), space.transform(test.images)
    nearest = np.linalg.norm(points[:, None] - known, axis=2).argmin(axis=1)
    title = f"{name}: {np.mean(np.array(train.labels)[nearest] == test.labels):.0%} of new pictures correct"
    print(title)
    for person, marker in zip(test.people, "os^", strict=True):
        axes.scatter(*points[np.array(test.labels) == person].T, s=22, marker=marker, label=person)
    axes.set(title=title, xlabel="component 1", ylabel="component 2")
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
figure.savefig("pca_or_fisher.png")
