"""Reconstruction, filling in and denoising on ORL, beside scikit-image; then plain eigenfaces beside shape."""

import time
from collections.abc import Iterator

import numpy as np
from benchmarking import data_folder, print_table
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage import metrics, restoration

from eigenfaces import FaceModel, load_faces

EYES = np.s_[..., 40:62, 10:82]
NOISE, PHOTO_NOISE = 40, 25
RESULT_PARTS = ("face", "restored", "truth")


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


def denoising_rows() -> Iterator[list[str]]:
    """Noise is added to whole photographs of five people. The model is trained on the other twenty."""
    people = sorted((data_folder() / "gt").glob("s*"))
    known = [path for person in people[:20] for path in sorted(person.glob("*.jpg"))[:7]]
    clean = [np.asarray(Image.open(path).convert("L")) for each in people[20:] for path in sorted(each.iterdir())[:3]]
    random = np.random.default_rng(0)
    noisy = [np.rint(random.normal(each, PHOTO_NOISE)).clip(0, 255).astype(np.uint8) for each in clean]
    for size in ("20x24", "40x48", "80x96", "160x192", "320x384"):
        model = FaceModel.train(known, method="eigen", size=size)
        results = [each for each in model.reconstruct_each(noisy, denoise=True, original=clean) if each.status == "ok"]
        faces, denoised, truth = (np.array([getattr(each, name) for each in results]) for name in RESULT_PARTS)
        blurs = (gaussian_filter(faces / 1.0, width, axes=(1, 2)) for width in np.geomspace(0.2, 6, 30))
        best_blur = min(blurs, key=lambda blurred: np.mean((blurred - truth) ** 2))
        yield [size, *(scores(truth, each)[0] for each in (denoised, best_blur, faces))]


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
            both = (", ".join(scores(plain.crop(test), faces)) for faces in (plain.reconstruct(test, k), drawn))
            yield [
                name if k == 50 else "",
                str(k),
                *both,
                f"{training:.1f} s" if k == 50 else "",
                f"{1000 * each:.0f} ms",
            ]


if __name__ == "__main__":
    print_table(["task", "method", "PSNR", "SSIM"], rows())
    print_table(["size", "`--denoise`", "best Gaussian blur", "nothing done"], denoising_rows())
    print_table(["trained and tested on", "k", "plain", "shape and texture", "training", "a face"], shape_rows())
