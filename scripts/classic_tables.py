"""The classic ORL and Yale B tables, for every method. `--short` takes fewer repeats and smaller faces."""

import math
import re
import sys

from benchmarking import data_folder

from eigenfaces import evaluate, load_faces, typeset
from eigenfaces.recognition import METHODS

# Yale B's usual subsets, by the greatest angle between the light and the camera. Two lights at 51° count as 50°.
SUBSETS = {25: "to 25°", 52: "to 50°", 77: "to 77°", 180: "wider"}


def light_subset(path: str) -> str:
    """That of a picture such as yaleB01_P00A+020E-40.pgm, whose name gives the light's azimuth and elevation."""
    azimuth, elevation = (math.radians(int(angle)) for angle in re.search(r"A([-+]\d+)E([-+]\d+)", path).groups())
    angle = math.degrees(math.acos(math.cos(azimuth) * math.cos(elevation)))
    return next(name for limit, name in SUBSETS.items() if round(angle, 6) <= limit)


def show(title: str, source: object, **options: object) -> None:
    """Every method with its own settings, and then the papers' eigenfaces with CRC and with LRC."""
    results = evaluate(source, method=[each for each in METHODS if each != "sface"], **options) + evaluate(
        source, method="eigen", classifier=["crc", "lrc"], **options
    )
    print(f"{title}\n\n{typeset(results)}\n", flush=True)


if __name__ == "__main__":
    data, short = data_folder(), "--short" in sys.argv
    repeats, size = (1, "42x48") if short else (10, None)
    orl = load_faces(data / "orl")
    train, test = (load_faces(data / f"yaleb-{side}.csv", size=size) for side in ("train", "test"))
    yaleb = load_faces([data / "yaleb-train.csv", data / "yaleb-test.csv"], size=size)
    show("ORL, by the pictures of each person that are trained on.", orl, split="random:2,3,5,7", repeats=repeats)
    show("ORL, in its fixed protocols.", orl, split="first:5" if short else "first:5,loo")
    show("Yale B, trained on light from the front, by the angle of the light.", train, probe=test, by=light_subset)
    show("Yale B, by the pictures trained on.", yaleb, split="random:8" if short else "random:8,16,32", repeats=repeats)
