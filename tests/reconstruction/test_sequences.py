"""`reconstruct -o FILE`: all the reconstructions in one animation or picture."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageSequence

from eigenfaces import FaceModel, Faces, save_reconstruction
from eigenfaces.images.saving import as_image, captioned, save_animation, viewable

ONE, TWO = "faces/synthetic-01/1.png", "faces/synthetic-02/1.png"


def frames(path, mode="L"):
    with Image.open(path) as animation:
        return np.array([frame.convert(mode) for frame in ImageSequence.Iterator(animation)])


def drawn(picture, k):
    return np.asarray(as_image(FaceModel.load("model.npz").reconstruct(picture, k)[0]))


def test_a_gif_has_a_frame_for_each_k(workspace, cli):
    rows = cli("reconstruct", "model.npz", ONE, "-k", "1-15:5", "-o", "build.gif", "--format", "json").data
    assert [(row["output"], row["components"]) for row in rows] == [("build.gif", k) for k in (1, 6, 11)]
    assert np.array_equal(frames("build.gif"), [drawn(ONE, k) for k in (1, 6, 11)])
    save_reconstruction(FaceModel.load("model.npz"), ONE, "same.gif", range(1, 16, 5))
    assert Path("same.gif").read_bytes() == Path("build.gif").read_bytes()


@pytest.mark.parametrize(("words", "last"), [([], 15), (["-k", 6], 6)])
def test_with_one_k_or_none_it_rises_from_the_mean(workspace, cli, words, last):
    cli("reconstruct", "model.npz", ONE, *words, "-o", "BUILD.GIF")
    shown = frames("BUILD.GIF")
    assert len(shown) > 5 and np.array_equal(shown[[0, -1]], [drawn(ONE, 0), drawn(ONE, last)])


def test_pictures_stand_side_by_side_and_a_bad_one_is_left_out(workspace, cli):
    Path("bad.png").write_bytes(b"no picture")
    assert (
        "bad.png" in cli("reconstruct", "model.npz", ONE, "bad.png", TWO, "-k", "2,9", "-o", "a.gif", status=1).stderr
    )
    assert np.array_equal(frames("a.gif"), [np.hstack([drawn(ONE, k), drawn(TWO, k)]) for k in (2, 9)])
    cli("reconstruct", "model.npz", "bad.png", "-o", "none.gif", status=1)
    assert not Path("none.gif").exists()


def test_a_still_has_a_row_for_each_picture(workspace, cli):
    cli("reconstruct", "model.npz", ONE, TWO, "-k", "2,9,4", "-o", "rows.png")
    assert np.array_equal(frames("rows.png")[0], np.block([[drawn(each, k) for k in (2, 9, 4)] for each in (ONE, TWO)]))
    cli("reconstruct", "model.npz", ONE, "-k", 9, "-o", "one.jpg")
    assert np.abs(frames("one.jpg")[0] - drawn(ONE, 9).astype(int)).mean() < 3
    cli("reconstruct", "model.npz", ONE, "--denoise", "-o", "clean.gif")
    assert frames("clean.gif").shape == (1, 48, 40)


def test_what_does_not_fit_or_is_no_picture_is_refused(workspace, cli):
    assert "room for 12 pictures" in cli("reconstruct", "model.npz", "faces", "-o", "a.gif", status=2).stderr
    cli("reconstruct", "model.npz", ONE, "-k", "1,2", "-o", "a.mp4", status=2)
    cli("reconstruct", "model.npz", ONE, "-o", ONE, "--force", status=1)
    assert not list(Path().glob("a.*"))


def test_a_pasted_photograph_fits_the_screen_unless_it_is_saved_alone(workspace, cli):
    with Image.open(ONE) as face:
        face.resize((1000, 1200)).convert("RGBA").save("large.png")
    words = "reconstruct", "model.npz", "large.png", "--paste", "--detect", "never"
    cli(*words, "-k", "0,15", "-o", "a.gif")
    assert frames("a.gif").shape == (2, 1080, 900)
    cli(*words, "-o", "a.png")
    cli(*words, "-o", "folder")
    assert Path("a.png").read_bytes() == Path("folder/large.png").read_bytes()


def test_each_frame_says_its_k_in_a_corner(sample, sample_model, tmp_path):
    save_reconstruction(sample_model, sample.images[:1], tmp_path / "a.gif", [3, 20])
    for frame, k in zip(frames(tmp_path / "a.gif"), (3, 20), strict=True):
        face = np.asarray(as_image(sample_model.reconstruct(sample.images[:1], k)[0]))
        assert np.array_equal(frame, captioned(face, f"k = {k}"))
        assert not np.array_equal(frame, captioned(face, "k = 1"))
        rows, columns = (frame != face).nonzero()
        assert rows.max() < 12 and columns.max() < 32


def test_colours_are_kept_and_do_not_flicker(sample, tmp_path):
    pictures = (sample.images[:12, ..., None] * [1, 0.8, 0.6]).astype(np.uint8)
    model = FaceModel.train(Faces(pictures, sample.labels[:12]), method="eigen", colour=True)
    save_reconstruction(model, pictures[:1], tmp_path / "a.gif", [0, 11])
    assert np.abs(frames(tmp_path / "a.gif", "RGB")[-1] - pictures[0].astype(int))[12:].mean() < 2
    noisy = np.random.default_rng(0).integers(0, 256, (2, 40, 40, 3), np.uint8)
    noisy[1, :20] = noisy[0, :20]
    save_animation(noisy, tmp_path / "b.gif")
    assert np.array_equal(*frames(tmp_path / "b.gif", "RGB")[:, :20])


def test_deep_and_transparent_pictures_become_ordinary_ones():
    deep = np.array([[[65535, 32896, 0, 65535], [0, 0, 0, 0]]], np.uint16)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert viewable(deep, profile).tolist() == [[[255, 128, 0], [255, 255, 255]]]
