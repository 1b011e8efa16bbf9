"""The file of YuNet, the network that finds faces. `detection/yunet.py` interprets its output."""

from pathlib import Path

from eigenfaces.networks.running import Network, load_network
from eigenfaces.storage.downloads import Download

WEIGHTS = Download(
    "face_detection_yunet_2023mar.onnx",
    "https://huggingface.co/opencv/face_detection_yunet/resolve/3cc26e7f1014a5ee5d74a42acee58bafc9d0a310/"
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)


def load_yunet(download: bool = True) -> Network:
    """The network, from the cache or, with `download`, from the web. Raises `ResourceError` if it is unavailable."""
    return load_network(WEIGHTS, _with_free_size, download)


def _with_free_size(path: Path) -> bytes:
    """The same network for pictures of any size, which is several times quicker on small ones.

    The file declares an input of 640×640, although convolutions take any size. This replaces those two numbers
    with the names h and w, which take as many bytes. That is safe because the checksum fixes the file's contents.
    """
    return path.read_bytes().replace(b"\x0a\x03\x08\x80\x05" * 2, b"\x0a\x03\x12\x01h\x0a\x03\x12\x01w")
