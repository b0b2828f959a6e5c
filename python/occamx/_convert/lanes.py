"""Arrays of any dimension as the (outer, length, inner) lanes that kernels along an axis take."""

from math import prod
from typing import Any

from numpy.typing import NDArray

from occamx._convert.scalars import check_int


def check_axis(axis: int, array: NDArray[Any], name: str) -> int:
    """The axis, counted from zero."""
    ndim = array.ndim
    if type(axis) is not int or not -ndim <= axis < ndim:
        if ndim == 0:
            raise ValueError(f"{name} must be a sequence, but is the single value {array}")
        axis = check_int(axis, "axis", minimum=-ndim, maximum=ndim - 1)
    return axis % ndim


def is_column_major(array: NDArray[Any]) -> bool:
    """Whether a kernel would go through the transpose faster than through the array."""
    return array.ndim > 1 and abs(array.strides[0]) < abs(array.strides[-1])


def as_lanes(array: NDArray[Any], axis: int) -> NDArray[Any]:
    """A view, unless the axes before or after `axis` cannot be merged."""
    if array.ndim == 1:
        return array[None, :, None]
    shape = array.shape
    return array.reshape(prod(shape[:axis]), shape[axis], prod(shape[axis + 1 :]))
