"""The running statistics of tosses that arrive in chunks."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from occamx._convert import check_int
from occamx._convert.arrays import not_binary
from occamx._convert.lanes import as_lanes, check_axis
from occamx._native import core
from occamx._report import Column, Report, Result
from occamx._runtime import workers
from occamx._types import Data, FloatArray, IntArray
from occamx.streams.running import Kernel, as_tosses, check_hypotheses

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class StreamChunk(Result):
    """The statistics after each trial of one chunk, in the chunk's shape."""

    diff: IntArray
    ratio: FloatArray
    log_bayes_factor: FloatArray
    earlier_trials: int
    """How many trials came before the chunk."""
    axis: int

    def _trials(self) -> IntArray:
        return self.earlier_trials + np.arange(1, self.diff.shape[self.axis] + 1)

    def _by_stream(self, values: NDArray[Any]) -> NDArray[Any]:
        outer, length, inner = (lanes := as_lanes(values, self.axis)).shape
        return lanes.transpose(0, 2, 1).reshape(outer * inner, length)

    def _report(self) -> Report:
        streams, length = self._by_stream(self.diff).shape
        columns = [Column("trial", np.tile(self._trials(), streams))]
        if self.diff.ndim > 1:
            columns.insert(0, Column("stream", np.repeat(np.arange(streams), length)))
        for name in ("diff", "ratio", "log_bayes_factor"):
            columns.append(Column(name, self._by_stream(getattr(self, name)).ravel()))
        verdict = f"{length:,} more trials make {self.earlier_trials + length:,}."
        return Report(verdict, columns, max_rows=10, spread=True)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The log Bayes factor through the chunk, one line a stream."""
        from occamx._report.plots.streams import plot_bayes_factor

        return plot_bayes_factor(self._trials(), self._by_stream(self.log_bayes_factor), ax)


class Stream:
    """The running statistics chunk by chunk, with the same bits as one call on all the tosses.

    It keeps only counts. `p` and `prior` are as in `running_log_bayes_factor`. Chunks of several
    dimensions hold parallel streams, with the trials along `axis`.

    Attributes:
        trials: How many trials it has seen.
        ones, zeros, diff, ratio, log_bayes_factor: Their values after the latest trial.

    >>> stream = ox.streams.Stream()
    >>> stream.update([0, 0, 1]).diff
    array([1, 2, 1])
    >>> stream.update([1, 1]).ratio
    array([1. , 1.5])
    >>> print(stream.trials, stream.ones, stream.diff)
    5 3 1
    """

    def __init__(
        self,
        *,
        p: float = 0.5,
        prior: tuple[float, float] = (1, 1),
        axis: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self._hypotheses = check_hypotheses(p, prior)
        self._axis = check_int(axis, "axis", minimum=None)
        self._n_jobs = n_jobs
        self.trials = 0
        self.ones: Any = 0
        self.diff: Any = 0
        self.ratio: Any = np.nan
        self.log_bayes_factor: Any = 0.0

    @property
    def zeros(self) -> Any:
        return self.trials - self.ones

    def update(self, chunk: Data) -> StreamChunk:
        """Add tosses, and return the statistics after each. A bad chunk changes nothing."""
        tosses = np.atleast_1d(as_tosses(chunk, "chunk"))
        axis = check_axis(self._axis, tosses, "chunk")
        streams = tosses.shape[:axis] + tosses.shape[axis + 1 :]
        if self.trials and streams != np.shape(self.ones):
            raise ValueError(
                f"chunk has shape {streams} apart from its trials, "
                f"but earlier chunks had {np.shape(self.ones)}"
            )
        ones = np.ravel(self.ones) if self.trials else None
        earlier = np.ravel(self.log_bayes_factor) if self.trials else None
        lanes, team = as_lanes(tosses, axis), workers(self._n_jobs)

        def run(kernel: Kernel, dtype: type) -> NDArray[Any]:
            out: NDArray[Any] = np.empty(tosses.shape, dtype)
            if not kernel(lanes, out, self.trials, ones, team):
                raise not_binary(tosses, "chunk")
            return out

        bayes_factor = partial(core.streams.running_log_bayes_factor, *self._hypotheses, earlier)
        result = StreamChunk(
            diff=run(core.streams.running_diff, np.int64),
            ratio=run(core.streams.running_ratio, np.float64),
            log_bayes_factor=run(bayes_factor, np.float64),
            earlier_trials=self.trials,
            axis=axis,
        )
        if tosses.shape[axis]:
            self.ones = self.ones + np.count_nonzero(tosses, axis=axis if streams else None)
            self.trials += tosses.shape[axis]
            self.diff = result.diff.take(-1, axis)
            self.ratio = result.ratio.take(-1, axis)
            self.log_bayes_factor = result.log_bayes_factor.take(-1, axis)
        return result

    def __repr__(self) -> str:
        return f"Stream(trials={self.trials}, ones={self.ones}, zeros={self.zeros})"
