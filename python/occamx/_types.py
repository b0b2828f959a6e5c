"""Type aliases shared by every topic."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

BoolArray: TypeAlias = NDArray[np.bool_]
FloatArray: TypeAlias = NDArray[np.float64]
IntArray: TypeAlias = NDArray[np.int64]

Data: TypeAlias = Any
"""A list, array, masked array, or a pandas, polars or Arrow column or table."""

RandomState: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"
