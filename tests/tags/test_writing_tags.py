"""What `identify --xmp` does to sidecars. The answers are made up, so the pictures can be blank."""

import os
import re
import stat
import tempfile
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigenfaces.errors import OptionError
from eigenfaces.model import tagging
from eigenfaces.model.identifying import Answer
from eigenfaces.model.tagging import SidecarWriter
from eigenfaces.sources.entries import Entry
from tests.tags.making import (
    BELOW,
    LEFT,
    RIGHT,
    bag,
    learnt,
    microsoft,
    mwg,
    packet,
    region,
    save,
    tags,
    with_warnings,
)

SIDECAR = Path("IMG_1.jpg.xmp")


def guess(path="IMG_1.jpg", box=None, **boxes):
    return write(path, boxes.items(), box)


def write(path, faces, box=None):
    answers = [Answer(path, "match", name, rank=1, box=place) for name, place in faces]
    writer = SidecarWriter([entry := Entry(path, None, path, box=box)])
    list(writer.through([entry], [answers or [Answer(path, "unknown", rank=1, box=LEFT)]]))
    return writer


def values(field, sidecar=SIDECAR):
    """The texts of all the fields with this local name, as another XML library reads them."""
    found = []
    for element in ElementTree.parse(sidecar).iter():
        found += [value for key, value in element.attrib.items() if key.endswith(f"}}{field}")]
        if element.tag.endswith(f"}}{field}"):
            found += filter(None, map(str.strip, element.itertext()))
    return found


def edit(pattern, replacement, sidecar=SIDECAR):
    text, count = re.subn(pattern, replacement, sidecar.read_text(encoding="utf-8"), count=1, flags=re.DOTALL)
    assert count
    sidecar.write_text(text, encoding="utf-8")


def delete_region(name):
    edit(rf'<rdf:li rdf:parseType="Resource">\s*<[\w-]+:Name>{name}<.*?</rdf:li>', "")


def state():
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def picture(in_an_empty_folder):
    save("IMG_1.jpg")


def test_a_region_and_a_keyword_for_each_face_and_nothing_else():
    before = state()
    guess()
    assert state() == before
    guess(Ann=LEFT, Bob=RIGHT)
    assert values("Name") == values("subject") == ["Ann", "Bob"]
    assert values("TagsList") == ["People/Ann", "People/Bob"]
    assert values("hierarchicalSubject") == ["People|Ann", "People|Bob"]
    assert (after := state()) == before | {SIDECAR: after[SIDECAR]}
    guess(Ann=LEFT, Bob=RIGHT)
    assert state() == after


