"""The recognition methods. Each is one line that chooses the steps, under the paper that describes it."""

from dataclasses import dataclass

from eigenfaces.recognition.classifiers import Classifier, NearestMean, NearestPicture, NearestPictureAndMean
from eigenfaces.recognition.features import Features, Pixels
from eigenfaces.recognition.features.gabor import Gabor
from eigenfaces.recognition.features.gabor.rule import BorrowedGaborRule, GaborRule
from eigenfaces.recognition.features.lbp import PatternHistograms
from eigenfaces.recognition.features.sface import Embeddings, SFaceRule
from eigenfaces.recognition.metrics import ChiSquare, Cosine, Euclidean, Metric
from eigenfaces.recognition.rule import StrangerRule
from eigenfaces.recognition.subspaces import Subspace, Unprojected
from eigenfaces.recognition.subspaces.discriminant import Discriminant
from eigenfaces.recognition.subspaces.kernel import KernelComponents
from eigenfaces.recognition.subspaces.mirror import MirrorWhitening
from eigenfaces.recognition.subspaces.principal import KEPT, Principal
from eigenfaces.recognition.subspaces.two_dimensional import ColumnDistance, RowComponents

# These were chosen with scripts/benchmark_accuracy.py.
FISHER_RIDGE = 0.3  # The paper has no ridge, and drops components instead.
GABOR_KEPT, GABOR_RIDGE = 300, 0.15  # for each half of the features


@dataclass(frozen=True)
class Method:
    """One choice for each step."""

    features: Features  # faces → vectors
    subspace: Subspace  # vectors → coordinates
    classifier: type[Classifier]  # coordinates → a distance to each person
    metric: type[Metric]  # the distance that the classifier uses, unless the user chooses another
    strangers: StrangerRule  # distances → match or unknown


DEFINITIONS = {
    # Eigenfaces: PCA of the pixels, and the nearest neighbour.
    # M. Turk and A. Pentland, "Eigenfaces for recognition", Journal of Cognitive Neuroscience 3(1), 1991.
    "eigen": Method(Pixels(), Principal(), NearestPicture, Euclidean, BorrowedGaborRule()),
    # Fisherfaces: PCA of the pixels, then the directions that tell the known people apart.
    # P. Belhumeur, J. Hespanha and D. Kriegman, "Eigenfaces vs. Fisherfaces: recognition using class specific linear
    # projection", IEEE Transactions on Pattern Analysis and Machine Intelligence 19(7), 1997.
    "fisher": Method(Pixels(), Discriminant(KEPT, FISHER_RIDGE), NearestPicture, Cosine, BorrowedGaborRule()),
    # Two-dimensional PCA and kernel eigenfaces. Their files in subspaces/ cite the papers.
    "2dpca": Method(Pixels(), RowComponents(), NearestPicture, ColumnDistance, BorrowedGaborRule()),
    "kernel": Method(Pixels(), KernelComponents(), NearestPicture, Euclidean, BorrowedGaborRule()),
    # Local binary pattern histograms, compared by the chi-square distance. Nothing is learnt.
    # T. Ahonen, A. Hadid and M. Pietikäinen, "Face description with local binary patterns: application to face
    # recognition", IEEE Transactions on Pattern Analysis and Machine Intelligence 28(12), 2006.
    "lbph": Method(PatternHistograms(), Unprojected(), NearestPicture, ChiSquare, BorrowedGaborRule()),
    # Eigenfaces of Gabor features, with the variation within each person whitened. The default for cropped faces.
    # C. Liu and H. Wechsler, "Gabor feature based classification using the enhanced Fisher linear discriminant model
    # for face recognition", IEEE Transactions on Image Processing 11(4), 2002.
    "gabor": Method(Gabor(), MirrorWhitening(GABOR_KEPT, GABOR_RIDGE), NearestPictureAndMean, Cosine, GaborRule()),
    # The embeddings of a deep network, compared by their cosine. The default for photographs.
    # Y. Zhong, W. Deng, J. Hu, D. Zhao, X. Li and D. Wen, "SFace: sigmoid-constrained hypersphere loss for robust face
    # recognition", IEEE Transactions on Image Processing 30, 2021.
    "sface": Method(Embeddings(), Unprojected(), NearestMean, Cosine, SFaceRule()),
}
