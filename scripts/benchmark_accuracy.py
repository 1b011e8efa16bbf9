"""Rank-1 accuracy and stranger rates with default settings, beside OpenCV's three recognisers.

python benchmark_accuracy.py              # everything; OpenCV takes most of the time
python benchmark_accuracy.py --no-opencv
"""

import sys
from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np
from benchmarking import data_folder, print_table

from eigenfaces import Faces, evaluate, load_faces

OPENCV = (
    {}
    if "--no-opencv" in sys.argv
    else {
        "OpenCV Eigen": cv2.face.EigenFaceRecognizer_create,
        "OpenCV Fisher": cv2.face.FisherFaceRecognizer_create,
        "OpenCV LBPH": cv2.face.LBPHFaceRecognizer_create,
    }
)
METHODS = ["gabor", "fisher", "eigen"]
# The set, the people known, the pictures of each (None for all), and the number of random draws.
STRANGER_CASES = [("orl", 30, None, 100), *(("orl", known, None, 40) for known in (10, 5, 3, 2, 1))]
STRANGER_CASES += [("orl", 30, 1, 40), ("orl", 10, 1, 40), ("yaleb", 28, None, 100), ("lfw62", 46, None, 10)]
STRANGER_CASES += [("gt", 18, None, 40), ("gt", 3, None, 40)]
OPENCV_DRAWS = 10
OPENCV_QUERIES = 200


@cache
def split(name: str) -> tuple[Faces, Faces]:
    return load_faces(data_folder() / f"{name}-train.csv"), load_faces(data_folder() / f"{name}-test.csv")


def opencv_answers(peer: str, train: Faces, test: Faces) -> tuple[np.ndarray, np.ndarray]:
    """Whether each nearest person is right, and their distance."""
    names, numbers = np.unique(train.labels, return_inverse=True)
    recogniser = OPENCV[peer]()
    recogniser.train(list(train.images), numbers)
    nearest, distances = np.array([recogniser.predict(image) for image in test.images]).T
    return names[nearest.astype(int)] == np.array(test.labels), distances


def rank_one() -> Iterator[list[str]]:
    for name in ("orl", "yaleb", "lfw62"):
        train, test = split(name)
        ours = [result.accuracy for result in evaluate(train, probe=test, method=METHODS)]
        theirs = [opencv_answers(peer, train, test)[0].mean() for peer in OPENCV]
        yield [f"`{name}`", *(f"{accuracy:.1%}" for accuracy in ours + theirs)]
    results = evaluate(data_folder() / "lfw", pairs=data_folder() / "lfw/pairs.txt", method=METHODS)
    yield [
        "LFW pairs",
        *(f"{result.accuracy:.1%} ± {result.standard_error:.1%}" for result in results),
        *[""] * len(OPENCV),
    ]


def opencv_at_best(peer: str, train: Faces, test: Faces, known: int) -> str:
    """OpenCV sets no threshold, so it is given the one that names 1% of the test's own strangers."""
    if peer == "OpenCV Fisher" and (known == 1 or len(train) == len(train.people)):
        return ""
    random, draws = np.random.default_rng(0), []
    for _ in range(OPENCV_DRAWS):
        chosen = random.choice(train.people, known, replace=False)
        queries = test[random.permutation(len(test))[:OPENCV_QUERIES]]
        draws.append(
            (*opencv_answers(peer, train[np.isin(train.labels, chosen)], queries), np.isin(queries.labels, chosen))
        )
    right, distances, is_known = (np.concatenate(column) for column in zip(*draws, strict=True))
    return f"{(right & (distances < np.quantile(distances[~is_known], 0.01)))[is_known].mean():.0%}"


def strangers() -> Iterator[list[str]]:
    for name, known, pictures, draws in STRANGER_CASES:
        train, test = split(name)
        if pictures:
            train, _ = train.split(f"first:{pictures}")
        [result] = evaluate(train, probe=test, method="gabor", known=known, repeats=draws)
        yield [
            f"{known} of `{name}`{', one picture each' if pictures else ''}",
            str(draws),
            f"{result.strangers_named:.1%}",
            f"{result.known_named:.1%}",
            *(opencv_at_best(peer, train, test, known) for peer in OPENCV),
        ]


if __name__ == "__main__":
    print_table(["rank-1", *METHODS, *OPENCV], rank_one())
    print_table(["known people", "draws", "strangers named", "known rightly named", *OPENCV], strangers())
