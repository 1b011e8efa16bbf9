"""`evaluate` on ORL and Yale B, beside the same experiments in scikit-learn and OpenCV."""

from collections.abc import Iterator

import cv2
import numpy as np
from benchmarking import data_folder, print_table, race
from sklearn.decomposition import PCA, KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.model_selection import LeaveOneOut, StratifiedShuffleSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from eigenfaces import Faces, evaluate, load_faces

TIMED_FOLDS = 40  # scikit-learn's 400 folds cost the same each, so a tenth of them are run.


def scikit_learn(faces: Faces, subspace: object, folds: object) -> None:
    pipeline = make_pipeline(subspace, KNeighborsClassifier(1))
    cross_val_score(pipeline, faces.vectors.astype(np.float32), faces.labels, cv=folds)


def opencv_lbph(train: Faces, test: Faces) -> None:
    recogniser = cv2.face.LBPHFaceRecognizer_create()
    recogniser.train(list(train.images), np.unique(train.labels, return_inverse=True)[1])
    for face in test.images:
        recogniser.predict(face)


def rows() -> Iterator[list[str]]:
    orl = load_faces(data_folder() / "orl")
    train, test = (load_faces(data_folder() / f"yaleb-{side}.csv") for side in ("train", "test"))
    one_out, halves = list(LeaveOneOut().split(orl.labels))[:TIMED_FOLDS], StratifiedShuffleSplit(20, test_size=0.5)
    five = StratifiedShuffleSplit(5, test_size=0.5)
    twenty = {"split": "random:5", "repeats": 20, "k": 100}
    races = [
        (
            "`orl`, leave-one-out, `eigen -k 10,40,100`",
            lambda: evaluate(orl, "loo", method="eigen", k=[10, 40, 100]),
            "scikit-learn's exact PCA, one k",
            lambda: scikit_learn(orl, PCA(100, svd_solver="full"), one_out),
            len(orl) / TIMED_FOLDS,
        ),
        (
            "`orl`, 20 × `random:5`, `eigen -k 100`",
            lambda: evaluate(orl, method="eigen", **twenty),
            "`cross_val_score`, default PCA",
            lambda: scikit_learn(orl, PCA(100), halves),
            1,
        ),
        (
            "the same with `kernel`",
            lambda: evaluate(orl, method="kernel", **twenty),
            "`cross_val_score`, `KernelPCA`",
            lambda: scikit_learn(orl, KernelPCA(100, kernel="rbf", gamma=3e-8), halves),
            1,
        ),
        (
            "`orl`, 5 × `random:5`, `fisher --ridge 0 --pca-components 40,60,100`",
            lambda: evaluate(orl, "random:5", repeats=5, method="fisher", ridge=0, pca_components=[40, 60, 100]),
            "`cross_val_score`, default PCA and LDA",
            lambda: [scikit_learn(orl, make_pipeline(PCA(n), LDA()), five) for n in (40, 60, 100)],
            1,
        ),
        (
            "`yaleb` split, `lbph`",
            lambda: evaluate(train, probe=test, method="lbph"),
            "OpenCV",
            lambda: opencv_lbph(train, test),
            1,
        ),
    ]
    for task, ours, peer, theirs, scale in races:
        mine, other = race([ours, theirs])
        yield [task, f"{mine:.2f} s", peer, f"{other * scale:.1f} s", f"{other * scale / mine:.1f}×"]
    yield ["`orl`, leave-one-out, `gabor`", f"{race([lambda: evaluate(orl, 'loo')], 1)[0]:.1f} s", "", "", ""]


if __name__ == "__main__":
    print_table(["experiment", "`evaluate`", "peer", "its time", "faster"], rows())
