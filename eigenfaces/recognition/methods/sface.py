"""The features of a deep network, compared by their cosine. It is the default for photographs.

Y. Zhong, W. Deng, J. Hu, D. Zhao, X. Li and D. Wen, "SFace: sigmoid-constrained hypersphere loss for robust face
recognition", IEEE Transactions on Image Processing 30, 2021.
"""

from eigenfaces.detection.geometry import Pose
from eigenfaces.networks.sface import CROP_SIZE
from eigenfaces.recognition.classifiers.metrics import Cosine
from eigenfaces.recognition.classifiers.nearest import NearestMean
from eigenfaces.recognition.features.sface import SFaceFeatures, SFaceRule
from eigenfaces.recognition.inputs import ColourCrop
from eigenfaces.recognition.methods.method import Method
from eigenfaces.recognition.subspaces.unprojected import Unprojected

FRAMING = Pose(56.5 + 63.8j, 101)  # It puts the eyes, the nose and the mouth where they were in the network's training.

METHOD = Method(ColourCrop(CROP_SIZE, FRAMING), SFaceFeatures(), Unprojected(), NearestMean, Cosine, SFaceRule())
