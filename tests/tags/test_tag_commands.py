"""Face tags through the commands and Python, on real photographs."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

from eigenfaces import FaceModel, identify_into, load_faces, sort_pictures
from eigenfaces.errors import DataError
from eigenfaces.images import tags as tags_module
from tests.tags.making import microsoft, mwg, packet, region, save, stored_area, with_warnings

PEOPLE = {"Ann": "s01", "Bob": "s02", "Cy": "s03"}
SIZE = (640, 240)
PLACES = [(100, 50, 140, 150), (420, 50, 140, 150)]  # generous boxes, as people draw them


@pytest.fixture
def pair(data):
    """Save a photograph of two `people`, with `tags` for their faces, and return its path."""

    def make(path, people, number, tags=(), orientation=1):
        image = Image.new("RGB", SIZE)
        for place, name in enumerate(people):
            with Image.open(data / "gt" / PEOPLE[name] / f"{number:02}.jpg") as half:
                image.paste(half.reduce(2), (320 * place, 0))
        regions = [region(n, box, "Face", orientation, SIZE) for n, box in zip(tags, PLACES, strict=False) if n]
        size = SIZE[::-1] if orientation > 4 else SIZE
        return save(path, packet(mwg(*regions, size=size)) if regions else None, orientation, image)

    return make


@pytest.fixture
def library(pair):
    """Four tagged photographs in folders of occasions, one without tags, and `family.npz`, which is trained on them."""
    for number, people in enumerate([("Ann", "Bob"), ("Bob", "Ann"), ("Ann", "Bob"), ("Bob", "Ann")], 1):
        pair(f"library/{'Rome' if number < 3 else 'Oslo'}/IMG_{number}.jpg", people, number, people, 2 * number)
    pair("library/Oslo/portrait.jpg", ("Cy", "Ann"), 5)
    FaceModel.train("library").save("family.npz")


def sides(faces):
    return [(face.label, "left" if face.origin.box[0] < 320 else "right") for face in faces.records()]


def page_data(path):
    return json.loads(re.search('id="data">(.*?)</script>', Path(path).read_text(encoding="utf-8"))[1])


def files():
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path("new").iterdir()}


def test_the_curies(data, cli):
    result = cli("train", data / "regions", "-o", "curies.npz")
    assert "(names from the face tags)" in result.stdout and "other file" not in result.stdout
    with FaceModel.open("curies.npz") as model:
        faces = model.faces.records()
    marie = [face.origin.box for face in faces if face.label == "Marie Curie"]
    assert len(marie) == 2 and all(250 < left < 290 and 140 < top < 190 for left, top, *_ in marie)
    pierre = [face.origin.box for face in faces if face.label == "Pierre Curie"]  # in full profile
    assert len(pierre) == 2 and all(520 < left < 550 and 70 < top < 100 for left, top, *_ in pierre)


def test_train_audit_evaluate_and_enroll(library, pair, cli):
    assert "Ann, Bob (names from the face tags)" in cli("train", "library", "-o", "family.npz").stdout
    assert sides(load_faces("library")) == [("Ann", "left"), ("Bob", "right"), ("Bob", "left"), ("Ann", "right")] * 2
    for options in (["--split", "first:2"], ["--split", "kfold:2", "--groups", "IMG_.*|portrait"]):
        result = cli("evaluate", "library", *options, "--format", "json")
        assert result.data[0]["accuracy"] == 1 and "from the face tags" in result.stderr
    pair("new/IMG_6.jpg", ("Cy", "Ann"), 6, ("Cy", "Ann"))
    assert cli("evaluate", "library", "--probe", "new", "--format", "json").stderr.count("from the face tags") == 2
    assert "Added 2 faces" in cli("enroll", "family.npz", "new").stdout
    pair("library/Rome/IMG_7.jpg", ("Bob", "Cy"), 7, ("Ann",))
    findings = cli("audit", "library", "--format", "json").data
    assert [(each["kind"], Path(each["path"]).name) for each in findings] == [("mislabelled", "IMG_7.jpg")]


def test_the_naming_page_starts_with_tags_but_not_with_guesses(library, pair, cli):
    pair("new/1.jpg", ("Ann", "Cy"), 6, (None, "Cy & <b>"), orientation=5), pair("new/2.jpg", (), 1, ("Ghost",))
    for command in (("identify", "family.npz", "new", "--xmp"), ("group", "new")):
        assert f"1 face tag: Ghost in {Path('new/2.jpg')}" in cli(*command, "--page", "page.html").stderr
        starts = {face["box"][0] > 320: face.get("start", {}).get("pile") for face in page_data("page.html")["faces"]}
        assert starts == {False: None, True: "name:Cy & <b>"}


def test_the_page_for_an_archive_starts_with_its_tags(pair, cli):
    pair("new/1.jpg", ("Ann", "Cy"), 6, (None, "Cy")), pair("new/2.jpg", ("Bob",), 1)
    Path("new/2.xmp").write_bytes(packet(mwg(region("Bob", PLACES[0], size=SIZE), size=SIZE)))
    cli("group", shutil.make_archive("new", "zip", "new"), "-o", "groups")
    data = page_data("groups/groups.html")
    files = [Path(picture["path"]).name for picture in data["pictures"]]
    starts = {face["start"]["pile"]: files[face["picture"]] for face in data["faces"] if "start" in face}
    assert starts.keys() == {"name:Bob", "name:Cy"} and starts["name:Bob"] == "2.jpg"
    assert re.match(r"1\.face-4\d\d-", starts["name:Cy"])  # the cut-out of the face on the right


def retag(first, second="Bob", folder="library"):
    """Give the two faces of the first photograph these names in its sidecar, as a photo manager would."""
    regions = [region(name, box, "Face", 2, SIZE) for name, box in zip((first, second), PLACES, strict=True)]
    Path(folder, "Rome/IMG_1.jpg.xmp").write_bytes(packet(mwg(*regions, size=SIZE)))


def enrolled(source="library"):
    """The names of the first photograph's two faces, once the `source` has been enrolled in `family.npz`."""
    with FaceModel.editing("family.npz") as model:
        faces = with_warnings(model.enroll, source)[0].faces
    return [face.label for face in faces.records() if Path(face.path).name == "IMG_1.jpg"]


