"""Posterior draws in the forms that samplers return, and how far their averages can be trusted."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from occamx._convert import as_frame, as_numbers, as_table
from occamx._types import Data, FloatArray


@dataclass(frozen=True)
class Chains:
    values: FloatArray
    """Chains by draws by parameters."""
    names: tuple[str, ...]
    """An array-valued parameter is flattened to `beta[0]`, `beta[1]`, ..."""


def as_chains(draws: Data) -> Chains:
    """From an array, a table, a mapping of names to draws, or ArviZ data."""
    if (frame := as_frame(draws)) is not None:
        table = as_table(frame.to_native(), "draws")
        return Chains(np.ascontiguousarray(table.values)[np.newaxis], table.names)
    if hasattr(draws, "posterior"):
        draws = draws.posterior
    if hasattr(draws, "data_vars"):
        values, names = _join({name: _by_chain(item) for name, item in draws.data_vars.items()})
    elif {"draw", "sample"} & set(getattr(draws, "dims", ())):
        values, names = _join({draws.name or "x": _by_chain(draws)})
    elif isinstance(draws, Mapping):
        values, names = _join(_with_chain_axis(draws))
    else:
        values = as_numbers(draws, "draws")
        if not 1 <= values.ndim <= 3:
            raise ValueError(f"draws must have 1 to 3 dimensions, but has shape {values.shape}")
        if values.ndim < 3:
            values = values[np.newaxis] if values.ndim == 2 else values[np.newaxis, :, np.newaxis]
        elif values.shape[0] > values.shape[1]:  # steps by walkers, as from emcee
            values = values.swapaxes(0, 1)
        names = tuple(f"x{j}" for j in range(values.shape[2]))
    if values.size == 0:
        raise ValueError("draws is empty")
    if not np.isfinite(values).all():
        chain, draw, column = np.argwhere(~np.isfinite(values))[0]
        raise ValueError(
            f"draws has a missing or infinite value for {names[column]!r}, in draw {draw} of "
            f"chain {chain}"
        )
    return Chains(np.ascontiguousarray(values, np.float64), names)


def variance_of_mean(values: FloatArray) -> float:
    """For chains by draws, allowing for autocorrelation and for chains that disagree.

    Autocovariances about the common mean are summed in pairs for as long as those stay positive.
    """
    length = values.shape[1]
    spectra = np.abs(np.fft.rfft(values - values.mean(), 2 * length)) ** 2
    covariances = np.fft.irfft(spectra.mean(axis=0))[: length - length % 2] / length
    pairs = covariances.reshape(-1, 2).sum(axis=1)
    total = 2 * pairs[np.logical_and.accumulate(pairs > 0)].sum() - covariances[0]
    return float(max(total, covariances[0]) / values.size)


def split_r_hats(values: FloatArray) -> FloatArray:
    """For each parameter, its spread over all chains against its spread within half a chain."""
    half = values.shape[1] // 2
    means, centred = centre(values[:, : 2 * half].reshape(-1, half, values.shape[2]))
    within = np.einsum("hij,hij->j", centred, centred) / (len(means) * half)
    between = means.var(axis=0, ddof=1)
    with np.errstate(divide="ignore"):
        ratios: FloatArray = np.sqrt(1 + between / within)
    return ratios


def centre(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The means of the draws, and what is left. On short rows, einsum is far faster than mean."""
    means = np.einsum("...ij->...j", values) / values.shape[-2]
    return means, values - means[..., np.newaxis, :]


def _by_chain(variable: Any) -> Any:
    leading = [axis for axis in ("chain", "draw", "sample") if axis in variable.dims]
    values = as_numbers(variable.transpose(*leading, ...).values, f"draws[{variable.name!r}]")
    return values if "chain" in leading else values[np.newaxis]


def _with_chain_axis(draws: Mapping[Any, Any]) -> dict[Any, Any]:
    """Arrays start with chains and draws if all can, and if that gives fewer chains than draws."""
    arrays = {name: as_numbers(item, f"draws[{name!r}]") for name, item in draws.items()}
    if all(array.ndim > 1 and array.shape[0] < array.shape[1] for array in arrays.values()):
        return arrays
    return {name: np.atleast_1d(array)[np.newaxis] for name, array in arrays.items()}


def _join(arrays: dict[Any, Any]) -> tuple[Any, tuple[str, ...]]:
    counts = {name: array.shape[:2] for name, array in arrays.items()}
    if len(set(counts.values())) != 1:
        raise ValueError(f"draws needs the same chains and draws for each parameter, got {counts}")
    names = tuple(
        f"{name}{list(index) if index else ''}"
        for name, array in arrays.items()
        for index in np.ndindex(array.shape[2:])
    )
    flat = [a.reshape(*a.shape[:2], math.prod(a.shape[2:])) for a in arrays.values()]
    return np.concatenate(flat, axis=2), names
