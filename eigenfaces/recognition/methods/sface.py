"""The features of a deep network, compared by their cosine. It is the default for photographs.

Y. Zhong, W. Deng, J. Hu, D. Zhao, X. Li and D. Wen, "SFace: sigmoid-constrained hypersphere loss for robust face
recognition", IEEE Transactions on Image Processing 30, 2021.
"""

from eigenfaces.recognition.classifiers.metrics import Cosine
from eigenfaces.recognition.classifiers.nearest import NearestMean
from eigenfaces.recognition.features.sface import SFaceFeatures, SFaceRule
from eigenfaces.recognition.inputs import Embedding
from eigenfaces.recognition.methods.method import Method
from eigenfaces.recognition.subspaces.unprojected import Unprojected

METHOD = Method(Embedding(), SFaceFeatures(), Unprojected(), NearestMean, Cosine, SFaceRule())