def test_enroll_follows_a_changed_tag_but_not_an_old_copy(library):
    shutil.copytree("library", "backup")
    retag("Cy")
    assert enrolled() == enrolled("backup") == ["Cy", "Bob"]
    retag("Ann")
    assert enrolled() == ["Ann", "Bob"]
    os.rename("library", "moved"), retag("Dee", folder="moved")
    assert enrolled("moved") == enrolled("backup") == ["Dee", "Bob"]


def test_old_tags_do_not_undo_a_rename(library, pair, cli):
    cli("rename", "family.npz", "Bob", "Robert")
    pair("library/Oslo/IMG_6.jpg", ("Bob",), 6, ("Bob",))
    assert "Added 1 face of Robert" in cli("enroll", "family.npz", "library").stdout
    assert FaceModel.load("family.npz").people == ["Ann", "Robert"]
    retag("Bob", "Cy")
    assert enrolled() == ["Robert", "Cy"]


def test_no_tag_undoes_a_correction_until_the_two_agree_again(library, cli):
    retag("Dee")  # The correction below is newer than this.
    cli("enroll", "family.npz", "library/Rome/IMG_1.jpg", "--name", "Cy", "--box", "100 50 140 150")
    assert "already known as Cy, not Dee" in cli("enroll", "family.npz", "library").stderr
    for name in ("Cy", "Eve"):
        retag(name)
        assert enrolled() == [name, "Bob"]


def test_a_tag_does_not_bring_back_a_face_that_was_removed_or_left_out(library, pair, cli):
    pair("library/Oslo/IMG_6.jpg", ("Cy",), 6, ("Cy",))
    Path("out.csv").write_text("path,box,label,left_out\nlibrary/Oslo/IMG_6.jpg,100 50 140 150,,yes\n", "utf-8")
    cli("enroll", "family.npz", "out.csv")
    cli("remove", "family.npz", "Ann", "--picture", "library/Rome/IMG_1.jpg")
    assert enrolled() == ["Bob"] and FaceModel.load("family.npz").people == ["Ann", "Bob"]


def test_evaluate_never_tests_a_photograph_against_itself(library, pair, cli):
    pair("library/Rome/collage.jpg", ("Cy", "Cy"), 1, ("Cy", "Cy"))
    assert "not tested: 1 person (Cy)" in cli("evaluate", "library", "--split", "first:1").stderr


def test_in_a_persons_folder_tags_only_choose_the_face(pair):
    pair("people/Ann/1.jpg", ("Cy", "Ann"), 1, ("Cy", "Ann Lee"))
    pair("people/Bob/1.jpg", ("Ann", "Bob"), 2, ("Ann Lee",))  # Bob's face is the one that is not Ann's.
    pair("people/Bob/2.jpg", ("Bob", "Ann"), 3, (None, "Ann Lee"))
    assert sides(load_faces("people")) == [("Ann", "right"), ("Bob", "right"), ("Bob", "left")]
    model = FaceModel.train("people").enroll(pair("x.jpg", ("Ann", "Cy"), 4, ("Ann Lee", "Cy")), "Cy")
    assert sides(model.faces)[3:] == [("Cy", "right")]


