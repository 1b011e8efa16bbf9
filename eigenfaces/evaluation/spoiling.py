"""Spoiling test pictures, to see how much a method can bear.

Both kinds follow J. Wright, A. Yang, A. Ganesh, S. Sastry and Y. Ma, "Robust face recognition via sparse
representation", IEEE Transactions on Pattern Analysis and Machine Intelligence 31(2), 2009. Their block shows an
unrelated picture, and ours is black.
"""

import reprlib
from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import Grey
from eigenfaces.errors import OptionError
from eigenfaces.images.faces import fingerprint
from eigenfaces.images.splits import read_share


class Spoiling(NamedTuple):
    """Damage to a `share` of the pixels, by a black "block" or by "noise"."""

    kind: str
    share: float

    @classmethod
    def several(cls, text: str) -> list["Spoiling | None"]:
        """Those in a `text` such as none,block:0.1,0.2,noise:30%. None is no spoiling."""
        spoilings: list[Spoiling | None] = []
        kind = ""
        for part in str(text).lower().split(","):
            named, _, amount = part.rpartition(":")
            kind, share = named.strip() or kind, read_share(amount)
            if part.strip() != "none" and (kind not in ("block", "noise") or share is None):
                raise OptionError(
                    f"--spoil takes none, block:SHARE or noise:SHARE, such as block:30%, not {reprlib.repr(part)}."
                )
            spoilings.append(cls(kind, share) if share else None)
        return spoilings

    def __str__(self) -> str:
        return f"{self.kind}:{self.share}"

    def apply(self, face: Grey, seed: int) -> None:
        """Spoil an (h, w) `face` in place. How depends only on it and the `seed`, so it is the same in every run."""
        random, (height, width) = np.random.default_rng([seed, int.from_bytes(fingerprint(face))]), face.shape
        if self.kind == "noise":
            lost = random.permutation(face.size)[: round(self.share * face.size)]
            face.flat[lost] = random.integers(0, 256, len(lost))
        else:
            down = max(1, round(height * self.share**0.5))
            across = min(width, round(self.share * face.size / down))
            top, left = random.integers(height - down + 1), random.integers(width - across + 1)
            face[top : top + down, left : left + across] = 0
