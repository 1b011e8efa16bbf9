"""Eigenfaces of Gabor features, with the variation within each person whitened. It is the default for ready crops.

The features follow C. Liu and H. Wechsler, "Gabor feature based classification using the enhanced Fisher linear
discriminant model for face recognition", IEEE Transactions on Image Processing 11(4), 2002.
"""

from eigenfaces.recognition.classifiers.metrics import Cosine
from eigenfaces.recognition.classifiers.nearest import NearestPictureAndMean
from eigenfaces.recognition.features.gabor import Gabor
from eigenfaces.recognition.features.gabor.rule import GaborRule
from eigenfaces.recognition.inputs import GreyCrop
from eigenfaces.recognition.methods.method import Method
from eigenfaces.recognition.subspaces.mirror import MirrorWhitening

# Both were chosen with scripts/benchmark_accuracy.py.
KEPT = 300  # principal components of each half of the features
RIDGE = 0.15

METHOD = Method(GreyCrop(), Gabor(), MirrorWhitening(KEPT, RIDGE), NearestPictureAndMean, Cosine, GaborRule())
