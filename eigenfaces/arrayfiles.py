"""The named arrays in a .mat, .npz or .npy file."""

from pathlib import Path

import numpy as np

from eigenfaces.arrays import Array
from eigenfaces.errors import DataError, filtered_warnings
from eigenfaces.files import PathLike

ARRAY_SUFFIXES = (".mat", ".npz", ".npy")


def read_arrays(path: PathLike) -> dict[str, Array]:
    """Every array in the file, by name. Nothing is unpickled, so a file cannot run code."""
    try:
        if Path(path).suffix.lower() == ".mat":
            return _read_matlab(path)
        with Path(path).open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            return {"data": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from error
    except NotImplementedError as error:
        raise DataError(f"{path} is a MATLAB 7.3 file. Save it again with save(..., '-v7').") from error
    except Exception as error:  # Damaged bytes make these parsers fail in every possible way.
        if "Object arrays" in str(error):
            raise DataError(f"{path} holds pickled objects, which are unsafe. Save plain arrays instead.") from error
        raise DataError(
            f"{path} is damaged, or is no {Path(path).suffix} file. Get a fresh copy, transferred as binary."
        ) from error


def _read_matlab(path: PathLike) -> dict[str, Array]:
    from scipy.io import loadmat

    # scipy only warns about a variable that it cannot read.
    with Path(path).open("rb") as file, filtered_warnings("error", module=r"scipy\.io|eigenfaces\.arrayfiles"):
        contents = loadmat(file)
    dense = {name: value.toarray() if hasattr(value, "toarray") else value for name, value in contents.items()}
    return {name: value for name, value in dense.items() if isinstance(value, np.ndarray) and name[0] != "_"}
