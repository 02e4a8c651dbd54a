"""The kinds of array that plain Python passes around."""

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Ints = NDArray[np.int64]
Seeds = NDArray[np.uint64]
Floats = NDArray[np.float64]
Features = NDArray[np.float32]
Pixels = NDArray[np.uint8]
Records = NDArray[np.void]
