"""`group` beside dlib's network and Chinese whispers, and `audit` on planted slips.

python benchmark_albums.py [group] [audit] [scale]     # the first two by default
"""

import csv
import io
import shutil
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from benchmark_photographs import DLIB
from benchmarking import EIGENFACES, data_folder, print_table, run, watch
from PIL import Image

from eigenfaces import audit
from eigenfaces.sources.listing import list_sources


def bcubed(groups: Sequence[object], people: Sequence[object]) -> np.ndarray:
    """Precision, recall and F, averaged over the faces (Bagga and Baldwin 1998)."""
    together, same = (np.equal.outer(*[np.unique(each, return_inverse=True)[1]] * 2) for each in (groups, people))
    precision, recall = (
        (together & same).sum(axis=1) @ (1 / each.sum(axis=1)) / len(same) for each in (together, same)
    )
    return np.array([precision, recall, 2 * precision * recall / (precision + recall)])


def timed(*command: object) -> tuple[str, float]:
    start = time.perf_counter()
    return run(*command), time.perf_counter() - start


def grouped(entries: list, folder: Path, with_peer: bool) -> list[np.ndarray]:
    """The scores and seconds of `group`, and of the peer, on shuffled and renamed copies of the `entries`."""
    folder.mkdir()
    entries = [entries[index] for index in np.random.default_rng(0).permutation(len(entries))]
    paths = [shutil.copy(entry.path, folder / f"{n}{Path(entry.path).suffix}") for n, entry in enumerate(entries)]
    text, seconds = timed(*EIGENFACES, "group", folder, "--format", "csv")
    # The labels are those of each photograph's main face, which comes first.
    main = {row["path"]: row["group"] or row["path"] for row in reversed(list(csv.DictReader(io.StringIO(text))))}
    people = [entry.label for entry in entries]
    results = [np.r_[bcubed([main[str(path)] for path in paths], people), seconds]]
    if with_peer:
        (manifest := folder.with_suffix(".csv")).write_text("\n".join(map(str, ["path", *paths])), encoding="utf-8")
        text, seconds = timed(*DLIB, "group", manifest, "-")
        results.append(np.r_[bcubed(text.split(), people), seconds])
    return results


def grouping(data: Path, scratch: Path) -> Iterator[list[str]]:
    orl, lfw = list_sources(data / "orl").entries, list_sources(sorted(data.glob("lfw62p-*.csv"))).entries
    cases = {
        "`unposed`": [list_sources(data / "unposed").entries],
        "`lfw62p`": [lfw],
        "`gt`": [list_sources(data / "gt").entries],
        "`orl`, cropped faces": [orl],
        "5 people of `orl`, 8 draws": [orl[start : start + 50] for start in range(0, 400, 50)],
    }
    for case, (title, draws) in enumerate(cases.items()):
        with_peer = len(draws) == 1 and "--no-peer" not in sys.argv
        ours, *peer = np.mean([grouped(e, scratch / f"{case}-{n}", with_peer) for n, e in enumerate(draws)], 0)
        scores = [" / ".join(f"{score:.2f}" for score in each[:3]) for each in (ours, *peer)]
        yield [
            title,
            scores[0],
            f"{ours[3]:.1f} s",
            *([scores[1], f"{peer[0][3] / ours[3]:.1f}×"] if peer else ["", ""]),
        ]


def planted(source: Path, folder: Path, random: np.random.Generator) -> tuple[int, int]:
    """Plant six wrong names, three near copies and a second name in a copy of `source`. Count hits and false alarms."""
    shutil.copytree(source, folder)
    people = [sorted(each.iterdir()) for each in random.permutation(sorted(folder.glob("*/")))]
    slips = []
    for own, other in zip(people[:6], people[6:12], strict=True):
        picture = random.choice(own)
        slips.append(("mislabelled", picture.rename(other[0].with_name(f"moved{picture.suffix}"))))
    for own, zoom in zip(people[12:15], (0.6, 0.8, 1), strict=True):
        with Image.open(random.choice(own)) as picture:
            copy = picture.resize((round(zoom * picture.width), round(zoom * picture.height)), Image.Resampling.LANCZOS)
            copy.save(own[0].with_name("copy.jpg"), quality=60)
        slips.append(("duplicate", own[0].with_name("copy.jpg")))
    (alias := folder / "alias").mkdir()
    for picture in people[15][::2]:
        picture.rename(alias / picture.name)
    slips.append(("same_person", alias))
    found = [(each.kind, *map(Path, filter(None, (each.path, each.other_path)))) for each in audit(folder)]
    hits = np.array(
        [[kind == f[0] and any(p.is_relative_to(path) for p in f[1:]) for f in found] for kind, path in slips]
    )
    return hits.any(axis=1).sum(), (~hits.any(axis=0)).sum()


def auditing(data: Path, scratch: Path) -> Iterator[list[str]]:
    warnings.simplefilter("ignore")
    for name in ("orl", "gt"):
        draws = np.array([planted(data / name, scratch / f"{name}{n}", np.random.default_rng(n)) for n in range(6)])
        found, false = (f"{each.mean():.1f} ({each.min()} to {each.max()})" for each in draws.T)
        yield [f"`{name}`", found, false, str(len(audit(data / name)))]


def scale(data: Path, scratch: Path) -> Iterator[list[str]]:
    # Faces that the network has described already: 10,000 made-up people, as far apart as real ones.
    described = (
        "import numpy as np; from eigenfaces.recognition.features.sface import SFaceRule;"
        "from eigenfaces.arrays import unit_rows as u; r = np.random.default_rng(0);"
        "n = lambda m: u(r.normal(size=(m, 128)));"
        "x = u(0.37 * n(1) + 0.75 * n(10_000).repeat(10, 0) + 0.6 * n(100_000)).astype('f4');"
        "assert 9_900 < SFaceRule().groups(x, None).max() < 10_100"
    )
    commands = {"100,000 faces that `sface` has described": [sys.executable, "-c", described]}
    commands["all of LFW, by `gabor`"] = [*EIGENFACES, "group", data / "lfw"]
    for title, command in commands.items():
        seconds, memory = watch(*command)
        yield [title, f"{seconds:.0f} s", f"{memory:,.0f} MiB"]


if __name__ == "__main__":
    parts = {
        "group": (grouping, ["BCubed precision / recall / F", "`group`", "time", "dlib", "faster than dlib"]),
        "audit": (auditing, ["", "found of 10", "false alarms", "findings in the clean set"]),
        "scale": (scale, ["`group`", "time", "peak memory"]),
    }
    for part in [word for word in sys.argv[1:] if word in parts] or ["group", "audit"]:
        with tempfile.TemporaryDirectory() as temporary:
            print_table(parts[part][1], parts[part][0](data_folder(), Path(temporary)))
