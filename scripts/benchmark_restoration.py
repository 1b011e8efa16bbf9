"""Reconstruction, filling in and denoising on ORL, beside scikit-image; then plain eigenfaces beside shape."""

import time
from collections.abc import Iterator

import numpy as np
from benchmarking import data_folder, print_table
from skimage import metrics, restoration

from eigenfaces import FaceModel, load_faces

EYES = np.s_[..., 40:62, 10:82]
NOISE = 40


def scores(truth: np.ndarray, results: np.ndarray | list[np.ndarray], region: object = ...) -> list[str]:
    """Mean PSNR and SSIM of the results as they would be saved."""
    saved = np.rint(results).clip(0, 255).astype(np.uint8)
    pairs = list(zip(truth[region], saved[region], strict=True))
    psnr = np.mean([metrics.peak_signal_noise_ratio(*pair) for pair in pairs])
    return [f"{psnr:.2f} dB", f"{np.mean([metrics.structural_similarity(*pair) for pair in pairs]):.3f}"]


def rows() -> Iterator[list[str]]:
    train, test = load_faces(data_folder() / "orl").split("first:8")
    model, truth = FaceModel.train(train), test.images
    yield ["`-k 100`", "eigenfaces", *scores(truth, model.reconstruct(truth, k=100))]

    mask = np.zeros(truth.shape[1:], bool)
    mask[EYES] = True
    hidden = np.where(mask, 0, truth)
    yield ["eyes hidden, inside the hole", "eigenfaces", *scores(truth, model.reconstruct(hidden, mask=mask), EYES)]
    smooth = [255 * restoration.inpaint_biharmonic(face, mask) for face in hidden]
    yield ["", "scikit-image biharmonic", *scores(truth, smooth, EYES)]

    noisy = np.rint(np.random.default_rng(0).normal(truth, NOISE)).clip(0, 255).astype(np.uint8)
    yield [f"noise, σ {NOISE}", "eigenfaces, σ estimated", *scores(truth, model.reconstruct(noisy, denoise=True))]
    averaged = [restoration.denoise_nl_means(face / 1.0, 5, 6, 0.6 * NOISE, sigma=NOISE) for face in noisy]
    yield ["", "scikit-image non-local means, σ given", *scores(truth, averaged)]
    yield ["", "nothing done", *scores(truth, noisy)]


def shape_rows() -> Iterator[list[str]]:
    orl = load_faces(data_folder() / "orl")
    is_known = np.array([int(label[1:]) <= 34 for label in orl.labels])
    sets = {"ORL, people 1–34 and 35–40": (orl[is_known], orl[~is_known])}
    for name in ("gt", "lfw62"):
        sets[f"`{name}`, its two halves"] = [
            load_faces(data_folder() / f"{name}-{half}.csv") for half in ("train", "test")
        ]
    for name, (train, test) in sets.items():
        start = time.process_time()
        shaped = FaceModel.train(train, method="gabor", shape=True)
        training, plain = time.process_time() - start, FaceModel.train(train, method="gabor")
        for k in (50, 150):
            start = time.process_time()
            drawn = shaped.reconstruct(test, k)
            each = (time.process_time() - start) / len(test)
            both = (", ".join(scores(test.images, faces)) for faces in (plain.reconstruct(test, k), drawn))
            yield [
                name if k == 50 else "",
                str(k),
                *both,
                f"{training:.1f} s" if k == 50 else "",
                f"{1000 * each:.0f} ms",
            ]


if __name__ == "__main__":
    print_table(["task", "method", "PSNR", "SSIM"], rows())
    print_table(["trained and tested on", "k", "plain", "shape and texture", "training", "a face"], shape_rows())
