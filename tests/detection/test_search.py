"""Which faces a search finds, and how much work it takes."""

import math
from collections import Counter

import numpy as np
import pytest
from PIL import Image, JpegImagePlugin

from eigenfaces import group, load_faces
from eigenfaces.detection.finding import choose_detector, find_faces, find_in_box, smallest_face
from eigenfaces.detection.geometry import Pose
from eigenfaces.detection.yunet import YuNet
from eigenfaces.errors import OptionError
from eigenfaces.images.decode import open_picture

FACE = 165  # the usual side of a face in the Georgia Tech pictures, which are 640×480
# The ten heads in "Expedition 2 Crew" lie in a ring. These are their centres and tilts, checked on the picture.
RING = {
    **{1407 + 966j: 18, 1462 + 1238j: -8, 1911 + 1548j: -18, 1052 + 1401j: 23, 829 + 1196j: 91},
    **{1142 + 1058j: 150, 1413 + 748j: 178, 1567 + 735j: -135, 1842 + 914j: -144, 1933 + 1295j: -86},
}
# The centres of the faces that a search at long sides of up to 4,608 pixels finds.
CAMERA = {
    "Chris Ferguson": [2799 + 1167j],
    "Expedition 1 Crew": [1468 + 655j, 2306 + 679j, 860 + 532j],
    "Expedition 2 Crew": list(RING),
    "Expedition 3 Crew": [
        *(1088 + 825j, 1268 + 791j, 1396 + 719j, 1451 + 959j, 1531 + 802j),
        *(1807 + 788j, 1838 + 968j, 1964 + 721j, 2125 + 669j, 2199 + 833j),
    ],
    "Franklin Chang Diaz": [1374 + 835j],
    "Gregory Linteris": [1289 + 713j],
    "Kate Rubins": [3126 + 1146j],
    "Kenneth Ham": [1072 + 895j],
    "Ron Garan in the ISS Cupola": [2187 + 1375j],
    "Space Station Model": [216 + 1868j, 745 + 1852j],
}
NOBODY = ["Soyuz TMA-08M", "STS-111 Landing", "View of Turkey from the ISS Cupola", "X-38 Lakebed Touchdown"]


def search(source, min_face=None, detector="yunet", large_enough=math.inf):
    with open_picture(source) as picture:
        return find_faces(choose_detector(detector), picture.at_least, picture.size, large_enough, min_face)


