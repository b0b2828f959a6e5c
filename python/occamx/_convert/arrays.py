"""Lists, arrays and columns to numpy. NaN, None, null, pandas' NA and masked all become NaN."""

import datetime
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamx._native import core
from occamx._types import BoolArray, Data, FloatArray

_MISSING_TYPE_NAMES = frozenset({"NoneType", "NAType", "NaTType", "MaskedConstant"})
_KIND_NAMES = {"c": "complex numbers", "M": "dates", "m": "durations", "V": "records"}


def as_numbers(data: Data, name: str) -> NDArray[Any]:
    """An aligned, native-endian array of bools, integers or floats, with any shape and strides.

    It shares memory with `data` where it can, and keeps the dtype unless cells are missing.
    """
    array = as_array(data, name)
    dtype = array.dtype
    if dtype.kind == "O":
        array = _from_objects(array, name)
    elif dtype.kind not in "biuf":
        found = _KIND_NAMES.get(dtype.kind, "text")
        raise TypeError(f"{name} must hold real numbers, but holds {found} ({dtype})")
    elif not (dtype.isnative and array.flags.aligned):
        array = array.astype(dtype.newbyteorder("="))
    if (mask := _mask(data, array.ndim)) is not None:
        array = np.where(mask, np.nan, array)
    return array


def as_vector(
    data: Data, name: str, *, length: int | None = None, allow_missing: bool = False
) -> FloatArray:
    """A contiguous vector of finite float64. A table of one column counts as a vector."""
    numbers = _flatten(as_numbers(data, name), name, length)
    vector = np.ascontiguousarray(numbers, np.float64)
    if numbers.dtype.kind == "f" and (at := first_invalid(vector, allow_missing=allow_missing)):
        raise ValueError(f"{name} has {describe_invalid(vector[at])} at row {at[0]}")
    return vector


def as_weights(data: Data, length: int, name: str = "sample_weight") -> FloatArray | None:
    """Non-negative weights that are not all zero, or None for None."""
    if data is None:
        return None
    weights = as_vector(data, name, length=length)
    refuse_where(weights < 0, weights, f"{name} cannot be negative")
    if not weights.any():
        raise ValueError(f"{name} must have at least one non-zero weight, but all are zero")
    return weights


def as_counts(data: Data, name: str, *, length: int | None = None) -> FloatArray:
    """Non-negative whole numbers, held as float64."""
    counts = as_vector(data, name, length=length)
    wrong = (counts < 0) | (counts != np.floor(counts))
    refuse_where(wrong, counts, f"{name} must hold counts (whole numbers from 0 up)")
    return counts


def as_binary(data: Data, name: str) -> BoolArray:
    """Zeros and ones of any shape as bools. They are checked first: a cast would pass 0.7."""
    array = as_numbers(data, name)
    if array.dtype.kind == "b":
        return array
    ones: BoolArray = array == 1
    if not (ones | (array == 0)).all():
        raise not_binary(array, name)
    return ones


def not_binary(array: NDArray[Any], name: str) -> ValueError:
    """The error that shows the first element which is neither 0 nor 1."""
    position = np.unravel_index(((array != 0) & (array != 1)).argmax(), array.shape)
    value = "missing" if np.isnan(array[position]) else array[position]
    index = ", ".join(map(str, position))
    return ValueError(f"{name} must hold only 0 and 1, but {name}[{index}] is {value}")


def as_times(data: Data, name: str, *, length: int | None = None) -> NDArray[Any]:
    """A vector of numbers, datetime64 or timedelta64, exact and with none missing.

    Text is read as ISO 8601. Times that have a zone come back in UTC.
    """
    if getattr(getattr(data, "dtype", None), "tz", None) is not None:
        data = np.asarray(data, dtype=f"datetime64[{data.dtype.unit}]")
    times = _flatten(as_array(data, name), name, length)
    if times.dtype.kind in "OUT":
        times = _from_time_objects(times.astype(object), name)
    if times.dtype.kind in "Mm":
        times = times.astype(times.dtype.newbyteorder("="), copy=False)
        missing = np.isnat(times)
    else:
        times = as_numbers(times, name)
        missing = ~np.isfinite(times)
    if (mask := _mask(data, 1)) is not None:
        missing |= mask.reshape(-1)
    if missing.any():
        raise ValueError(f"{name} has a missing or infinite value at row {missing.argmax()}")
    return times


def refuse_where(wrong: BoolArray, values: NDArray[Any], rule: str) -> None:
    """Raise a ValueError that states the rule and shows the first element to break it."""
    if wrong.any():
        row = int(wrong.argmax())
        raise ValueError(f"{rule}, but row {row} is {values[row]}")


