"""Fisherfaces: PCA of the pixels, then the directions that tell the known people apart.

P. Belhumeur, J. Hespanha and D. Kriegman, "Eigenfaces vs. Fisherfaces: recognition using class specific linear
projection", IEEE Transactions on Pattern Analysis and Machine Intelligence 19(7), 1997.
"""

from eigenfaces.recognition.classifiers.metrics import Cosine
from eigenfaces.recognition.classifiers.nearest import NearestPicture
from eigenfaces.recognition.features.gabor.rule import BorrowedGaborRule
from eigenfaces.recognition.features.pixels import Pixels
from eigenfaces.recognition.inputs import GreyCrop
from eigenfaces.recognition.methods.method import Method
from eigenfaces.recognition.subspaces.discriminant import Discriminant

KEPT = 400  # principal components, as for eigenfaces
RIDGE = 0.3  # The paper has none, and drops components instead. Chosen with scripts/benchmark_accuracy.py.

METHOD = Method(GreyCrop(), Pixels(), Discriminant(KEPT, RIDGE), NearestPicture, Cosine, BorrowedGaborRule())