def row_of_faces(data, size, sides):
    """A picture of this `size`, with faces of about these `sides` from left to right."""
    canvas, left = Image.new("RGB", size, "grey"), 0
    for person, side in enumerate(sides, 1):
        with Image.open(data / f"gt/s{person:02}/09.jpg") as image:
            head = image.crop((140, 0, 500, 480))
        head = head.resize((round(360 * side / FACE), round(480 * side / FACE)), Image.Resampling.LANCZOS)
        canvas.paste(head, (left, (size[1] - head.height) // 2))
        left += head.width + 40
    return canvas


@pytest.mark.parametrize("name", [*CAMERA, *NOBODY])
def test_every_face_in_camera_photographs_is_found_once(data, name):
    found, expected = search(data / f"camera/{name}.jpg"), CAMERA.get(name, [])
    assert all(any(abs(face.pose.centre - centre) < face.pose.side / 5 for face in found) for centre in expected)
    assert len(found) == len(expected)


def is_tilted_by(face, degrees, within):
    return abs(face.pose.tilt(Pose(0, 1).turned(degrees))) < within


@pytest.mark.parametrize(("name", "tilts"), [("Expedition 2 Crew", RING), ("Kenneth Ham", {1072 + 895j: 34})])
def test_tilted_faces_in_camera_photographs_are_upright(data, name, tilts):
    for face in search(data / f"camera/{name}.jpg"):
        assert is_tilted_by(face, tilts[min(tilts, key=lambda centre: abs(centre - face.pose.centre))], 10)


@pytest.mark.parametrize(
    ("detector", "side", "degrees"),
    [("yunet", side, degrees) for side in (60, 165) for degrees in (25, -45, 70, 90, -120, 150, 180)]
    + [("cascade", 165, degrees) for degrees in (90, 180)],
)
def test_a_turned_face_beside_an_upright_one_is_found_the_right_way_up(data, detector, side, degrees):
    person = 2 + abs(degrees + side) % 23
    upright, other = (Image.open(data / f"gt/s{number:02}/06.jpg") for number in (1, person))
    [alone] = search(other, detector=detector)
    picture = Image.new("RGB", (1280, 480))
    picture.paste(upright)
    picture.paste(other.rotate(-degrees, Image.Resampling.BICUBIC), (640, 0))
    picture = picture.resize((1280 * side // FACE, 480 * side // FACE), Image.Resampling.LANCZOS)
    left, right = sorted(search(picture, detector=detector), key=lambda face: face.pose.centre.real)
    assert is_tilted_by(left, 0, 10) and is_tilted_by(right, alone.pose.tilt() + degrees, 15)


@pytest.mark.unshared
def test_a_portrait_is_searched_for_turned_faces_at_one_scale_only(data, monkeypatch):
    areas, cells = [], YuNet.cells
    monkeypatch.setattr(YuNet, "cells", lambda *given: areas.append(given[1].size / 3) or cells(*given))
    assert len(search(data / "gt/s01/01.jpg")) == 1 and sum(areas) < 2.2 * 640 * 480


def test_a_large_turned_face_is_the_main_one_even_in_a_quick_search(data):
    picture = row_of_faces(data, (1000, 600), [110])
    picture.paste(Image.open(data / "gt/s05/06.jpg").resize((960, 720)).crop((180, 60, 780, 660)).rotate(90), (300, 0))
    assert is_tilted_by(search(picture, large_enough=0)[0], -90, 15)


@pytest.mark.parametrize("name", ["Chris Ferguson", "Kate Rubins", "Ron Garan in the ISS Cupola"])
def test_a_fine_search_adds_no_false_or_double_faces(data, name):
    assert len(search(data / f"camera/{name}.jpg", 20)) == 1


@pytest.mark.parametrize(("size", "side"), [((3000, 400), 32), ((4032, 400), 42), ((900, 200), 21)])
def test_faces_of_a_hundredth_or_of_twenty_pixels_are_found(data, size, side):
    assert len(search(row_of_faces(data, size, [side] * 10))) >= 9


def test_min_face_works_in_both_directions(data):
    picture = row_of_faces(data, (3000, 600), [200, 80, 17])
    assert [len(search(picture, min_face)) for min_face in (400, 120, None, 12)] == [0, 1, 2, 3]
    assert search(picture, 400, large_enough=0) == []


def test_a_small_picture_is_enlarged_for_tiny_faces(data):
    picture = row_of_faces(data, (700, 100), [10] * 10)
    assert len(search(picture)) < 9 <= len(search(picture, 8))


@pytest.mark.parametrize(
    ("detector", "turned"), [("yunet", "none"), ("yunet", "all"), ("yunet", "the largest"), ("cascade", "none")]
)
def test_a_finer_search_includes_every_coarser_one(data, detector, turned):
    size = (3000, 700) if detector == "yunet" else (900, 210)
    picture = row_of_faces(data, size, [share * size[0] for share in (0.08, 0.04, 0.025, 0.012, 0.006)])
    if turned != "none":
        part = (0, 0, size[0] if turned == "all" else round(0.18 * size[0]), size[1])
        picture.paste(picture.crop(part).rotate(180), part)
    finest = search(picture, 12, detector)
    assert len(finest) >= 2
    for min_face in (None, 0.02 * size[0], 0.035 * size[0], 0.06 * size[0]):
        smallest = smallest_face(size, choose_detector(detector), min_face)
        found = search(picture, min_face, detector)
        assert found == [face for face in finest if face.found_up_to >= smallest]
        assert all(max(face.pose.side, 20) >= smallest for face in found)
        assert search(picture, min_face, detector, 0) == [face for face in found if face.found_after < smallest]


def test_a_tiny_face_in_a_thumbnail_is_kept(data):
    face, *_ = search(data / "lookalikes/p01/15.jpg", large_enough=0)
    assert face.pose.side < 20 and search(data / "lookalikes/p01/15.jpg", 25) == []


def test_a_tiny_face_is_found_again_in_its_box(data):
    image = row_of_faces(data, (300, 100), [13])
    [face] = search(image, 8)
    [again] = find_in_box(choose_detector("yunet"), lambda _: image, image.size, face.pose.box(image.size))
    assert again.overlaps(face.pose)


def test_every_doubtful_or_turned_face_is_found_again_in_its_box(data):
    detector, paths = choose_detector("yunet"), sorted(data.glob("lookalikes/p0[1-4]/1*"))
    for path in [*paths, data / "camera/Expedition 2 Crew.jpg"]:
        with open_picture(path) as picture:
            for face in search(path):
                if face.score < 0.9 or not is_tilted_by(face, 0, 45):
                    [again] = find_in_box(detector, picture.at_least, picture.size, face.pose.box(picture.size))
                    assert again.overlaps(face.pose) and is_tilted_by(face, again.tilt(), 45)


def test_a_box_round_something_else_holds_no_face(data):
    detector = choose_detector("yunet")
    for path in sorted(data.glob("objects/*"))[::8]:
        with open_picture(path) as picture:
            box = picture.size[0] // 2 - 30, picture.size[1] // 2 - 30, 60, 60
            assert find_in_box(detector, picture.at_least, picture.size, box) == []


@pytest.mark.unshared
def test_a_picture_of_nobody_is_decoded_once_and_searched_at_a_reduced_size(data, monkeypatch):
    work, cells, load = Counter(), YuNet.cells, JpegImagePlugin.JpegImageFile.load
    monkeypatch.setattr(YuNet, "cells", lambda *given: work.update(pixels=given[1].size / 3) or cells(*given))
    monkeypatch.setattr(
        JpegImagePlugin.JpegImageFile, "load", lambda image: work.update(decoded=bool(image.tile)) or load(image)
    )
    shares = []
    for min_face in (None, 200):
        work.clear()
        assert search(data / "camera/Soyuz TMA-08M.jpg", min_face) == [] and work["decoded"] == 1
        shares.append(work["pixels"] / (6048 * 4032))
    assert shares[1] < shares[0] < 0.2


@pytest.mark.parametrize(("min_face", "finest"), [(200, 768), (None, 1500), (20, 3000), (10, 6000)])
def test_a_search_goes_no_finer_than_min_face_needs(data, monkeypatch, min_face, finest):
    sides = []
    monkeypatch.setattr(YuNet, "search", lambda _, image, long_side, *rest: sides.append(long_side) or [])
    search(Image.new("L", (3001, 100)), min_face)
    assert max(sides) == finest


def test_reduced_pixels_do_not_depend_on_what_was_decoded_before(data):
    path, sides = data / "camera/Kenneth Ham.jpg", [256, 1400, 3000]
    with open_picture(path) as first, open_picture(path) as second:
        backwards = {side: second.at_least(side) for side in reversed(sides)}
        assert all(np.array_equal(first.at_least(side), backwards[side]) for side in sides)


def test_min_face_in_commands_and_in_python(data, cli, tmp_path):
    row_of_faces(data, (1200, 500), [160, 60]).save(path := tmp_path / "two.jpg")
    cli("train", data / "gt/s01", "--method", "gabor", "-o", model := tmp_path / "m.npz")
    for command in (["identify", model, path, "--all-faces"], ["group", path]):
        rows = [cli(*command, *more, "--format", "csv").stdout.count("\n") - 1 for more in ([], ["--min-face", 100])]
        assert rows == [2, 1]
        assert "--min-face" in cli(*command, "--min-face", 0, status=2).stderr
    assert [face.box for face in group(path, min_face=1000)] == [None]


@pytest.mark.parametrize("min_face", [0, -3, math.nan, math.inf, "20", True])
def test_min_face_must_be_a_size(sample, min_face):
    with pytest.raises(OptionError, match="min_face must be a number of pixels"):
        load_faces(sample, min_face=min_face)
