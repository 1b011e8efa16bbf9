"""Eigenfaces: PCA of the pixels, and the nearest neighbour.

M. Turk and A. Pentland, "Eigenfaces for recognition", Journal of Cognitive Neuroscience 3(1), 1991.
"""

from eigenfaces.recognition.classifiers.metrics import Euclidean
from eigenfaces.recognition.classifiers.nearest import NearestPicture
from eigenfaces.recognition.features.gabor.rule import BorrowedGaborRule
from eigenfaces.recognition.features.pixels import Pixels
from eigenfaces.recognition.inputs import GreyCrop
from eigenfaces.recognition.methods.method import Method
from eigenfaces.recognition.subspaces.principal import Principal

KEPT = 400  # That is every component of a set of ORL's size, and it bounds the cost of a large set.

METHOD = Method(GreyCrop(), Pixels(), Principal(KEPT), NearestPicture, Euclidean, BorrowedGaborRule())
