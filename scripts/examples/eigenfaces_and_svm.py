"""scikit-learn's example "Faces recognition using eigenfaces and SVMs", beside the nearest neighbour.

Give the folder that `eigenfaces fetch lfw` writes. Without one, synthetic people are used.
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
svm = SVC(C=1000, gamma=0.005, class_weight="balanced")  # within the ranges that the original searches
results = evaluate(faces, "random:75%", method=whitened, classifier=["nearest", svm])
for name, result in zip(["nearest neighbour", "SVM"], results, strict=True):
    print(f"{name}: {result.correct} of {result.tested} right, {result.accuracy:.1%}")
print(f"p = {compare(results)[0].p_value:.3f}, with the {len(faces.people)} people as the units")
figure = figures.confusion(results[1:])
figure.axes[0].set_title("Whom the SVM took each person for")
figures.save(figure, "eigenfaces_and_svm.png")
