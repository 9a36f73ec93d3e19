"""Array types for annotations, and the one form in which arrays reach kernels."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

# The names tell the reader the element type. It stays `Any` for the type checker because kernels
# mix array elements freely with plain ints and floats.
Array: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[Any]
Bytes: TypeAlias = NDArray[Any]  # uint8
Ints: TypeAlias = NDArray[Any]  # int32
Longs: TypeAlias = NDArray[Any]  # int64
Words: TypeAlias = NDArray[Any]  # uint64, used as bits
Floats: TypeAlias = NDArray[Any]  # float64

# In a kernel, an unsigned element must become signed before it meets other integers.
signed: Any = np.int64


def kernel_array(values: ArrayLike, dtype: DTypeLike) -> Array:
    """Return `values` C-ordered, aligned and writable, copying only when it must.

    numba compiles again for each layout and for read-only arrays, so every array from outside
    passes through here.
    """
    return np.require(values, dtype=dtype, requirements=["C", "A", "W", "E"])
