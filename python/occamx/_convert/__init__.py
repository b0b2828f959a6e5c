"""The one layer between what users hold and what kernels take. It never modifies its input."""

from occamx._convert.arrays import as_counts, as_numbers, as_times, as_vector, as_weights
from occamx._convert.scalars import (
    check_bool,
    check_choice,
    check_int,
    check_number,
    check_positive,
    check_probability,
)
from occamx._convert.tables import Table, as_frame, as_table

__all__ = [
    "Table",
    "as_counts",
    "as_frame",
    "as_numbers",
    "as_table",
    "as_times",
    "as_vector",
    "as_weights",
    "check_bool",
    "check_choice",
    "check_int",
    "check_number",
    "check_positive",
    "check_probability",
]
