"""`--annotate` and `--paste` keep a picture's colours, its transparency and its bit depth."""

import io
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms

from eigenfaces import FaceModel
from eigenfaces.images.decode import open_picture
from eigenfaces.images.saving import encode_png

pytestmark = pytest.mark.filterwarnings("ignore:None of the pictures has any colour")

HOLE = np.s_[20:28, 10:30]


def xyz(*values):
    return b"XYZ \0\0\0\0" + struct.pack(">3i", *(round(65536 * value) for value in values))


def gamma(value):
    return b"curv\0\0\0\0" + struct.pack(">IH2x", 1, round(256 * value))


def profile(space, tags, kind=b"mntr", connection=b"XYZ "):
    """The smallest ICC profile with these `tags`."""
    white = xyz(0.9642, 1, 0.8249)
    tags, table, body = {b"wtpt": white, **tags}, b"", b""
    for tag, content in tags.items():
        table += tag + struct.pack(">2I", 132 + 12 * len(tags) + len(body), len(content))
        body += content
    header = struct.pack(">I4xI", 132 + len(table) + len(body), 0x02100000) + kind + space + connection + bytes(12)
    return (header + b"acsp" + bytes(28) + white[8:]).ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + body


def inks():
    """A table from CMYK to Lab for a press whose magenta prints blue."""
    corners = np.indices((2,) * 4).reshape(4, -1).T
    lab = [255, 128, 128] + corners @ [[-50, -20, -20], [-60, 20, -50], [-20, 0, 30], [-120, 0, 0]]
    matrix, ramp = struct.pack(">9i", *(65536 * np.eye(3, dtype=int).ravel())), bytes(range(256))
    return b"mft1\0\0\0\0\4\3\2\0" + matrix + 4 * ramp + lab.astype(np.uint8).tobytes() + 3 * ramp


P3 = {b"rXYZ": xyz(0.515, 0.241, -0.001), b"gXYZ": xyz(0.292, 0.692, 0.042), b"bXYZ": xyz(0.157, 0.067, 0.784)}
PROFILES = {
    "RGB": profile(b"RGB ", P3 | dict.fromkeys([b"rTRC", b"gTRC", b"bTRC"], gamma(2.2))),
    "L": profile(b"GRAY", {b"kTRC": gamma(1)}),
    "CMYK": profile(b"CMYK", {b"A2B0": inks()}, b"prtr", b"Lab "),
}


def as_seen(path):
    """The sRGB colours that a viewer shows. A profile that does not suit the pixels is an error."""
    with Image.open(path) as image:
        if not image.info.get("icc_profile"):
            return np.asarray(image.convert("RGB"))
        own, srgb = io.BytesIO(image.info["icc_profile"]), ImageCms.createProfile("sRGB")
        return np.asarray(ImageCms.profileToProfile(image, own, srgb, outputMode="RGB"))


@pytest.fixture
def face(workspace):
    """An (h, w, 3) face with reddish skin, and mask.png, which is white in the `HOLE`."""
    mask = np.zeros((48, 40), np.uint8)
    mask[HOLE] = 255
    Image.fromarray(mask).save("mask.png")
    with Image.open("faces/synthetic-01/1.png") as grey:
        return (np.asarray(grey)[..., None] * [1, 0.7, 0.5]).astype(np.uint8)


@pytest.mark.parametrize("mode", PROFILES)
@pytest.mark.parametrize("command", ["identify --annotate out", "reconstruct --paste --mask mask.png -o out"])
def test_the_colours_that_a_viewer_shows(face, cli, mode, command):
    Image.fromarray(face).convert(mode).save("a.jpg", quality=100, icc_profile=PROFILES[mode])
    name, *options = command.split()
    cli(name, "model.npz", "a.jpg", *options)
    [result] = Path("out").glob("a.*")
    forehead = np.s_[8:16, 10:30]
    seen, wanted = (as_seen(path)[forehead].mean(axis=(0, 1)) for path in (result, "a.jpg"))
    assert_allclose(seen, wanted, atol=3)
    with Image.open("a.jpg") as plain:  # Without its profile, the picture would look different.
        assert np.abs(np.asarray(plain.convert("RGB"))[forehead].mean(axis=(0, 1)) - wanted).max() > 6


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize(("dtype", "white"), [(np.uint8, 255), (np.uint16, 65535), (np.uint16, 4095)])
def test_nothing_outside_a_mask_changes(face, cli, channels, dtype, white):
    fine_detail = np.random.default_rng(0).random((48, 40, 4))
    alpha = np.where(np.arange(40) < 5, 100, 254) * np.ones((48, 1))
    before = ((np.dstack([face, alpha]) + fine_detail) * white / 256).astype(dtype)[..., :channels]
    damaged = before.copy()
    damaged[HOLE] = 0
    cv2.imwrite("a.png", damaged)
    cli("reconstruct", "model.npz", "a.png", "--paste", "--mask", "mask.png", "-o", "out")
    after = np.atleast_3d(cv2.imread("out/a.png", cv2.IMREAD_UNCHANGED))
    assert after.dtype == dtype
    assert_allclose(after[HOLE][..., :3].mean(), before[HOLE][..., :3].mean(), rtol=0.25)
    assert (after[HOLE][..., 3:] >= white).all()
    after[HOLE] = 0
    assert_array_equal(after, damaged)


def test_16_bits_of_grey_with_transparency_and_a_profile():
    pixels = np.random.default_rng(0).integers(2**16, size=(5, 4, 2), dtype=np.uint16)
    content = encode_png(pixels, PROFILES["L"])
    assert_array_equal(cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)[..., 2:], pixels)
    with open_picture(content) as picture:
        whole = picture.whole()
    assert_array_equal(whole.pixels, pixels)
    assert whole.profile == PROFILES["L"]


def test_a_turned_picture_with_transparency_comes_out_upright():
    pixels = np.random.default_rng(0).integers(256, size=(5, 4, 4), dtype=np.uint8)
    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", exif=exif)
    with open_picture(file.getvalue()) as picture:
        assert_array_equal(picture.whole().pixels, np.rot90(pixels, -1))


@pytest.mark.parametrize("mask", [None, "mask.png"])
def test_a_colour_model_of_grey_pictures_keeps_the_photographs_hues(face, mask):
    grey, colour = (FaceModel.train("faces", colour=colour) for colour in (False, True))
    [expected], [pasted] = (model.reconstruct(face, 10, paste=True, mask=mask) for model in (grey, colour))
    assert np.abs(pasted / 1.0 - expected).mean() < 1
    assert (pasted[HOLE][..., 0] / 1.0 - pasted[HOLE][..., 2]).mean() > 30
