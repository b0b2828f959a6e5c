"""Statistics after each trial of tosses that are all in memory."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from occamx._convert import as_numbers, check_positive, check_probability
from occamx._convert.arrays import as_binary, not_binary
from occamx._convert.lanes import as_lanes, check_axis, is_column_major
from occamx._native import core
from occamx._runtime import workers
from occamx._types import Data, FloatArray, IntArray

Kernel: TypeAlias = Callable[[NDArray[Any], NDArray[Any], int, IntArray | None, core.Workers], bool]


def running_diff(
    x: Data, *, axis: int = -1, out: IntArray | None = None, n_jobs: int | None = None
) -> IntArray:
    """|ones - zeros| after each trial, as int64.

    Args:
        x: Zeros and ones, of any real dtype and shape. Any other value is an error.
        axis: The axis along which the trials run.
        out: An int64 array of the same shape to write to. An error leaves it untouched.
        n_jobs: Threads; the default is every usable core.

    >>> ox.streams.running_diff([0, 0, 1, 1, 1])
    array([1, 2, 1, 0, 1])
    """
    return _run(core.streams.running_diff, np.int64, x, axis, out, n_jobs)


def running_ratio(
    x: Data, *, axis: int = -1, out: FloatArray | None = None, n_jobs: int | None = None
) -> FloatArray:
    """ones / zeros after each trial, as float64; inf until the first zero.

    The arguments are those of `running_diff`, with a float64 `out`.

    >>> ox.streams.running_ratio([1, 0, 0, 1, 1])
    array([inf, 1. , 0.5, 1. , 1.5])
    """
    return _run(core.streams.running_ratio, np.float64, x, axis, out, n_jobs)


def running_log_bayes_factor(
    x: Data,
    *,
    p: float = 0.5,
    prior: tuple[float, float] = (1, 1),
    axis: int = -1,
    out: FloatArray | None = None,
    n_jobs: int | None = None,
) -> FloatArray:
    """The log Bayes factor of an unknown bias against the bias `p`, after each trial.

    Positive values favour the unknown bias, which has the prior Beta(*prior). If `p` is 0 or 1, the
    value is inf from the first toss that `p` rules out. Other arguments are as in `running_ratio`.

    >>> np.exp(ox.streams.running_log_bayes_factor([1, 1, 1, 0])).round(2)
    array([1.  , 1.33, 2.  , 0.8 ])
    """
    kernel = partial(core.streams.running_log_bayes_factor, *check_hypotheses(p, prior), None)
    return _run(kernel, np.float64, x, axis, out, n_jobs)


def check_hypotheses(p: float, prior: tuple[float, float]) -> tuple[float, float, float]:
    """The point bias, and the two parameters of the rival's beta prior."""
    if np.shape(prior) != (2,):
        raise ValueError(f"prior must be the two parameters of a beta distribution, got {prior!r}")
    a, b = (check_positive(value, "prior") for value in prior)
    return check_probability(p, "p"), a, b


def as_tosses(x: Data, name: str) -> NDArray[Any]:
    """An array in a dtype that the kernels read. They check its values as they go."""
    if type(x) is np.ndarray and x.dtype.kind == "b":
        return x
    tosses = as_numbers(x, name)
    return as_binary(tosses, name) if tosses.dtype.char in "eg" else tosses  # float16, longdouble


def _run(
    kernel: Kernel, dtype: type, x: Data, axis: int, out: NDArray[Any] | None, n_jobs: int | None
) -> NDArray[Any]:
    tosses = as_tosses(x, "x")
    axis = check_axis(axis, tosses, "x")
    transposed = is_column_major(tosses if out is None else _check_out(out, tosses, dtype))
    source = tosses.T if transposed else tosses
    lanes = as_lanes(source, tosses.ndim - 1 - axis if transposed else axis)
    team = workers(n_jobs)

    target = out.T if out is not None and transposed else out
    in_place = target is not None and target.flags.carray and not np.may_share_memory(target, lanes)
    if in_place and not core.streams.all_binary(lanes, team):
        raise not_binary(tosses, "x")
    result = target if target is not None and in_place else np.empty(source.shape, dtype)
    if not kernel(lanes, result, 0, None, team):
        raise not_binary(tosses, "x")
    if transposed:
        result = result.T
    if out is None:
        return result
    if not in_place:
        out[...] = result
    return out


def _check_out(out: NDArray[Any], tosses: NDArray[Any], dtype: type) -> NDArray[Any]:
    if not isinstance(out, np.ndarray) or out.dtype != dtype:
        found = getattr(out, "dtype", type(out).__name__)
        raise TypeError(f"out must be a numpy array of {np.dtype(dtype)}, got {found}")
    if out.shape != tosses.shape:
        raise ValueError(f"out has shape {out.shape}, but x has shape {tosses.shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    return out
