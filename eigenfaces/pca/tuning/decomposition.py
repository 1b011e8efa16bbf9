"""Running one of the textbook routes on data of any size."""

from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import FloatArray
from eigenfaces.blocks import Rows
from eigenfaces.pca.checks import Components, working_type
from eigenfaces.pca.covariance import by_covariance
from eigenfaces.pca.gram import by_gram
from eigenfaces.pca.svd import by_svd
from eigenfaces.pca.tuning.blocks import Blocks, choose_origin
from eigenfaces.pca.tuning.matrix import CentredMatrix
from eigenfaces.pca.tuning.rounding import mend_gram, mend_svd

SOLVERS = ("gram", "covariance", "svd")


class Decomposition(NamedTuple):
    """What a route found. Null directions are left out, and sums of squares are not yet divided by m − 1."""

    mean: FloatArray  # (n,)
    scale: FloatArray | None  # (n,) what each feature was divided by
    total: float  # the sum of squares in all directions
    squares: FloatArray  # (k,) the sum of squares along each component, largest first
    components: FloatArray  # (k, n) orthonormal rows


def decompose(rows: Rows, solver: str, wanted: Components, divisor: int | None = None) -> Decomposition:
    """At least the `wanted` components of (m, n) `rows`, if it has them, by the route that `solver` names.

    With a `divisor`, each feature is first scaled so that its sum of squares over that divisor is 1.
    """
    dtype, most = working_type(rows), min(rows.shape)
    count = min(wanted, most) if isinstance(wanted, int) else most
    # Leaving the mean in costs precision, of which weak components have less to spare than the leading ones.
    tolerable = 0 if divisor or solver == "svd" else 16 if count <= most / 8 else 4
    origin, scale = choose_origin(rows, dtype, tolerable), None
    if divisor:
        spread = np.sqrt(Blocks(rows, dtype, origin).moments()[1] / divisor).astype(dtype)
        scale = np.where(spread > 0, spread, dtype.type(1))
    A = CentredMatrix(Blocks(rows, dtype, origin, scale), wanted if isinstance(wanted, float) and wanted < 1 else None)
    if solver == "gram":
        squares, components = mend_gram(*by_gram(A, count))
    elif solver == "covariance":
        squares, components = by_covariance(A, count)
    else:
        squares, components = mend_svd(*by_svd(A, most), A.blocks, A.column_squares)
    offset = A.offset if scale is None else A.offset * scale
    return Decomposition(
        (offset if origin is None else offset + origin).astype(dtype), scale, A.total, squares, components
    )
