"""Save small models of synthetic people, with what they answer, for tests/model/test_stored.py.

Run it with a release on the path, once for each format that is released:

    git worktree add ../released 070149c
    PYTHONPATH=../released python scripts/record_models.py tests/model/format-1
"""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from eigenfaces import FaceModel, Faces, sample_faces


def as_photographs(faces: Faces) -> np.ndarray:
    """Each face somewhere on a larger plain canvas."""
    random, photographs = np.random.default_rng(0), []
    for face in faces.images:
        canvas = Image.new("L", (320, 240), int(np.median(face[0])))
        canvas.paste(Image.fromarray(face), (int(random.integers(40, 160)), int(random.integers(20, 70))))
        photographs.append(np.asarray(canvas))
    return np.array(photographs)


def training_photographs() -> Faces:
    train = sample_faces(4, 4, size=(120, 144)).split("first:3")[0]
    return Faces(as_photographs(train[:9]), train.labels[:9], train.paths[:9])


def record(path: Path, model: FaceModel, probes: np.ndarray) -> None:
    model.save(path.with_suffix(".model"))
    model = FaceModel.load(path.with_suffix(".model"))
    fields = ("status", "nearest", "nearest_path", "distance", "box", "threshold", "stranger_rate")
    facts = {
        "info": model.info(),
        "labels": model.faces.labels,
        "paths": model.faces.paths,
        "answers": [{name: getattr(answer, name) for name in fields} for answer in model.identify(probes, top=2)],
    }
    with path.with_suffix(".recorded").open("wb") as file:
        np.savez_compressed(
            file,
            facts=json.dumps(facts),
            crops=model.faces.images,
            probes=probes,
            probe_crops=model.crop(probes),
            gallery=getattr(getattr(model, "gallery", None), "coordinates", np.zeros(0)),
            coordinates=model.project(probes).coordinates,
            reconstructions=model.reconstruct(probes[:2], k=5),
        )


def record_formats_1_and_2(folder: Path) -> None:
    train, test = sample_faces(27, 6, size=(32, 40)).split("first:5")
    record(folder / "gabor", FaceModel.train(train[:105], k=48), test.images)
    record(folder / "fisher", FaceModel.train(train[:105], method="fisher", lighting="tan-triggs"), test.images)
    options = {"method": "eigen", "k": 30, "metric": "mahalanobis-cosine", "lighting": "equalize", "drop_first": 1}
    record(folder / "eigen", FaceModel.train(train[:105], **options), test.images)
    with_nobody = Faces(train.images[:12], [*train.labels[:10], None, None], train.paths[:12])
    record(folder / "small", FaceModel.train(with_nobody, k=10).enroll(train[15:17], "Zoë"), test.images[:8])
    test_photographs = as_photographs(sample_faces(4, 4, size=(120, 144)).split("first:3")[1])
    record(folder / "photographs", FaceModel.train(training_photographs(), k=6, detect="always"), test_photographs)
    if FaceModel.load(folder / "small.model").info()["format_version"] > 1:
        # Smaller faces and galleries keep the files small. These methods and options came with format 2.
        train, test = sample_faces(9, 4, size=(24, 28)).split("first:3")
        for method in ("2dpca", "kernel", "lbph"):
            record(folder / method, FaceModel.train(train[: 9 if method == "lbph" else 24], method=method), test.images)
        record(folder / "plain", FaceModel.train(train[:24], method="eigen", k=10), test.images)
        record(folder / "crc", FaceModel.train(train[:24], method="eigen", classifier="crc"), test.images)
        others = sample_faces(12, 3, size=(24, 28), seed=5)
        model = FaceModel.train(train[:24], k=12, background=others).remove("synthetic-08")
        record(folder / "background", model, test.images)


def in_colour(pictures: np.ndarray) -> np.ndarray:
    return (pictures[..., None] * [1, 0.8, 0.65]).astype(np.uint8)


def record_format_3_or_later(folder: Path) -> None:
    """It needs YuNet and SFace in the cache."""
    train, test = sample_faces(9, 4, size=(24, 28)).split("first:3")
    record(folder / "gabor", FaceModel.train(train[:24], k=12), test.images)
    record(folder / "fisher", FaceModel.train(train[:24], method="fisher", ridge=0, pca_components=12), test.images)
    record(folder / "lrc", FaceModel.train(train[:24], method="eigen", classifier="lrc", size=(12, 20)), test.images)
    record(folder / "lbph", FaceModel.train(train[:6], method="lbph"), test.images)
    colours = Faces(in_colour(train.images[:12]), train.labels[:12], train.paths[:12])
    record(folder / "shape", FaceModel.train(colours, method="eigen", shape=True, colour=True), test.images)
    others = sample_faces(12, 3, size=(24, 28), seed=5)
    record(folder / "background", FaceModel.train(train[:24], k=12, background=others), test.images)
    photographs = training_photographs()
    model = FaceModel.train(in_colour(photographs.images), labels=photographs.labels, detect="always", size=(40, 48))
    probes = in_colour(as_photographs(sample_faces(4, 4, size=(120, 144)).split("first:3")[1]))
    record(folder / "sface", model, probes)


if __name__ == "__main__":
    version = FaceModel.train(sample_faces(2, 2)).info()["format_version"]
    (record_formats_1_and_2 if version < 3 else record_format_3_or_later)(Path(sys.argv[1]))
