"""The arguments that only generalised linear models have."""

from typing import Any

import numpy as np

from occamx._convert import as_table, as_vector, check_positive
from occamx._types import Data, FloatArray


def read_offset(offset: Data, rows: int, predictors: int) -> FloatArray:
    """A column a predictor. With more than two classes, each is measured from the first's."""
    if predictors == 1:
        if np.isscalar(offset):
            offset = np.full(rows, offset)
        return as_vector(offset, "offset", length=rows)[:, np.newaxis]
    classes = predictors + 1
    if np.isscalar(offset):
        offset = np.full((rows, classes), offset)
    values: FloatArray = as_table(offset, "offset").values
    if values.shape != (rows, classes):
        raise ValueError(
            f"offset must have a column for each class, shape {(rows, classes)}, "
            f"but has shape {values.shape}"
        )
    return values[:, 1:] - values[:, :1]


def read_prior_scale(value: Any) -> float | None:
    if value is not None and not 1e-9 <= check_positive(value, "prior_scale") <= 1e9:
        raise ValueError(f"prior_scale must be None or between 1e-9 and 1e9, got {value}")
    return None if value is None else float(value)
