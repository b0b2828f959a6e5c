"""An estimator's X and y. Errors use scikit-learn's words wherever its checks demand them."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import check_array

from occamx._convert.arrays import from_arrow
from occamx._convert.design import Design, Encoder, as_design, split_columns
from occamx._convert.tables import as_frame, check_width, refuse_invalid
from occamx._types import Data, FloatArray

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_MANY_ROWS, _FEW_COLUMNS = 50_000, 100


def read_design(
    X: Data, weights: Data, *, intercept: bool, max_columns: float = math.inf
) -> Design:
    """Cells may not be finite: the caller, which reads them all, then uses `check_finite`."""
    _check_shape(X)
    return as_design(
        X, "X", intercept=intercept, check_finite=False, max_columns=max_columns, weights=weights
    )


def check_finite(design: Design) -> None:
    refuse_invalid(design.values, design.encoder.names, "X")


def record_features(estimator: Any, names: tuple[str, ...], *, named: bool) -> None:
    """Set `n_features_in_`, and `feature_names_in_` only if the columns had names."""
    estimator.n_features_in_ = len(names)
    if named:
        estimator.feature_names_in_ = np.array(names, dtype=object)
    elif hasattr(estimator, "feature_names_in_"):
        del estimator.feature_names_in_


def read_new_rows(
    X: Data, encoder: Encoder, estimator: object, *, check_finite: bool = True
) -> FloatArray:
    """Without `check_finite`, the cells are unchecked, and a float32 array stays as it is."""
    if not check_finite and _is_float_matrix(X) and X.shape[1] == encoder.plain_width:
        plain: FloatArray = X
        return plain
    width = _check_shape(X)
    matched_by_name = encoder.named and hasattr(X, "columns")
    if width is not None and not matched_by_name:
        check_width(width, len(encoder.sources), type(estimator).__name__)
    return encoder.encode(X, "X", check_finite=check_finite)


def read_tall_columns(X: Data, encoder: Encoder) -> tuple[NDArray[Any], ...] | None:
    """A tall dataframe's numbers, unchecked, if copying them into a matrix would be most of a call.

    Each column is contiguous float64 or int64. None for all else, which `read_new_rows` takes.
    """
    if not hasattr(type(X), "columns") or not 0 < (encoder.plain_width or 0) <= _FEW_COLUMNS:
        return None
    frame = as_frame(X) if getattr(X, "shape", (0,))[0] >= _MANY_ROWS else None
    if frame is None or tuple(map(str, frame.columns)) != encoder.sources:
        return None
    columns = [
        each if type(each) is np.ndarray else from_arrow(each)
        for each in split_columns(X, frame, "X")
    ]
    plain = [each for each in columns if each is not None and each.dtype.kind in "biuf"]
    if len(plain) < len(columns):
        return None
    kinds = (np.int64 if each.dtype == np.int64 else np.float64 for each in plain)
    return tuple(
        np.require(each, kind, ["C", "A"]) for each, kind in zip(plain, kinds, strict=True)
    )


def check_target(y: Data, estimator: object) -> None:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None")
    if isinstance(y, np.ndarray) and y.dtype.kind == "c":
        check_array(y, ensure_2d=False, input_name="y")
    if getattr(y, "shape", ())[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected"
        warnings.warn(message, DataConversionWarning, stacklevel=4)


def _is_float_matrix(X: Data) -> bool:
    plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype in _FLOATS
    return plain and X.size > 0 and X.flags.aligned


def _check_shape(X: Data) -> int | None:
    """The number of columns, where it shows without converting."""
    shape = getattr(X, "shape", None)
    if isinstance(X, list | tuple) and X:
        shape = (len(X), *np.shape(np.asarray(X[0], dtype=object)))
    if shape is None or hasattr(X, "toarray"):
        return None
    if len(shape) == 1 and hasattr(X, "name"):  # a series can only be a column
        return 1
    if len(shape) == 1:
        raise ValueError("X is one-dimensional. Reshape your data to rows by columns")
    if isinstance(X, np.ndarray) and (X.dtype.kind == "c" or shape[1:] == (0,)):
        check_array(X, input_name="X")
    return int(shape[1]) if len(shape) == 2 else None