def test_a_tag_without_a_face_is_reported_and_the_rest_is_used(pair, cli):
    pair("album/a.jpg", ("Ann",), 1, ("Ann", "Ghost"))
    result = cli("train", "album", "-o", "m.npz", "--strict")
    assert f"no face was found: Ghost in {Path('album/a.jpg')}" in result.stderr and "People: Ann " in result.stdout


@pytest.mark.parametrize("case", ["Microsoft, stored", "Microsoft, upright", "upright size", "all upright", "turned"])
def test_the_faces_decide_which_way_up_doubtful_regions_are(pair, case):
    box, path = (130, 70, 90, 100), pair("a.jpg", ("Ann",), 1, orientation=1 if case == "turned" else 8)
    x, y, w, h = stored_area(box, 1 if case == "Microsoft, upright" else 8, SIZE)
    parts = {
        "upright size": mwg(region("Ann", box, "Face", 8, SIZE), size=SIZE),
        "all upright": mwg(region("Ann", box, "Face", 1, SIZE), size=SIZE),
        "turned": mwg(region("Ann", box, "Face", 8, SIZE), size=SIZE[::-1]),
    }
    rectangle = microsoft(Ann=((x - w / 2) * 400, (y - h / 2) * 300, w * 400, h * 300))
    Path("a.xmp").write_bytes(packet(parts.get(case, rectangle)))
    assert [face.origin.box for face in load_faces(path).records()] == [box]
    if case == "turned":  # Turned the other way, the region would be on Bob.
        pair("a.jpg", ("Ann", "Bob"), 1)
        with pytest.warns(match="which way up"), pytest.raises(DataError):
            load_faces(path)


def test_identify_keeps_sidecars_up_to_date(library, pair, cli, monkeypatch):
    pair("new/IMG_8.jpg", ("Ann", "Bob"), 8, orientation=6), pair("new/IMG_9.jpg", ("Cy",), 9)
    pictures, command = files(), ("identify", "family.npz", "new", "--xmp", "-o", "answers.csv")
    assert "Updated the face tags in 1 XMP sidecar." in cli(*command).stderr
    first, sidecar = files(), Path("new/IMG_8.jpg.xmp")
    assert first == pictures | {sidecar: first[sidecar]} and b">People/Bob<" in sidecar.read_bytes()
    assert len(cli("identify", "family.npz", *first, "--xmp", "--format", "csv").data) == 3 and files() == first
    with monkeypatch.context() as patch:
        patch.delattr(tags_module, "read_embedded")  # The index knows all that is needed.
        assert "No XMP sidecar was changed." in cli(*command).stderr and files() == first
    trained = cli("train", "new", "-o", "nameless.npz")
    assert "without names" in trained.stdout and "`identify --xmp` wrote for 1 picture, because" in trained.stderr
    cli("rename", "family.npz", "Bob", "Robert"), cli(*command)
    assert b"Bob" not in sidecar.read_bytes() and b">People/Robert<" in sidecar.read_bytes()
    cli("enroll", "family.npz", "new/IMG_8.jpg", "--name", "Bea", "--box", "100 50 140 150"), cli(*command)
    assert b"Ann" not in sidecar.read_bytes() and b">People/Bea<" in sidecar.read_bytes()
    sidecar.unlink(), cli(*command)
    assert b">People/Bea<" in sidecar.read_bytes()


def test_python_writes_the_same_sidecars(library, pair, cli):
    sidecar, model = Path(pair("new/IMG_8.jpg", ("Ann", "Bob"), 8) + ".xmp"), FaceModel.load("family.npz")
    cli("identify", "family.npz", "new", "--xmp", "--top", "2")
    expected = sidecar.read_bytes()
    for call in (
        lambda: model.identify("new", xmp=True),
        lambda: identify_into("family.npz", "new", "a.csv", xmp=True),
        lambda: sort_pictures(model, "new", "sorted", xmp=True),
    ):
        sidecar.unlink()
        assert len(call()) == 2 and sidecar.read_bytes() == expected


def test_identify_reports_what_it_cannot_write_and_goes_on(library, pair, cli):
    broken, locked, fine = (Path(pair(f"new/{name}.jpg", ("Ann",), 8) + ".xmp") for name in "abc")
    broken.write_bytes(b"<oops")
    assert "a.jpg.xmp: it was left alone" in cli("identify", "family.npz", "new", "--xmp", status=1).stderr
    assert fine.exists() and broken.read_bytes() == b"<oops"
    broken.unlink()
    locked.write_bytes(packet()), locked.chmod(0o444)
    assert "b.jpg.xmp cannot be written" in cli("identify", "family.npz", "new", "--xmp", status=1).stderr
    assert "unpack" in cli("identify", "family.npz", shutil.make_archive("a", "zip", "new"), "--xmp", status=2).stderr
