"""Running statistics of coin tosses: the ratio of ones to zeros settles, their difference grows."""

from occamx.streams.running import running_diff, running_log_bayes_factor, running_ratio
from occamx.streams.simulation import TossSimulation, simulate
from occamx.streams.stream import Stream, StreamChunk

__all__ = [
    "Stream",
    "StreamChunk",
    "TossSimulation",
    "running_diff",
    "running_log_bayes_factor",
    "running_ratio",
    "simulate",
]