def test_guesses_are_not_learnt_and_follow_the_model():
    guess(Ann=LEFT, Bob=RIGHT)
    assert learnt() == [(None, None)]
    guess(Anna=LEFT, Bob=RIGHT)
    assert sorted(values("Name")) == sorted(values("subject")) == ["Anna", "Bob"]
    guess(Bob=LEFT, Anna=RIGHT)
    assert values("Name") == ["Bob", "Anna"] and len(values("TagsList")) == 2
    guess()
    assert not re.search("Ann|Bob|People", SIDECAR.read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", ["IMG_1.jpg.xmp", "IMG_1.xmp"])
def test_an_existing_sidecar_keeps_everything(name):
    unknown = '<!-- a note --><other:History other:step="a&#10;b"/><other:Text>  two\n lines </other:Text>'
    regions = region("Rex", BELOW, "Pet"), region("Cy", RIGHT), region(None, LEFT)
    content = packet(unknown, bag("dc:subject", "Rome"), bag("lr:hierarchicalSubject", "Places|Rome"), mwg(*regions))
    (sidecar := Path(name)).write_bytes(content)
    guess(Ann=LEFT, Bob=RIGHT, Cy=(300, 200, 50, 50), Dee=BELOW)
    assert values("Name", sidecar) == ["Rex", "Cy", "Ann"] and len(os.listdir()) == 2
    assert values("hierarchicalSubject", sidecar) == ["Places|Rome", "People|Ann"]
    assert not values("TagsList", sidecar)  # That list would hide Rome from digiKam and Immich.
    text = sidecar.read_text(encoding="utf-8")
    assert unknown in text and text.index(">Ann<", text.index("RegionList")) < text.rindex('r:Type="Face"')
    guess()
    forms = [
        ElementTree.canonicalize(each, with_comments=True, strip_text=True) for each in (content, sidecar.read_bytes())
    ]
    assert forms[0] == forms[1]


def test_a_face_that_the_user_has_ignored_gets_no_name():
    SIDECAR.write_bytes(packet(mwg(region("Ignored", LEFT), region("Unknown", RIGHT))))
    guess(Ann=LEFT, Bob=RIGHT)
    assert values("Name") == ["Ignored", "Unknown", "Bob"]


def test_a_keyword_that_the_user_had_is_neither_repeated_nor_removed():
    SIDECAR.write_bytes(packet(bag("dc:subject", "Ann"), bag("lr:hierarchicalSubject", "Family|Bob")))
    for boxes in ({"Ann": LEFT, "Bob": RIGHT}, {}):
        guess(**boxes)
        assert (values("subject"), values("hierarchicalSubject")) == (["Ann"], ["Family|Bob"])


@pytest.mark.parametrize(
    ("pattern", "replacement", "name"),
    [
        ("Name>Ann<", "Name>Bea<", "Bea"),
        ("x>0.175000<", "x>0.19<", "Ann"),
    ],
)
def test_a_guess_that_the_user_changes_becomes_theirs(pattern, replacement, name):
    guess(Ann=LEFT, Bob=RIGHT)
    edit(pattern, replacement)
    assert [label for label, _ in learnt()] == [name]
    guess(Ann=LEFT, Bob=RIGHT), guess(Cy=LEFT), guess()
    assert values("Name") == [name] and values("subject") == ["Ann"] * (name == "Ann")


def rewrite_as_digikam(regions):
    """Replace the regions with these, in both conventions and without descriptions. Other fields stay."""
    text = re.sub(r"<(mwg-rs:Regions|r:Regions|MP:RegionInfo)\b.*?</\1>", "", SIDECAR.read_text("utf-8"), flags=re.S)
    new = packet(mwg(*(region(name, box) for name, box in regions.items())), microsoft(**regions)).decode()
    description = re.search("<rdf:Description.*</rdf:Description>", new)[0]
    SIDECAR.write_text(text.replace("</rdf:RDF>", f"{description}</rdf:RDF>"), encoding="utf-8")


def test_guesses_stay_ours_when_digikam_writes_the_regions_again():
    guess(Ann=LEFT, Bob=RIGHT)
    rewrite_as_digikam({"Ann": LEFT, "Bea": RIGHT})
    assert b"Written by" not in SIDECAR.read_bytes() and learnt() == [("Bea", RIGHT)]
    guess(Anna=LEFT, Bob=RIGHT)
    assert (values("Name"), values("PersonDisplayName")) == (["Bea", "Anna"], ["Bea"]) and learnt() == [("Bea", RIGHT)]
    rewrite_as_digikam({"Anna": LEFT, "Bob": RIGHT})  # The user goes back to the name that we first guessed.
    guess(Anna=LEFT, Bea=RIGHT)
    assert learnt() == [("Bob", RIGHT)]


def test_a_guess_stays_ours_when_its_picture_is_turned():
    guess(Ann=LEFT)
    rewrite_as_digikam({"Ann": (turned := (300, 190, 60, 80))})
    assert learnt() == [(None, None)]
    guess(Anna=turned)
    assert (values("Name"), values("PersonDisplayName"), len(values("Guesses"))) == (["Anna"], [], 1)


def test_a_guess_stays_ours_when_only_the_regions_are_copied():
    guess(Ann=LEFT)
    edit("<eigenfaces:Guesses.*</eigenfaces:Guesses>", "")
    assert learnt() == [(None, None)]


def test_a_guess_or_a_keyword_that_the_user_deletes_does_not_come_back():
    guess(Ann=LEFT, Bob=RIGHT)
    delete_region("Ann"), edit("<rdf:li>Bob</rdf:li>(?=\\s*</rdf:Bag>\\s*</dc:subject>)", "")
    for _ in range(2):
        guess(Ann=LEFT, Bob=RIGHT)
        assert (values("Name"), values("subject")) == (["Bob"], [])
    guess(Cy=LEFT, Ann=BELOW)
    assert values("Name") == ["Cy", "Ann"]


@pytest.mark.parametrize("convention", [mwg(region("Cy", RIGHT)), microsoft(Cy=RIGHT)], ids=["MWG", "Microsoft"])
def test_a_new_sidecar_neither_hides_nor_repeats_what_is_embedded(convention):
    save("IMG_1.jpg", packet("<xmp:Rating>4</xmp:Rating>", bag("dc:subject", "Rome"), convention))
    guess(Bob=RIGHT)
    assert not SIDECAR.exists()
    guess(Ann=LEFT, Bob=RIGHT)
    assert (values("Name"), values("subject"), values("Rating")) == (["Cy", "Ann"], ["Rome", "Ann"], ["4"])
    assert not values("PersonDisplayName") and learnt() == [("Cy", RIGHT)]
    before = state()
    guess(Ann=LEFT, Bob=RIGHT)
    assert state() == before


def test_the_copy_of_an_embedded_region_follows_its_original_until_the_user_edits_it():
    save("IMG_1.jpg", tags(Cy=RIGHT, Dee=BELOW))
    guess(Ann=LEFT)
    save("IMG_1.jpg", tags(Cyril=RIGHT, Dee=BELOW, Ann=LEFT))  # Lightroom writes into the JPEG.
    assert learnt() == [("Cyril", RIGHT), ("Dee", BELOW), ("Ann", LEFT)]
    guess(Ann=LEFT)
    assert sorted(values("Name")) == ["Ann", "Cyril", "Dee"] and b"Written by" not in SIDECAR.read_bytes()
    delete_region("Dee"), edit("Name>Cyril<", "Name>Eve<")  # digiKam writes into the sidecar.
    guess(Ann=LEFT)
    assert sorted(values("Name")) == ["Ann", "Eve"] and learnt() == [("Eve", RIGHT), ("Ann", LEFT)]


def test_a_sidecar_that_is_shared_with_a_raw_file_is_not_written_to():
    Path("IMG_1.CR2").touch()
    shared = packet("<xmp:Rating>5</xmp:Rating>", bag("dc:subject", "Rome"), mwg(region("Cy", RIGHT)))
    Path("IMG_1.xmp").write_bytes(shared)
    guess(Ann=LEFT, Bob=RIGHT)
    assert Path("IMG_1.xmp").read_bytes() == shared
    assert (values("Name"), values("subject"), values("Rating")) == (["Cy", "Ann"], ["Rome", "Ann"], ["5"])


@pytest.mark.parametrize(
    "content",
    [b"", tags(Cy=RIGHT)[:-99], b"<!DOCTYPE x []>" + packet(), packet(mwg(region("Cy", RIGHT), size=(300, 300)))],
    ids=["empty", "cut off", "doctype", "cropped since"],
)
def test_an_unusable_sidecar_is_left_alone_and_reported(content):
    SIDECAR.write_bytes(content)
    before = state()
    writer, warned = with_warnings(guess, Ann=LEFT)
    assert f"{SIDECAR}: it was left alone" in warned and writer.failed and state() == before
    assert not with_warnings(guess)[0].failed  # Nobody was recognised, so no name is missing from it.


def test_one_face_from_a_manifest_leaves_the_other_guesses():
    guess(Ann=LEFT, Bob=RIGHT)
    guess(box=LEFT, Cy=LEFT)
    assert values("Name") == ["Bob", "Cy"]


@given(st.text(st.characters(), min_size=1, max_size=12).filter(str.strip) | st.sampled_from(["Unknown", "a/b|c"]))
def test_any_name_gives_valid_xml_that_stays_ours(name):
    with tempfile.TemporaryDirectory() as folder:
        sidecar = Path(save(Path(folder, "IMG_1.jpg")) + ".xmp")
        write(path := str(sidecar.with_suffix("")), [(name, LEFT)])
        first = sidecar.read_bytes()
        write(path, [(name, LEFT)])
        assert sidecar.read_bytes() == first and learnt(path) == [(None, None)]
        assert len(values("Name", sidecar)) == 1 == values("TagsList", sidecar)[0].count("/")
        write(path, [])
        assert not values("Name", sidecar) + values("subject", sidecar) + values("TagsList", sidecar)


def test_an_edit_during_the_run_is_never_lost(monkeypatch):
    writer, entry = guess(), Entry("IMG_1.jpg", None, "IMG_1.jpg")
    SIDECAR.write_bytes(tags(Cy=RIGHT))  # The command has started, but has not reached this picture.
    writer.add(entry, [Answer(entry.path, "match", "Ann", rank=1, box=LEFT)])
    assert values("Name") == ["Cy", "Ann"]

    @contextmanager
    def replacing_too_late(*arguments, real=tagging.replacing, **options):
        SIDECAR.write_bytes(tags(Dee=RIGHT))
        with real(*arguments, **options) as file:
            yield file

    monkeypatch.setattr(tagging, "replacing", replacing_too_late)
    writer, warned = with_warnings(guess, Bob=LEFT)
    assert writer.failed and "has just changed it" in warned
    assert SIDECAR.read_bytes() == tags(Dee=RIGHT) and len(os.listdir()) == 2


def test_a_read_only_sidecar_or_folder_is_reported(monkeypatch):
    SIDECAR.write_bytes(packet()), SIDECAR.chmod(0o444)
    writer, warned = with_warnings(guess, Ann=LEFT)
    assert writer.failed and "read-only" in warned and SIDECAR.read_bytes() == packet()
    SIDECAR.chmod(0o644), SIDECAR.unlink()

    def refuse(*_):
        raise OSError(30, "Read-only file system")

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refuse)  # Permissions would not stop the superuser.
        writer, warned = with_warnings(guess, Ann=LEFT)
    assert writer.failed and warned == f"{SIDECAR} cannot be written: Read-only file system."


@pytest.mark.posix("permissions")
def test_a_sidecar_is_as_private_as_its_picture():
    os.chmod("IMG_1.jpg", 0o600)
    guess(Ann=LEFT)
    assert stat.S_IMODE(SIDECAR.stat().st_mode) == 0o600


def test_links_are_never_written_through(symlink):
    os.mkdir("album"), symlink(os.path.abspath("IMG_1.jpg"), "album/b.jpg")
    guess("album/b.jpg", Ann=LEFT)
    assert values("Name", "album/b.jpg.xmp") == ["Ann"] and not SIDECAR.exists()
    for target in ("album/b.jpg.xmp", "IMG_1.jpg", "nowhere"):
        symlink(target, SIDECAR)
        before = state()
        assert "left alone" in with_warnings(guess, Bob=RIGHT)[1] and state() == before
        SIDECAR.unlink()


def test_pictures_that_are_not_files_are_refused():
    with pytest.raises(OptionError, match="unpack"):
        SidecarWriter([Entry("a.zip/1.jpg", None, b"")])
