"""What `luck` and `confidence_set` share: their input, their limits and their doubts."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamx._convert import as_table, as_vector, check_int, check_number
from occamx._convert.tables import column_labels
from occamx._types import Data, FloatArray, IntArray

MAX_RESAMPLED_MEANS = 250_000_000
ROUNDING = 4 * float(np.finfo(np.float64).eps)
"""Mean losses that differ by less than this share of the largest loss are equal."""
FEW_BLOCKS = 10

_MIN_RESAMPLES, _MAX_RESAMPLES = 19, 1_000_000
_SLAB_CELLS = 1 << 20


def as_losses(
    losses: Data, *, keep_float32: bool = False
) -> tuple[NDArray[Any], tuple[Hashable, ...]]:
    """The rows x models matrix, and each model's label, or its index if it has none."""
    names: tuple[Hashable, ...] | None = None
    if isinstance(losses, Mapping):
        names, columns = tuple(losses), list[FloatArray]()
        for name, column in losses.items():
            length = len(columns[0]) if columns else None
            columns.append(as_vector(column, f"losses[{name!r}]", length=length))
        losses = np.array(columns).T
    else:
        names = tuple(column_labels(losses))
    values = as_table(losses, "losses", keep_float32=keep_float32).values
    if values.shape[1] == 0:
        raise ValueError("losses has no models")
    if len(values) < 2:
        raise ValueError("losses needs at least two rows to resample, but has one")
    return values, names or tuple(range(values.shape[1]))


def check_scheme(shape: tuple[int, ...], block_size: float, resamples: int) -> tuple[float, int]:
    """The block size and the number of resamples, if they suit losses of this shape."""
    rows, models = shape
    block_size = check_number(block_size, "block_size", minimum=1)
    if block_size > max(1, rows / 4):
        raise ValueError(
            f"block_size must be at most a quarter of the {rows} rows, got {block_size:g}"
        )
    resamples = check_int(resamples, "resamples", minimum=_MIN_RESAMPLES, maximum=_MAX_RESAMPLES)
    if models * resamples > MAX_RESAMPLED_MEANS:
        raise ValueError(
            f"models times resamples must be at most {MAX_RESAMPLED_MEANS:,}, "
            f"got {models:,} x {resamples:,}"
        )
    return block_size, resamples


def refuse_overflow(gains: FloatArray, names: tuple[Hashable, ...]) -> None:
    if not (finite := np.isfinite(gains)).all():
        raise ValueError(f"the losses of model {names[finite.argmin()]!r} are too large to add up")


def least_variance_share(blocks: float) -> float:
    """The least share of a mean's variance that a resample of it is taken to have.

    A resample that misses a few extreme rows has little variance, and a huge t statistic. In a
    small sample that is how skew shows. In a large one it would let one outlier hide every finding.
    """
    return (blocks / (blocks + 200)) ** 2


def slabs(table: NDArray[Any]) -> Iterator[slice]:
    """Its rows, few enough at a time to save memory and to let Ctrl-C through."""
    step = max(1, _SLAB_CELLS // table.shape[1])
    return (slice(start, start + step) for start in range(0, len(table), step))


def p_values_from(exceeding: IntArray, resamples: int) -> FloatArray:
    """The data count as one more resample, which keeps the level exact and p above zero."""
    return (exceeding + 1) / (resamples + 1)


def doubts(differences: FloatArray, block_size: float) -> tuple[str, ...]:
    """Reasons to distrust the bootstrap, from one series of the loss differences under test."""
    rows = len(differences)
    if rows < FEW_BLOCKS * block_size:
        blocks = "" if block_size == 1 else f" in blocks of {block_size:g}"
        return (f"{rows} rows{blocks} are too few to resample well, so the p-values are rough",)
    centred = differences - differences.mean()
    spread = np.abs(centred).max()
    if block_size > 1 or spread <= ROUNDING * np.abs(differences).max():
        return ()
    centred /= spread
    correlation = (centred[1:] * centred[:-1]).sum() / np.square(centred).sum()
    if correlation < max(0.15, 4 / np.sqrt(rows)):
        return ()
    return (
        f"neighbouring rows are correlated ({correlation:.2f}), so the p-values are too small: "
        f"try block_size={np.sqrt(rows):.0f}",
    )
