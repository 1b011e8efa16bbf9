"""The PCA core beside scikit-learn and OpenCV.

python benchmark_pca.py          # 150 components of Yale B and LFW, in float32
python benchmark_pca.py --slow   # with OpenCV on the two large sets as well
python benchmark_pca.py grid     # wide, square and tall shapes, with few components and with all
python benchmark_pca.py eigenpairs   # our block Lanczos iteration beside SciPy's solvers
"""

import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import cv2
import numpy as np
import psutil
from benchmarking import MIB, data_folder, print_table, race
from scipy.linalg import eigh
from scipy.sparse.linalg import eigsh, lobpcg
from sklearn import decomposition

from eigenfaces import PCA, load_faces
from eigenfaces.pca.lanczos import quick_eigenpairs

COMPONENTS = 150
SHAPES = [(100, 100), (100, 10_000), (1000, 100), (1000, 1000), (1000, 10_000), (3000, 3000)]
SHAPES += [(5000, 500), (5000, 10_000), (20_000, 100), (20_000, 1000), (20_000, 4000)]


def ours(X: np.ndarray, count: int | None = COMPONENTS) -> np.ndarray:
    return PCA(count).fit(X).explained_variance_


def scikit_learn(X: np.ndarray, count: int | None = COMPONENTS, solver: str = "auto") -> np.ndarray:
    return decomposition.PCA(count, svd_solver=solver, random_state=0).fit(X).explained_variance_


def opencv(X: np.ndarray) -> np.ndarray:
    return cv2.PCACompute2(X, None, maxComponents=COMPONENTS)[2].ravel() * len(X) / (len(X) - 1)


def products(X: np.ndarray) -> None:
    """What no exact method avoids: the smaller square matrix and, for the Gram route, the way back."""
    if len(X) < X.shape[1]:
        (X @ X.T)[:COMPONENTS] @ X
    else:
        X.T @ X


def with_peak(fit: Callable[[], np.ndarray]) -> tuple[np.ndarray, float]:
    """The result, and by how many MiB the resident memory rose, sampled every 5 ms."""
    process, finished = psutil.Process(), threading.Event()
    readings = [process.memory_info().rss]

    def sample() -> None:
        while not finished.wait(0.005):
            readings.append(process.memory_info().rss)

    threading.Thread(target=sample).start()
    try:
        return fit(), (max(readings) - readings[0]) / MIB
    finally:
        finished.set()


def true_eigenvalues(X: np.ndarray) -> np.ndarray:
    return np.linalg.svd(X - X.mean(axis=0, dtype=np.float64), compute_uv=False)[:COMPONENTS] ** 2 / (len(X) - 1)


def real_sets() -> Iterator[list[str]]:
    data = data_folder()
    sources = {"Yale B": [data / "yaleb-train.csv", data / "yaleb-test.csv"], "LFW": data / "lfw", "ORL": data / "orl"}
    for name, source in sources.items():
        X = load_faces(source).vectors.astype(np.float32)
        title, truth = f"{name}, {len(X):,} × {X.shape[1]:,}", true_eigenvalues(X)
        quick = {"eigenfaces": ours, "its matrix products alone": products, "scikit-learn default": scikit_learn}
        seconds = dict(zip(quick, race([partial(fit, X) for fit in quick.values()], 5), strict=True))
        slow = {"scikit-learn exact": partial(scikit_learn, solver="full")}
        if name == "ORL" or "--slow" in sys.argv:
            slow["OpenCV"] = opencv
        for peer, fit in (quick | slow).items():
            results: list[tuple[np.ndarray, float]] = []
            [once] = race([lambda: results.append(with_peak(partial(fit, X)))], 1)  # noqa: B023 - called at once
            (values, peak), taken = results[0], seconds.get(peer, once)
            error = "" if values is None else f"{np.abs(values / truth - 1).max():.1e}"
            yield [title, peer, f"{taken:.2f} s", f"{taken / seconds['eigenfaces']:.2f}", f"{peak:.0f} MiB", error]
            title = ""


def grid() -> Iterator[list[str]]:
    random = np.random.default_rng(0)
    for m, n in SHAPES:
        noise = random.standard_normal((m, n), np.float32)
        rank = min(m, n, 500)  # Eigenvalues that fall as 1/i^1.4, much as those of face pictures do.
        falling = (noise[:, :rank] / np.arange(1, rank + 1, dtype=np.float32) ** 0.7) @ random.standard_normal(
            (rank, n), np.float32
        )
        sets = [falling + 0.1 * random.standard_normal((m, n), np.float32) + 3, noise]
        ratios = []
        for count, X in product((10, None), sets):
            if count is None and X is noise:
                continue
            repeats = 1 if count is None and min(m, n) >= 3000 else 7
            mine, theirs = race([partial(ours, X, count), partial(scikit_learn, X, count)], repeats)
            ratios.append(f"{theirs / mine:.1f}")
        yield [f"{m:,} × {n:,}", *ratios]


def eigenpairs() -> Iterator[list[str]]:
    """Our block Lanczos beside SciPy's solvers, on the covariance matrix of LFW and at the same tolerance."""
    X = load_faces(data_folder() / "lfw").vectors.astype(np.float32)
    matrix = np.cov(X, rowvar=False, dtype=np.float32)
    size, start = len(matrix), np.random.default_rng(0).standard_normal((len(matrix), COMPONENTS), np.float32)
    for count in (10, COMPONENTS):
        weakest = quick_eigenpairs(matrix, count)[0][-1]
        solvers = [
            partial(quick_eigenpairs, matrix, count),
            partial(eigsh, matrix, count, tol=1e-4),
            partial(lobpcg, matrix, start[:, :count], tol=1e-4 * weakest, maxiter=200),
            partial(eigh, matrix, subset_by_index=(size - count, size - 1)),
        ]
        with warnings.catch_warnings(action="ignore"):  # lobpcg may stop short of the tolerance.
            mine, *others = race(solvers)
        yield [str(count), f"{mine:.2f} s", *(f"{other / mine:.1f}×" for other in others)]


if __name__ == "__main__":
    if "eigenpairs" in sys.argv:
        print_table(["eigenpairs", "block Lanczos", "`eigsh`", "`lobpcg`", "`eigh`"], eigenpairs())
    elif "grid" in sys.argv:
        print("scikit-learn's default time divided by ours; above 1, eigenfaces is faster.\n")
        print_table(["samples × features", "10 components", "10 of pure noise", "all components"], grid())
    else:
        print_table(["data", "method", "time", "× our time", "extra memory", "eigenvalue error"], real_sets())
