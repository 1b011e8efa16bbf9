"""The two pretrained networks: YuNet finds faces, and SFace describes a face by 128 numbers.

Both files are from OpenCV's model zoo. `detection/yunet.py` interprets YuNet's output. SFace is under the Apache 2.0
licence, and is described in Y. Zhong, W. Deng, J. Hu, D. Zhao, X. Li and D. Wen, "SFace: sigmoid-constrained
hypersphere loss for robust face recognition", 2021.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eigenfaces.arrays import Array, FloatArray
from eigenfaces.blocks import spans
from eigenfaces.networks.running import Network, load_network, rewritten
from eigenfaces.storage.downloads import Download

YUNET_WEIGHTS = Download(
    "face_detection_yunet_2023mar.onnx",
    "https://huggingface.co/opencv/face_detection_yunet/resolve/3cc26e7f1014a5ee5d74a42acee58bafc9d0a310/"
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)

_SFACE_FILE = "face_recognition_sface_2021dec_int8bq.onnx"
SFACE_WEIGHTS = Download(
    _SFACE_FILE,
    f"https://huggingface.co/opencv/face_recognition_sface/resolve/main/{_SFACE_FILE}",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)
CROP_SIZE = (112, 112)  # of the faces that SFace takes
FEATURES = 128  # the length of its embedding
_FACES_AT_ONCE = 4  # Faster than 1, which reads all the weights for each face, and 16, which overflows the CPU cache.


def load_yunet(download: bool = True) -> Network:
    """Load YuNet from the cache or, with `download`, from the web. Raises `ResourceError` if it is unavailable."""
    return load_network(YUNET_WEIGHTS, _with_free_size, download)


def _with_free_size(path: Path) -> bytes:
    """Make YuNet accept pictures of any size, which is several times quicker for small ones.

    The file declares an input of 640×640, although convolutions take any size. This replaces those two numbers
    with the names h and w, which take as many bytes. That is safe because the checksum fixes the file's contents.
    """
    return path.read_bytes().replace(b"\x0a\x03\x08\x80\x05" * 2, b"\x0a\x03\x12\x01h\x0a\x03\x12\x01w")


class SFace:
    """SFace, from the cache or, with `download`, from the web. Raises `ResourceError` if it is unavailable."""

    def __init__(self, download: bool = True) -> None:
        self._network = load_network(SFACE_WEIGHTS, partial(rewritten, edit=_tidy), download)

    def __call__(self, crops: Array) -> FloatArray:
        """The (m, 128) features, not scaled to unit length, of (m, 112, 112, 3) RGB `crops` from 0 to 255."""
        features = np.empty((len(crops), FEATURES), np.float32)
        for part in spans(len(crops), _FACES_AT_ONCE):
            batch = np.ascontiguousarray(crops[part].transpose(0, 3, 1, 2), np.float32)
            [features[part]] = self._network.run(["fc1"], data=batch)
        return features


def _tidy(graph: Any) -> None:
    """Change SFace's `graph` so that its only input is a batch of faces, and so that it runs twice as fast."""
    del graph.input[1:]  # The file lists its weights as inputs too, so onnxruntime would ask for them.
    del graph.value_info[:]  # These shapes are for one face at a time.
    for end in (*graph.input, *graph.output):
        end.type.tensor_type.shape.dim[0].dim_param = "faces"
    nodes = [new for node in graph.node for new in (_expand_prelu(node, graph) if node.op_type == "PRelu" else [node])]
    graph.ClearField("node")
    graph.node.extend(nodes)


def _expand_prelu(prelu: Any, graph: Any) -> list[Any]:
    """Nodes for y = PRelu(x) as (1 − a)·relu(x) + a·x, where each channel has its slope a.

    onnxruntime lays the pixels out in a special order for convolutions, and would undo that for every PRelu.
    Scaling each channel is itself a convolution, of size 1×1, so these nodes keep that order.
    """
    from onnx import helper, numpy_helper

    (x, slopes), [y] = prelu.input, prelu.output
    a = next(numpy_helper.to_array(weights) for weights in graph.initializer if weights.name == slopes)

    def scaled(source: str, factors: FloatArray, result: str) -> Any:
        graph.initializer.append(numpy_helper.from_array(factors.reshape(-1, 1, 1, 1), f"{result}_factors"))
        return helper.make_node("Conv", [source, f"{result}_factors"], [result], group=len(factors))

    inner, bent, straight = f"{y}_inner", f"{y}_bent", f"{y}_straight"
    if a.max() < 0.99:  # Then 1 − a can go inside the relu, where onnxruntime merges it into the layer before.
        graph.initializer.append(numpy_helper.from_array((1 - a).reshape(-1, 1, 1), f"{inner}_factors"))
        nodes = [helper.make_node("Mul", [x, f"{inner}_factors"], [inner]), helper.make_node("Relu", [inner], [bent])]
        nodes.append(scaled(inner, a / (1 - a), straight))
    else:
        nodes = [helper.make_node("Relu", [x], [inner]), scaled(inner, 1 - a, bent), scaled(x, a, straight)]
    return [*nodes, helper.make_node("Add", [straight, bent], [y])]
