"""Face tags as ExifTool writes and reads them. Immich uses ExifTool for both."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from PIL import Image
from pillow_heif import from_pillow

from eigenfaces.model.identifying import Answer
from eigenfaces.model.tagging import SidecarWriter
from eigenfaces.sources.entries import Entry
from tests.tags.making import AWKWARD_NAMES, BELOW, LEFT, RIGHT, SIZE, learnt, save, stored, stored_area

pytestmark = pytest.mark.slow

FACES = [(name, (10 + 52 * place, 20 + 25 * place, 40, 50)) for place, name in enumerate(AWKWARD_NAMES)]


@pytest.fixture(scope="module")
def exiftool(missing):
    if not shutil.which("exiftool"):
        missing("needs ExifTool on the PATH")

    def run(*words):
        return subprocess.run(["exiftool", "-q", *words], check=True, stdout=subprocess.PIPE).stdout

    return run


def put(exiftool, fields_by_file):
    """Have ExifTool write the fields into each file, and create the file if it is a missing sidecar."""
    rows = [{"SourceFile": file, **fields} for file, fields in fields_by_file.items()]
    Path("fields.json").write_text(json.dumps(rows, ensure_ascii=False), encoding="utf-8")
    exiftool("-overwrite_original", "-json=fields.json", *fields_by_file)


def get(exiftool, *words):
    return json.loads(exiftool("-json", "-struct", "-n", *words))


def region_info(faces, orientation=1):
    areas = [dict(zip("XYWH", stored_area(box, orientation), strict=True), Unit="normalized") for _, box in faces]
    regions = [{"Name": name, "Type": "Face", "Area": area} for (name, _), area in zip(faces, areas, strict=True)]
    width, height = SIZE[::-1] if orientation > 4 else SIZE
    return {"RegionInfo": {"AppliedToDimensions": {"W": width, "H": height, "Unit": "pixel"}, "RegionList": regions}}


def microsoft_info(faces):
    rectangles = [", ".join(str(value / side) for value, side in zip(box, SIZE * 2, strict=True)) for _, box in faces]
    rows = zip(faces, rectangles, strict=True)
    return {"RegionInfoMP": {"Regions": [{"PersonDisplayName": name, "Rectangle": each} for (name, _), each in rows]}}


def picture(path, orientation):
    if not path.endswith(".heic"):
        return save(path, orientation=orientation)
    (exif := Image.Exif())[0x0112] = orientation
    from_pillow(stored(Image.new("RGB", SIZE), orientation)).save(path, exif=exif.tobytes())
    return path


def guess(path, faces):
    entry = Entry(path, None, path)
    SidecarWriter([entry]).add(entry, [Answer(path, "match", name, rank=1, box=box) for name, box in faces])


def test_we_read_what_exiftool_writes(exiftool):
    fields, pictures = {}, []
    for turn in range(1, 9):
        for suffix in ("jpg", "png", "tif", "webp", "heic", "avif"):
            pictures.append(picture(f"{suffix}{turn}.{suffix}", turn))
            fields[pictures[-1]] = region_info(FACES, turn)
        pictures += [save(f"{name}{turn}.jpg", orientation=turn) for name in ("long", "short", "ms", "ms-beside")]
        fields |= {f"long{turn}.jpg.xmp": region_info(FACES, turn), f"short{turn}.xmp": region_info(FACES, turn)}
        fields |= {f"ms{turn}.jpg": microsoft_info(FACES), f"ms-beside{turn}.xmp": microsoft_info(FACES)}
    pictures += [save("a.gif"), save("a.jp2"), save("extended.jpg")]
    fields |= dict.fromkeys(pictures[-3:], region_info(FACES))
    fields["extended.jpg"] = region_info(FACES)
    fields["extended.jpg"]["RegionInfo"]["RegionList"][0]["Description"] = "long " * 30_000
    put(exiftool, fields)
    assert b"xmp/extension" in Path("extended.jpg").read_bytes()
    assert {path: found for path in pictures if (found := learnt(path)) != FACES} == {}


def test_exiftool_reads_what_we_write(exiftool):
    turns = {picture(f"{turn}.{suffix}", turn): turn for turn in range(1, 9) for suffix in ("jpg", "tif", "heic")}
    for path in turns:
        guess(path, FACES)
    rows = get(exiftool, "-validate", "-warning", "-xmp:all", *(f"{path}.xmp" for path in turns))
    for row, turn in zip(rows, turns.values(), strict=True):
        found, expected = row["RegionInfo"], region_info(FACES, turn)["RegionInfo"]
        assert found["AppliedToDimensions"] == expected["AppliedToDimensions"] and "Warning" not in row
        for ours, theirs in zip(found["RegionList"], expected["RegionList"], strict=True):
            assert (ours["Name"], ours["Type"]) == (theirs["Name"], "Face")
            assert ours["Area"] == pytest.approx(theirs["Area"], abs=1e-6)
        assert row["Subject"] == AWKWARD_NAMES and row["TagsList"] == [f"People/{name}" for name in AWKWARD_NAMES]


def test_taking_turns_with_exiftool_on_one_sidecar(exiftool):
    path, sidecar = save("IMG_1.jpg"), "IMG_1.jpg.xmp"
    put(exiftool, {sidecar: {"Description": "Ä & b", "Subject": ["Rome"], **region_info([("Cy", BELOW)])}})
    guess(path, [("Ann", LEFT), ("Bob", RIGHT), ("Dee", BELOW)])
    put(exiftool, {sidecar: {"Rating": 3}})  # as Immich does
    before = Path(sidecar).read_bytes()
    guess(path, [("Ann", LEFT), ("Bob", RIGHT)])
    assert Path(sidecar).read_bytes() == before and learnt(path) == [("Cy", BELOW)]
    [row] = get(exiftool, sidecar)
    row["RegionInfo"]["RegionList"][1]["Name"] = "Bea"
    put(exiftool, {sidecar: {"RegionInfo": row["RegionInfo"]}})
    guess(path, [("Ann", LEFT), ("Robert", RIGHT)])
    [row] = get(exiftool, sidecar)
    assert [each["Name"] for each in row["RegionInfo"]["RegionList"]] == ["Cy", "Bea", "Robert"]
    assert (row["Description"], row["Rating"], row["Subject"]) == ("Ä & b", 3, ["Rome", "Robert"])
    exiftool("-overwrite_original", "-tagsFromFile", sidecar, "-xmp", path)  # The mark must go with the guess.
    Path(sidecar).unlink()
    assert learnt(path) == [("Cy", BELOW), ("Bea", LEFT)]


def test_a_sidecar_does_not_hide_iptc_or_exif(exiftool):
    older = {
        "IPTC:Keywords": ["Zürich", "Ann"],
        "IPTC:City": "Bern",
        "EXIF:ImageDescription": "湖",
        "EXIF:Artist": "Cy",
    }
    put(exiftool, {save("IMG_1.jpg"): older})
    guess("IMG_1.jpg", [("Ann", LEFT), ("Bob", RIGHT)])
    [row] = get(exiftool, "IMG_1.jpg.xmp")
    assert row["Subject"] == ["Zürich", "Ann", "Bob"] and "TagsList" not in row
    assert (row["City"], row["Description"], row["Creator"]) == ("Bern", "湖", ["Cy"])
