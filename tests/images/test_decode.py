import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps
from PIL.PngImagePlugin import PngInfo

from eigenfaces import EigenfacesWarning, load_faces
from eigenfaces.errors import PictureError
from eigenfaces.images.decode import open_picture


def read(picture):
    with open_picture(picture) as opened:
        assert opened.size == opened.grey().size
        return np.asarray(opened.grey())


def mean_error(picture, face):
    return np.abs(read(picture).astype(int) - face).mean()


@pytest.fixture
def face(sample):
    return sample.images[0]


@pytest.mark.parametrize("name", ["a.PNG", "subject01.happy", "plain", "wrong.jpg"])
@pytest.mark.parametrize("kind", ["PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "JPEG", "AVIF"])
def test_formats_are_read_by_content(tmp_path, face, name, kind):
    Image.fromarray(face).save(
        tmp_path / name,
        kind,
        **{"WEBP": {"lossless": True}, "JPEG": {"quality": 99}, "AVIF": {"quality": 100}}.get(kind, {}),
    )
    assert mean_error(tmp_path / name, face) <= (0.6 if kind in ("JPEG", "AVIF") else 0)


@pytest.mark.parametrize(
    ("mode", "suffix"), [("RGB", "ppm"), ("P", "png"), ("CMYK", "tif"), ("CMYK", "jpg"), ("RGBA", "png"), ("LA", "png")]
)
def test_colour_modes(tmp_path, face, mode, suffix):
    Image.fromarray(face).convert(mode).save(tmp_path / f"a.{suffix}", **({"quality": 99} if suffix == "jpg" else {}))
    assert mean_error(tmp_path / f"a.{suffix}", face) < 1


def test_colour_becomes_grey_as_in_opencv():
    colours = np.random.default_rng(0).integers(0, 256, (9, 9, 3), np.uint8)
    for picture in (colours, Image.fromarray(colours)):
        assert_allclose(read(picture), cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY), atol=1)


def test_what_is_transparent_is_white_whatever_lies_beneath():
    pixels = np.random.default_rng(0).integers(0, 256, (9, 9, 4), np.uint8) * np.uint8([1, 1, 1, 0])
    assert read(pixels).min() == read(Image.fromarray(pixels)).min() == 255


@pytest.mark.parametrize(
    ("deepen", "suffix"),
    [
        (lambda face: face.astype("u2") * 257, "png"),
        (lambda face: face.astype(">u2") * 257, "tif"),
        (lambda face: face.astype("u2") * 16, "png"),
        (lambda face: face.astype("f4") / 255, "tif"),
        (lambda face: face.astype("f4"), "tif"),
    ],
)
def test_deep_pixels_are_scaled(tmp_path, face, deepen, suffix):
    Image.fromarray(deepen(face).astype(deepen(face).dtype.newbyteorder("="))).save(tmp_path / f"a.{suffix}")
    assert_allclose(read(tmp_path / f"a.{suffix}"), face, atol=1)
    assert_allclose(read(deepen(face)), face, atol=1)


def test_a_dark_16_bit_file_stays_dark(tmp_path, face):
    Image.fromarray(face.astype("u2") * 40).save(tmp_path / "a.png")
    assert_allclose(read(tmp_path / "a.png"), face * (40 / 257), atol=1)


@pytest.mark.parametrize("white", [15, 100, 255, 1023, 65535])
@pytest.mark.parametrize("binary", [False, True])
def test_pgm_with_any_maxval(tmp_path, face, white, binary):
    values = np.rint(face * (white / 255)).astype(">u2" if white > 255 else "u1")
    body = values.tobytes() if binary else " ".join(map(str, values.ravel())).encode()
    (tmp_path / "a").write_bytes(b"P%d\n# a comment\n80 96\n%d\n" % (5 if binary else 2, white) + body)
    assert_allclose(read(tmp_path / "a"), face, atol=max(1, 128 / white))


def test_pgm_whose_header_alone_has_windows_line_ends(tmp_path, face):
    (tmp_path / "a.pgm").write_bytes(b"P5\r\n80 96\r\n255\r\n" + face.tobytes())
    assert_array_equal(read(tmp_path / "a.pgm"), face)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_exif_rotation(tmp_path, face, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(face).save(tmp_path / f"a.{suffix}", exif=exif)
    with (tmp_path / f"a.{suffix}").open("rb") as file:
        expected = np.asarray(ImageOps.exif_transpose(Image.open(file)).convert("L"))
    assert expected.shape == ((80, 96) if orientation > 4 else (96, 80))
    assert_array_equal(read(tmp_path / f"a.{suffix}"), expected)


@pytest.mark.parametrize("orientation", [1, 6])
def test_heic(tmp_path, face, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = Image.fromarray(face if orientation == 1 else np.rot90(face)).convert("RGB")
    pillow_heif.from_bytes("RGB", stored.size, stored.tobytes()).save(
        tmp_path / "a.HEIC", quality=95, exif=exif.tobytes()
    )
    assert mean_error(tmp_path / "a.HEIC", face) < 2


@pytest.mark.parametrize("exif", [b"Exif\0\0garbage!", b"Exif\0\0II*\0\x08\0\0\0\xff\xff\x12\x01"])
def test_broken_exif_is_no_error(tmp_path, face, exif):
    Image.fromarray(face).save(tmp_path / "a.jpg", exif=exif, quality=99)
    assert mean_error(tmp_path / "a.jpg", face) < 1


@pytest.mark.parametrize("suffix", ["jpg", "png", "pgm", "bmp", "gif", "tif", "webp"])
def test_a_cut_off_file_is_an_error(tmp_path, face, suffix):
    Image.fromarray(face).save(path := tmp_path / f"a.{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(PictureError, match=rf"a\.{suffix}.*damaged"):
        read(path)


@pytest.mark.parametrize(("side", "allowed"), [(14_200, True), (16_000, False), (90_000, False)])
def test_the_pixel_limit_is_checked_from_the_header(tmp_path, side, allowed):
    Image.new("L", (1, 1)).save(path := tmp_path / "a.png")
    whole = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + whole[24:29]
    path.write_bytes(whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:])
    if allowed:
        with open_picture(path) as picture:
            assert picture.size == (side, side)
    else:
        with pytest.raises(PictureError, match="250 megapixels"):
            read(path)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_arrays_must_be_finite(value):
    with pytest.raises(PictureError, match="NaN or infinity"):
        read(np.full((5, 5), value))


def test_files_as_found_in_public_repositories(data):
    assert_array_equal(read(data / "odd/orl_valid_comment_header_s1_1.pgm"), cv2.imread(str(data / "orl/s1/1.pgm"), 0))
    for name, words in [
        ("orl_crlf_s1_6.pgm", "line-end"),
        ("orl_crlf_s2_1.pgm", "line-end"),
        ("git_lfs_pointer.jpg", "Git LFS"),
    ]:
        with pytest.raises(PictureError, match=words):
            read(data / "odd" / name)


@pytest.mark.parametrize("suffix", ["png", "tiff"])
@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_colour_keeps_its_brightness(tmp_path, sample, suffix, bits):
    face = sample.images[0].copy()
    face[0, 0] = 255
    cv2.imwrite(path := str(tmp_path / f"deep.{suffix}"), np.dstack([face / 255 * (2**bits - 1)] * 3).astype(np.uint16))
    assert np.abs(load_faces(path).images[0] - face.astype(int)).max() <= 1


def test_a_deep_tiff_in_which_white_is_zero(tmp_path, sample):
    tifffile.imwrite(tmp_path / "a.tif", 65535 - sample.images[0].astype(np.uint16) * 257, photometric="miniswhite")
    assert_array_equal(load_faces(tmp_path / "a.tif").images[0], sample.images[0])


def test_a_pngs_orientation_in_xmp(tmp_path, sample):
    namespaces = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:tiff="http://ns.adobe.com/tiff/1.0/"'
    xmp = f'<rdf:RDF {namespaces}><rdf:Description tiff:Orientation="6"/></rdf:RDF>'
    (metadata := PngInfo()).add_itxt("XML:com.adobe.xmp", xmp)
    Image.fromarray(np.rot90(sample.images[0])).save(tmp_path / "a.png", pnginfo=metadata)
    assert_array_equal(load_faces(tmp_path / "a.png").images[0], sample.images[0])


@pytest.mark.parametrize("suffix", ["gif", "tiff", "png"])
def test_of_several_frames_the_first_is_used_and_that_is_said(tmp_path, sample, sample_model, suffix):
    first, second = map(Image.fromarray, sample.images[:2])
    first.save(path := tmp_path / f"a.{suffix}", save_all=True, append_images=[second])
    with pytest.warns(EigenfacesWarning, match="first of several frames"):
        assert_array_equal(load_faces(path).images[0], first)
    assert sample_model.identify(path)[0].note == "only the first of several frames was used"
