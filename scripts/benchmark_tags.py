"""What looking for face tags adds to reading a folder that has none, in seconds of processor time.

python scripts/benchmark_tags.py [--sample N]

With --sample, the time for reading the photographs is estimated from N of them, which is much quicker.
"""

import argparse
import time
import warnings
from dataclasses import replace

from benchmarking import data_folder, print_table

from eigenfaces import load_faces
from eigenfaces.images.labelling import with_tags
from eigenfaces.sources.listing import list_sources


def seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def measure(name, sample):
    listing = list_sources(folder := data_folder() / name)
    count = len(listing.entries)
    looking = min(seconds(with_tags, listing) for _ in range(3))
    some = replace(listing, entries=listing.entries[:: max(1, count // (sample or count))], has_read_tags=True)
    load_faces(replace(some, entries=some.entries[:2]))  # This loads the libraries and the detector.
    reading = seconds(list_sources, folder) + seconds(load_faces, some) * count / len(some.entries)
    return f"`{name}`", f"{count:,}", f"{reading:.2f} s", f"{looking:.3f} s", f"{looking / reading:.1%}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int)
    sample = parser.parse_args().sample
    warnings.simplefilter("ignore")
    rows = (measure(*each) for each in [("orl", None), ("lfw", None), ("lfw-photos", sample)])
    print_table(["Folder", "Pictures", "Reading", "Looking for tags", "Share"], rows)
