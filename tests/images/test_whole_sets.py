"""Nobody is invented, merged or lost on the way from a source to its list of people."""

import io
import tarfile
import zipfile

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from eigenfaces import load_faces
from eigenfaces.errors import DataError, OptionError, PictureError


@pytest.fixture
def png(sample):
    Image.fromarray(sample.images[0]).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_surnames_are_not_taken_for_moods(tmp_path, png):
    names = ["Ann Lee", "Ann Smith", "Bob Lee", "Bob Smith", "Carl Jones"]
    for name in names:
        (tmp_path / f"{name}.png").write_bytes(png)
    assert load_faces(tmp_path).labels == names


@pytest.mark.parametrize("form", ["{} {}", "{}_{}", "{}_{}_0001"])
@pytest.mark.parametrize("case", [str.title, str.lower, str.upper])
def test_words_that_may_be_surnames_or_moods_lead_to_a_question(tmp_path, png, form, case):
    for first in ("ann", "bob"):
        for second in ("lee", "smith"):
            (tmp_path / f"{case(form.format(first, second))}.png").write_bytes(png)
    with pytest.raises(DataError, match="--labels") as caught:
        load_faces(tmp_path)
    patterns = str(caught.value).split("'")[1::2]
    assert [len(load_faces(tmp_path, labels=pattern).people) for pattern in patterns] == [2, 4]


def write_tar(path, png, links=(), mode="w"):
    with tarfile.open(path, mode) as archive:
        for name in ("./Ann/1.png", "./Bob/1.png", "./Cy/1.png"):
            (member := tarfile.TarInfo(name)).size = len(png)
            archive.addfile(member, io.BytesIO(png))
        for name, kind, target in links:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, target
            archive.addfile(member)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda whole, at: whole[:at],
        lambda whole, at: whole[: at + 200],
        lambda whole, at: whole[: at + 700],
        lambda whole, at: whole[:at] + b"?" + whole[at + 1 :],
        lambda whole, at: whole[:at] + bytes(1024) + whole[at + 1024 :],
    ],
)
def test_a_cut_or_damaged_tar_is_an_error(tmp_path, png, spoil):
    write_tar(path := tmp_path / "set.tar", png)
    assert load_faces(path).people == ["Ann", "Bob", "Cy"]
    path.write_bytes(spoil(whole := path.read_bytes(), whole.index(b"./Cy/")))
    with pytest.raises(DataError, match="cut off or damaged"):
        load_faces(path)


@pytest.mark.parametrize("suffix", ["", "gz"])
def test_links_in_a_tar_are_followed_only_inside_it(tmp_path, png, suffix):
    (tmp_path / "outside.png").write_bytes(png)
    links = [
        ("Dee/1.png", tarfile.LNKTYPE, "./Ann/1.png"),
        ("Eve/1.png", tarfile.SYMTYPE, "../Bob/1.png"),
        ("Fay/1.png", tarfile.SYMTYPE, str(tmp_path / "outside.png")),
    ]
    write_tar(path := tmp_path / f"set.tar.{suffix}".rstrip("."), png, links, f"w:{suffix}")
    faces = load_faces(path)
    assert (faces.people, len(faces.skipped)) == (["Ann", "Bob", "Cy", "Dee", "Eve"], 1)


@pytest.mark.parametrize(("name", "encoding"), [("Пётр", "cp866"), ("Søren", "cp850"), ("表田", "cp932")])
def test_names_in_a_windows_code_page(tmp_path, png, name, encoding):
    raw = name.encode(encoding)
    with zipfile.ZipFile(path := tmp_path / "set.zip", "w") as archive:
        archive.writestr(f"{'Q' * len(raw)}/1.png", png)
        archive.writestr("Zoë/1.png", png)  # with the flag for UTF-8
    path.write_bytes(path.read_bytes().replace(b"Q" * len(raw) + b"/", raw + b"/"))
    with pytest.raises(DataError, match="--encoding"):
        load_faces(path)
    with pytest.raises(OptionError, match="no encoding"):
        load_faces(path, encoding="klingon")
    assert set(load_faces(path, encoding=encoding).people) == {name, "Zoë"}


@pytest.mark.parametrize("names", [("Ann", "Bob", "Cy"), ("s1", "s2", "s10"), ("Ann", "Bo Li", "Valerie")])
def test_an_array_for_each_person(tmp_path, sample, names):
    images = sample.images
    np.savez(tmp_path / "set.npz", **dict(zip(names, (images[:4], images[4:9], images[9]), strict=True)))
    faces = load_faces(tmp_path / "set.npz")
    assert_array_equal(faces.images, images[:10])
    assert faces.labels == [names[0]] * 4 + [names[1]] * 5 + [names[2]]


def test_arrays_that_may_be_people_or_copies(tmp_path, sample):
    np.savez(path := tmp_path / "set.npz", ann=sample.images[:4], bob=sample.images[6:9])
    with pytest.raises(DataError, match=r"ann, bob.*--labels '\.\+'"):
        load_faces(path)
    assert load_faces(path, labels=".+").labels == ["ann"] * 4 + ["bob"] * 3
    np.savez(path, noisy=sample.images[6:11], faces=sample.images[:4])
    assert_array_equal(load_faces(path).images, sample.images[:4])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("renamed.tif", {"extratags": [(50706, "B", 4, (1, 4, 0, 0), True)]}),
        ("no suffix", {"subfiletype": 1, "subifds": 1, "byteorder": ">"}),
        ("shot.ARW", {}),
    ],
)
def test_a_raw_file_is_not_read_as_its_thumbnail(tmp_path, sample, png, name, options):
    with tifffile.TiffWriter(tmp_path / name, byteorder=options.pop("byteorder", "<")) as tiff:
        tiff.write(sample.images[0, ::2, ::2], metadata=None, **options)
        tiff.write(sample.images[0], metadata=None)
    (tmp_path / "other.png").write_bytes(png)
    for source in (tmp_path, tmp_path / name):
        with pytest.raises(PictureError, match="raw files are not read"):
            load_faces(source, strict=True)


@pytest.mark.parametrize(
    "start", [b"II*\0\x10\0\0\0CR\2\0", b"\0\0\0\x18ftypcrx ", b"FUJIFILMCCD-RAW", b"IIRO", b"IIU\0"]
)
def test_raw_files_with_a_signature_of_their_own(tmp_path, start):
    (tmp_path / "shot").write_bytes(start + bytes(100))
    with pytest.raises(PictureError, match="raw files are not read"):
        load_faces(tmp_path, strict=True)
