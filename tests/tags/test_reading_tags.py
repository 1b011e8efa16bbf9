"""Which labels and boxes the face tags give. No face is needed for that, so the pictures are blank."""

import logging
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from eigenfaces.errors import DataError, XmpError
from eigenfaces.images import tags as tags_module
from eigenfaces.images.index import Index
from eigenfaces.images.labelling import with_tags
from eigenfaces.sources.listing import list_sources
from eigenfaces.sources.regions import Area, microsoft_regions, mwg_regions
from eigenfaces.sources.xmp import LARGEST_PACKET, Packet
from tests.tags.making import (
    AWKWARD_NAMES,
    BELOW,
    LEFT,
    RIGHT,
    SIZE,
    learnt,
    microsoft,
    mwg,
    packet,
    region,
    save,
    tags,
    with_warnings,
)

BOTH = [("Ann", LEFT), ("Bob", RIGHT)]


@pytest.mark.parametrize("place", ["embedded", "portrait.jpg.xmp", "portrait.xmp", "portrait.XMP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_both_conventions_in_every_place_and_orientation(place, orientation):
    regions = [region(name, box, orientation=orientation) for name, box in BOTH]
    for part in (mwg(*regions, size=SIZE[::-1] if orientation > 4 else SIZE), microsoft(Ann=LEFT, Bob=RIGHT)):
        save("portrait.jpg", packet(part) if place == "embedded" else None, orientation)
        if place != "embedded":
            Path(place).write_bytes(packet(part))
        assert learnt() == learnt("portrait.jpg") == BOTH


@given(st.builds(Area, *[st.floats(0.01, 0.99)] * 4), st.integers(1, 8))
def test_turning_an_area_can_be_undone(area, orientation):
    assert area.upright(orientation).stored(orientation) == pytest.approx(area)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_awkward_names_are_read_as_they_are(encoding):
    boxes = [(50 * place, 20, 40, 40) for place in range(len(AWKWARD_NAMES))]
    save("a.jpg")
    Path("a.xmp").write_bytes(packet(mwg(*map(region, AWKWARD_NAMES, boxes))).decode().encode(encoding))
    assert learnt() == list(zip(AWKWARD_NAMES, boxes, strict=True))


def test_pets_focus_points_and_unnamed_regions_are_skipped():
    others = [
        region("Rex", RIGHT, "Pet"),
        region("AF", LEFT, "Focus"),
        *(region(n, BELOW) for n in (None, " ", "Unknown")),
    ]
    save("IMG_1.jpg", packet(mwg(*others, region("Ann", LEFT)), microsoft(Rex=RIGHT, Ann=LEFT)))
    assert learnt() == [("Ann", LEFT)]
    save("IMG_1.jpg", packet(mwg(*others)))
    assert learnt() == [(None, None)]


def test_a_sidecar_overrules_the_picture_face_by_face():
    save("a.jpg", tags(Ann=LEFT, Bob=RIGHT, Cy=BELOW))
    Path("a.jpg.xmp").write_bytes(tags(Anna=(42, 28, 60, 84), Cy=(300, 200, 50, 50)))
    assert learnt() == [("Anna", (42, 28, 60, 84)), ("Cy", (300, 200, 50, 50)), ("Bob", RIGHT)]


def test_a_short_sidecar_is_shared_with_a_raw_file_but_not_with_another_picture():
    save("a.jpg")
    Path("a.cr2").write_bytes(b"II*\0\0\0\0\0CR\x02")
    Path("a.xmp").write_bytes(packet(mwg(region("Ann", LEFT), size=(4020, 3010))))
    assert learnt() == [("Ann", LEFT)]
    save("a.jpg", tags(Bea=LEFT))  # Then the sidecar is only the raw file's.
    assert learnt() == [("Bea", LEFT)]
    save("a.jpg"), save("a.png", image=Image.new("L", (800, 600)))
    Path("a.xmp").write_bytes(tags(Ann=LEFT))
    assert [entry.path for entry in with_tags(list_sources(["a.jpg", "a.png"])).entries if entry.box] == ["a.jpg"]
    meant = "<photoshop:SidecarForExtension>PNG</photoshop:SidecarForExtension>"
    Path("a.xmp").write_bytes(packet(meant, mwg(region("Ann", LEFT))))
    assert [entry.path for entry in with_tags(list_sources(["a.jpg", "a.png"])).entries if entry.box] == ["a.png"]


def test_regions_follow_a_resized_picture_but_not_a_cropped_one():
    save("small.jpg", tags(Ann=LEFT), image=Image.new("L", (200, 150)))
    save("cropped.jpg", tags(Bob=LEFT), image=Image.new("L", (300, 300)))
    found, warned = with_warnings(learnt)
    assert found == [("Ann", (20, 15, 30, 40))] and "cropped.jpg, which were made for a picture of another" in warned
    with pytest.raises(DataError, match="None of the face tags fits"):
        with_warnings(learnt, "cropped.jpg")


def labels_for(files, **options):
    """The labels for pictures with these paths. Each has the tags that are given as its value."""
    for path, names in files.items():
        save(path, tags(**dict(zip(names.split(), [LEFT, RIGHT], strict=False))) if names else None)
    return " ".join(f"{label}{'*' * bool(box)}" for label, box in learnt(**options))


@pytest.mark.parametrize(
    ("files", "expected"),  # A star marks a face that a tag has chosen.
    [
        ({"Cy_1.jpg": "Ann Bob"}, "Ann* Bob*"),
        ({"IMG_1.jpg": "", "IMG_2.jpg": "Ann", "Paris.jpg": "", "portrait.jpg": ""}, "Ann*"),
        ({"beach_1.jpg": "", "beach_2.jpg": "", "beach_3.jpg": "", "party.jpg": "Ann"}, "Ann*"),
        ({"Rome_1.jpg": "Ann", "Rome_2.jpg": "Bob", "Oslo_1.jpg": "", "Oslo_2.jpg": ""}, "Ann* Bob*"),
        ({"Ann_1.jpg": "", "Ann_2.jpg": "", "Ann_3.jpg": "Bob", "Cy_1.jpg": "", "Cy_2.jpg": ""}, "Ann Ann Bob* Cy Cy"),
        ({"ann_1.jpg": "Ann_Lee", "ann_2.jpg": "", "Bob.jpg": "", "portrait.jpg": ""}, "Ann_Lee* Ann_Lee Bob"),
        ({"Ann/1.jpg": "Bob Ann", "Ann/2.jpg": "", "Bob/1.jpg": "Cy Bob"}, "Ann* Ann Bob*"),
        ({"zoe/1.jpg": "Bob Zoë_Lee", "bob/1.jpg": ""}, "bob zoe*"),
        ({"Rome/1.jpg": "Ann", "Rome/2.jpg": "", "Oslo/1.jpg": "Bob", "Oslo/2.jpg": ""}, "Bob* Ann*"),
        ({"Rome/IMG_1.jpg": "Ann", "Rome/IMG_2.jpg": "", "Rome/IMG_3.jpg": ""}, "Ann*"),
        ({"Holiday/1.jpg": "Ann Bob", "Holiday/2.jpg": "", "Party/1.jpg": "Ann", "Work/1.jpg": ""}, "Ann* Bob* Ann*"),
        ({"2023/Rome/1.jpg": "Ann", "2023/Rome/2.jpg": "Bob", "2024/Oslo/1.jpg": ""}, "Ann* Bob*"),
    ],
)
def test_how_tags_go_with_the_names_in_paths(files, expected):
    assert labels_for(files) == expected


def test_a_stray_tag_does_not_replace_the_folders_but_is_reported():
    labels, warned = with_warnings(labels_for, {"Mum/1.jpg": "Ann", "Mum/2.jpg": "", "Dad/1.jpg": ""})
    assert labels == "Dad Mum Mum" and "the face tags in 1 picture were not used" in warned


def test_given_labels_stay_and_tags_only_choose_the_face():
    assert labels_for({"Bob-x.jpg": "Ann Bob", "Cy-x.jpg": "Dee"}, labels="^[^-]+") == "Bob* Cy"
    Path("list.csv").write_text("path,label\nBob-x.jpg,Bob\n", encoding="utf-8")
    assert learnt("list.csv") == [("Bob", RIGHT)]
    Path("list.csv").write_text("path,label,box\nBob-x.jpg,Bob,1 2 30 40\nCy-x.jpg,,\n", encoding="utf-8")
    assert learnt("list.csv") == [("Bob", (1, 2, 30, 40)), (None, None)]


def test_the_pictures_that_are_left_out_are_named(caplog):
    with caplog.at_level(logging.INFO, "eigenfaces"):
        labels_for({"IMG_1.jpg": "", "IMG_2.jpg": "Ann Bob"})
    assert "2 faces in 1 picture from the face tags" in caplog.text and "Left out 1 picture" in caplog.text


def test_a_tagged_cropped_face_stays_a_cropped_face():
    save("1.jpg", packet(mwg(region("Ann", LEFT), size=None)), image=Image.new("L", (92, 112)))
    assert learnt() == [("Ann", None)]


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_sidecars_are_read_in_archives_and_are_not_stray_files(kind):
    save("album/a.jpg"), save("album/b.jpg"), save("album/c.jpg", tags(Cy=BELOW))
    Path("album/a.jpg.xmp").write_bytes(tags(Ann=LEFT))
    Path("album/b.xmp").write_bytes(tags(Bob=RIGHT))
    Path("album/notes.txt").touch()
    for source in ("album", shutil.make_archive("album", kind, ".", "album")):
        assert learnt(source) == [*BOTH, ("Cy", BELOW)]
        assert list_sources(source).other_files == 1
    assert len(list_sources(sorted(Path("album").glob("[abc].*"))).entries) == 3  # as a shell's wildcard gives them
    with pytest.raises(DataError, match="Give the picture") as caught:
        list_sources(["album/b.xmp"], keep_going=True)
    assert caught.type is DataError  # A batch would take NoPicturesError for success.


LAUGHS = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
BROKEN = {
    "cut off": lambda: tags(Bob=LEFT)[:-150],
    "empty": lambda: b"",
    "binary": lambda: bytes(range(256)),
    "not XMP": lambda: b"<html/>",
    "control character": lambda: tags(Bob=LEFT).replace(b"Bob", b"B\x1b[2Job"),
    "entities": lambda: f'<!DOCTYPE x [<!ENTITY e0 "ha">{LAUGHS}]>'.encode() + packet("<dc:title>&e11;</dc:title>"),
    "local file": lambda: b'<!DOCTYPE x [<!ENTITY e SYSTEM "b.jpg.xmp">]>' + packet("<dc:title>&e;</dc:title>"),
    "entities in UTF-16": lambda: ('<!DOCTYPE x [<!ENTITY e "Bob">]>' + tags(Bob=LEFT).decode()).encode("utf-16"),
    "hidden markup": lambda: b'<?xml version="1.0" encoding="UTF-7"?>+ADw-' + tags(Bob=LEFT).partition(b"?><")[2],
    "many descriptions": lambda: packet("</rdf:Description><rdf:Description>" * 500),
    "deep": lambda: packet("<a>" * 5000, "</a>" * 5000),
    "many elements": lambda: packet("<a/>" * 300_000),
    "many attributes": lambda: packet("<a ", *(f'a{n}="" ' for n in range(300_000)), "/>"),
    "many regions": lambda: packet(mwg(region("Bob", LEFT) * 1001)),
    "huge": lambda: tags(Bob=LEFT) + b" " * LARGEST_PACKET,
    **{f"x={x}": lambda x=x: tags(Bob=LEFT).replace(b'x="0.175"', b'x="%s"' % x.encode()) for x in ("nan", "", "7")},
    "rectangle": lambda: packet(microsoft(Bob=LEFT)).replace(b"0.1, ", b""),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_broken_xmp_gives_a_warning_that_names_the_file(fault):
    save("IMG_1.jpg"), save("b.jpg")
    Path("IMG_1.jpg.xmp").write_bytes(BROKEN[fault]())
    Path("b.jpg.xmp").write_bytes(tags(Ann=LEFT))
    found, warned = with_warnings(learnt)
    assert found == [("Ann", LEFT)] and "IMG_1.jpg.xmp" in warned and "\n" not in warned


def test_broken_embedded_xmp_is_reported_and_the_sidecar_is_used():
    save("a.jpg", tags(Bob=LEFT)[:-150])
    Path("a.xmp").write_bytes(tags(Ann=LEFT))
    Path("a.jpg.xmp").mkdir()
    found, warned = with_warnings(learnt, "a.jpg")
    assert found == [("Ann", LEFT)] and "in a.jpg cannot be read" in warned and "in a.jpg.xmp cannot" in warned


@given(st.data())
def test_damage_never_raises_anything_else(data):
    content = bytearray(packet(mwg(region("Ann", LEFT)), microsoft(Bob=RIGHT)))
    start = data.draw(st.integers(700, len(content)))
    content[start : start + data.draw(st.integers(0, 9))] = data.draw(st.text('<>/"=&;e-.9 ', max_size=4)).encode()
    try:
        mwg_regions(parsed := Packet(bytes(content))), microsoft_regions(parsed)
    except XmpError as error:
        assert str(error).startswith("it ")


def test_an_index_spares_opening_pictures_without_tags_and_holds_no_names(monkeypatch):
    save("album/a.jpg", tags(Annabel=LEFT)), save("album/b.jpg", packet()), save("album/c.jpg", orientation=6)
    index, opened, read = Index.at("faces.sqlite"), [], tags_module.read_embedded
    with_tags(list_sources("album"), index=index)
    Path("album/c.xmp").write_bytes(packet(mwg(region("Bob", RIGHT, orientation=6), size=SIZE[::-1])))
    monkeypatch.setattr(tags_module, "read_embedded", lambda file, name: opened.append(name) or read(file, name))
    entries = with_tags(list_sources("album"), index=index).entries
    assert [(entry.label, entry.box) for entry in entries] == [("Annabel", LEFT), ("Bob", RIGHT)]
    assert [Path(name).name for name in opened] == ["a.jpg"] and b"Annabel" not in Path("faces.sqlite").read_bytes()


def test_a_folder_without_tags_needs_no_parser():
    save("Ann/1.jpg"), save("Bob/1.png"), save("Cy/1.jpg", packet("<xmp:Rating>4</xmp:Rating>"))
    code = "import sys, eigenfaces; eigenfaces.load_faces('.', detect='never'); sys.exit('lxml' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