def first_invalid(array: NDArray[Any], *, allow_missing: bool) -> tuple[int, ...] | None:
    """Where the first infinite value is, or the first missing one unless those are allowed."""
    valid = ~np.isinf(array) if allow_missing else np.isfinite(array)
    if np.count_nonzero(valid) == valid.size:  # a microsecond less than all()
        return None
    return tuple(int(index) for index in np.unravel_index(valid.argmin(), array.shape))


def describe_invalid(value: Any) -> str:
    return "a missing value (NaN)" if np.isnan(value) else f"an infinite value ({value})"


def is_missing_object(value: object) -> bool:
    """Whether one Python object is a missing-value marker."""
    return type(value).__name__ in _MISSING_TYPE_NAMES or value != value


def missing_objects(array: NDArray[Any]) -> BoolArray:
    """Which cells hold such a marker."""
    return np.asarray(np.frompyfunc(is_missing_object, 1, 1)(array), dtype=bool)


def as_array(data: Data, name: str) -> NDArray[Any]:
    """As `np.asarray`, but faster for plain numbers, among which None and null become NaN."""
    if type(data) is np.ndarray:
        return data
    array = core.lists.read(data) if isinstance(data, list | tuple) else from_arrow(data)
    if array is not None:
        return array
    if type(data) is dict:
        raise TypeError(f"{name} is a dict: make a dataframe or an array of it")
    if hasattr(type(data), "to_arrow") and str(getattr(data, "dtype", "")).endswith("Int128"):
        return np.array(data.to_list(), dtype=object)  # polars will not convert these
    if hasattr(type(data), "toarray"):
        raise TypeError(f"{name} is sparse, but dense data is required: use {name}.toarray()")
    try:
        return np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} is not rectangular: its rows differ in length") from error


def from_arrow(data: Data) -> NDArray[Any] | None:
    """A polars or Arrow column or table of plain numbers; None for anything else."""
    kind = type(data)
    in_memory = kind.__module__.startswith(("polars.", "pyarrow.")) and hasattr(kind, "__len__")
    if not (in_memory and hasattr(kind, "__arrow_c_stream__")):
        return None
    is_table = hasattr(kind, "columns")
    return core.arrow.read(data.__arrow_c_stream__(), is_table, core.Workers(None, None))


def _mask(data: Data, ndim: int) -> BoolArray | None:
    if ndim > 1 and isinstance(data, list | tuple):  # numpy would unmask a list of masked rows
        kinds = set(map(type, data)) - {list, tuple, np.ndarray}
        if any(issubclass(kind, np.ma.MaskedArray) for kind in kinds):
            data = np.ma.array(data)
    if type(data) is not np.ndarray and isinstance(data, np.ndarray) and np.ma.is_masked(data):
        return np.ma.getmaskarray(data)
    return None


def _flatten(array: NDArray[Any], name: str, length: int | None) -> NDArray[Any]:
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim == 0:
        raise ValueError(
            f"{name} must be a column of values, but is the single value {array.item()!r}"
        )
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, but has shape {array.shape}")
    if length is not None and len(array) != length:
        raise ValueError(f"{name} has {len(array)} values, but {length} were expected")
    return array


def _from_objects(array: NDArray[Any], name: str) -> FloatArray:
    # The types are checked first because a plain cast would parse text such as "1.5".
    kinds = set(map(type, array.flat))
    markers = {kind for kind in kinds if kind.__name__ in _MISSING_TYPE_NAMES}
    for kind in kinds - markers:
        if not issubclass(kind, Number | np.bool_) or issubclass(kind, complex):
            example = next(value for value in array.flat if type(value) is kind)
            raise TypeError(f"{name} must hold real numbers, but holds {example!r}")
    if markers - {type(None)}:
        array = np.where(missing_objects(array), np.nan, array)
    try:
        return array.astype(np.float64)
    except OverflowError:
        raise ValueError(f"{name} holds an integer too large for a float") from None


def _from_time_objects(array: NDArray[Any], name: str) -> NDArray[Any]:
    def plain(value: Any) -> Any:
        if is_missing_object(value):
            return None
        if isinstance(value, str):
            try:
                value = datetime.datetime.fromisoformat(value)
            except ValueError:
                raise ValueError(
                    f"{name} holds the text {value!r}, which is not a date like '2024-01-31'; "
                    "convert it to dates or numbers first"
                ) from None
        value = getattr(value, "start_time", value)  # a pandas Period
        if getattr(value, "tzinfo", None) is not None:
            return value.astimezone(datetime.UTC).replace(tzinfo=None)
        return value

    values = [plain(value) for value in array]
    for kind, dtype in ((datetime.date, "datetime64[us]"), (datetime.timedelta, "timedelta64[us]")):
        if any(isinstance(value, kind) for value in values):
            return np.array(values, dtype=dtype)
    return array
