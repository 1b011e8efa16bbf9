"""Repeat scikit-learn's example "Faces recognition using eigenfaces and SVMs", and compare the nearest neighbour.

Give the folder that `eigenfaces fetch lfw` writes. Without one, the built-in sample is used.
"""

import sys
from collections import Counter

import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from eigenfaces import compare, evaluate, figures, load_faces, sample_faces

faces = load_faces(sys.argv[1]) if len(sys.argv) > 1 else sample_faces(7, 70, size=(40, 48))
pictures = Counter(faces.labels)
faces = faces[np.array([pictures[label] >= 70 for label in faces.labels])]
print(faces.summary())

whitened = make_pipeline(StandardScaler(), PCA(150, whiten=True, random_state=0))
svm = SVC(C=1000, gamma=0.005, class_weight="balanced")  # These lie in the ranges that the original searches.
results = evaluate(faces, "random:75%", method=whitened, classifier=["nearest", svm])
for name, result in zip(["nearest neighbour", "SVM"], results, strict=True):
    print(f"{name}: {result.correct} of {result.tested} correct, {result.accuracy:.1%}")
print(f"Paired test over the {len(faces.people)} people: p = {compare(results)[0].p_value:.3f}")
figure = figures.confusion(results[1:])
figure.axes[0].set_title("Confusion matrix of the SVM")
figures.save(figure, "eigenfaces_and_svm.png")
