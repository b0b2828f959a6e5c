"""Tables with categorical columns to a numeric design, with treatment dummies."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from numbers import Number
from typing import TYPE_CHECKING, Any

import numpy as np

from occamx._convert.arrays import (
    as_array,
    as_vector,
    as_weights,
    from_arrow,
    is_missing_object,
)
from occamx._convert.factors import Factor, as_factor, as_labels
from occamx._convert.tables import (
    as_frame,
    as_table,
    has_names,
    in_order,
    match_columns,
    plain_table,
    refuse_invalid,
)
from occamx._types import Data, FloatArray

if TYPE_CHECKING:
    import narwhals.stable.v2 as nw

MAX_LEVELS = 2000
MAX_DUMMY_CELLS = 2 * 10**9
_FEW_LEVELS = 10


@dataclass(frozen=True)
class Encoder:
    """How a table's columns became a design. It pickles, and encodes new rows the same way."""

    sources: tuple[str, ...]
    """The table's columns; x0, x1, ... unless `named`."""
    named: bool
    levels: tuple[tuple[Any, ...] | None, ...]
    """For each source its levels, baseline first, or None if it holds numbers or bools."""
    saturated: int | None = None
    """The source, if any, whose baseline has a dummy too."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The design's columns, such as "age" and "sex[M]"."""
        if self.plain_width is not None:
            return self.sources
        return tuple(name for j in range(len(self.sources)) for name in self._names_of(j))

    @cached_property
    def groups(self) -> tuple[range, ...]:
        """The design's columns for each source. A factor with a single level has none."""
        widths = (len(self._names_of(j)) for j in range(len(self.sources)))
        return tuple(range(*bounds) for bounds in pairwise(accumulate(widths, initial=0)))

    @cached_property
    def plain_width(self) -> int | None:
        """How many sources there are, if all hold numbers."""
        return None if any(self.levels) else len(self.sources)

    def encode(self, data: Data, name: str, *, check_finite: bool = True) -> FloatArray:
        """New rows. A dataframe is matched by name, in any order, and anything else by width."""
        if not self.named:
            data = in_order(data, self.sources)
        if self.plain_width is not None:
            expected = self.sources if self.named else len(self.sources)
            return as_table(data, name, columns=expected, check_finite=check_finite).values
        frame = as_frame(data)
        if frame is not None and self.named and has_names(frame.columns):
            frame = match_columns(frame, self.sources, name)
        columns = split_columns(data, frame, name)
        if len(columns) != len(self.sources):
            raise ValueError(
                f"{name} has {len(columns)} columns, but {len(self.sources)} were expected"
            )
        parsed = [
            (as_vector if levels is None else as_factor)(column, _describe(source, name))
            for column, source, levels in zip(columns, self.sources, self.levels, strict=True)
        ]
        return self._expand(parsed, len(columns[0]), name)

    def _names_of(self, j: int) -> list[str]:
        source, levels = self.sources[j], self.levels[j]
        if levels is None:
            return [source]
        return [f"{source}[{level}]" for level in levels[j != self.saturated :]]

    def _expand(self, parsed: list[Factor | FloatArray], rows: int, name: str) -> FloatArray:
        dummies = len(self.names) - self.levels.count(None)
        if dummies * rows > MAX_DUMMY_CELLS:
            raise ValueError(
                f"the categories of {name} need {dummies:,} dummies for {rows:,} rows, but the "
                f"limit is {MAX_DUMMY_CELLS:,} cells: merge rare levels, or drop a column"
            )
        values = np.empty((len(self.names), rows))
        for j, (column, group) in enumerate(zip(parsed, self.groups, strict=True)):
            target = values[group.start : group.stop]
            if isinstance(column, Factor):
                levels = self.levels[j] or ()
                codes = column.recode(levels, _describe(self.sources[j], name))
                for dummy, code in zip(target[::-1], reversed(range(len(levels))), strict=False):
                    np.equal(codes, code, out=dummy)
            else:
                target[0] = column
        return values.T


@dataclass(frozen=True)
class Design:
    """Float64 columns in any memory order, which may share memory with the input."""

    values: FloatArray
    encoder: Encoder
    flags: tuple[str, ...] = ()
    """Doubts about how the columns were read, for the caller to keep and warn of."""


def as_design(
    data: Data,
    name: str,
    *,
    intercept: bool = True,
    check_finite: bool = True,
    max_columns: float = math.inf,
    weights: Data = None,
) -> Design:
    """Numbers and bools as they are; a dummy for each level but the first of the other columns.

    No constant column is added. If the model has no `intercept`, the first factor keeps a dummy
    for every level, so that the fit does not depend on which one is the baseline.
    A caller that reads every cell anyway can decline `check_finite`, sparing a table one pass.
    Dummies that would take the design beyond `max_columns` are refused before they are made.
    A level whose rows all have `weights` of zero is left out, as if those rows were.
    """
    if (table := plain_table(data)) is not None and table.values.size:
        values = table.values.astype(np.float64, copy=False)
        if check_finite:
            refuse_invalid(values, table.names, name)
        return Design(values, _numeric_encoder(table.names, table.named))
    if (numbers := _as_numbers_if_unlabelled(data, name)) is not None:
        table = as_table(numbers, name, check_finite=check_finite)
        return Design(table.values, _numeric_encoder(table.names, table.named))

    frame = as_frame(data)
    columns = split_columns(data, frame, name)
    if frame is not None:
        sources, named = tuple(map(str, frame.columns)), has_names(frame.columns)
    else:
        label = getattr(data, "name", None)
        named = isinstance(label, str) and label != ""
        sources = (str(label),) if named else tuple(f"x{j}" for j in range(len(columns)))
    parsed = [_parse(*pair, name) for pair in zip(columns, sources, strict=True)]
    if (frequencies := as_weights(weights, len(columns[0]))) is not None:
        parsed = [c.among(frequencies > 0) if isinstance(c, Factor) else c for c in parsed]
    levels = tuple(column.levels if isinstance(column, Factor) else None for column in parsed)
    first_factor = next((j for j, found in enumerate(levels) if found), None)
    encoder = Encoder(sources, named, levels, None if intercept else first_factor)
    if len(encoder.names) > max_columns:
        raise ValueError(
            f"{name} has {len(encoder.names):,} columns with its dummies, but the limit is "
            f"{max_columns:,}"
        )
    flags = tuple(
        f"numbers as text: {_describe(source, name)} was read as {len(found)} categories; "
        "convert it to numbers, or to a categorical type if that is meant"
        for column, source, found in zip(columns, sources, levels, strict=True)
        if found and _look_like_measurements(found) and not _is_categorical(column)
    )
    return Design(encoder._expand(parsed, len(columns[0]), name), encoder, flags)


def _describe(source: str, name: str) -> str:
    return f"column {source!r} of {name}"


@lru_cache(maxsize=8)
def _numeric_encoder(sources: tuple[str, ...], named: bool) -> Encoder:
    return Encoder(sources, named, (None,) * len(sources))


def _is_categorical(column: Data) -> bool:
    """Whether the type says so, as it can of numbers too."""
    if isinstance(column, np.ndarray):
        return False
    kind = str(getattr(column, "dtype", None) or getattr(column, "type", ""))
    return kind.lower().startswith(("categor", "enum", "dictionary"))


def _as_numbers_if_unlabelled(data: Data, name: str) -> Data | None:
    """What `as_table` should read, or None if some column may hold labels."""
    if hasattr(type(data), "columns") or _is_categorical(data):
        return None
    if hasattr(data, "toarray"):
        return data
    array = as_array(data, name)
    if array.dtype.kind in "OUST":
        return None
    return array if type(data) is list and set(map(type, data)) == {list} else data


def split_columns(data: Data, frame: nw.DataFrame[Any] | None, name: str) -> list[Data]:
    if frame is not None:
        native = frame.to_native()
        if frame.implementation.is_pandas():  # narwhals would double the time of a small table
            columns = [
                column.values if isinstance(column.dtype, np.dtype) else column
                for _, column in native.items()
            ]
        else:
            columns = [column.to_native() for column in frame.iter_columns()]
    elif _is_categorical(data):
        columns = [data]
    else:
        array = as_labels(data, name)
        if array.ndim not in (1, 2):
            raise ValueError(f"{name} must be rows by columns, but has shape {array.shape}")
        columns = [array] if array.ndim == 1 else list(array.T)
    if not columns or len(columns[0]) == 0:
        raise ValueError(f"{name} has no {'rows' if columns else 'columns'}")
    return columns


def _parse(column: Data, source: str, name: str) -> Factor | FloatArray:
    described = _describe(source, name)
    if (numbers := from_arrow(column)) is not None:
        return as_vector(numbers, described)
    if not (_is_categorical(column) or _holds_text(column, source, name)):
        return as_vector(column, described)
    factor = as_factor(column, described, max_levels=MAX_LEVELS)
    # numpy turns the numbers of a mixed table into text, where they would pass for levels.
    if (
        isinstance(column, np.ndarray)
        and column.dtype.kind != "O"
        and all(map(_parses, factor.levels))
    ):
        raise TypeError(f"{described} holds numbers as text: use dtype=object or a dataframe")
    return factor


def _holds_text(column: Data, source: str, name: str) -> bool:
    dtype = getattr(column, "dtype", None)
    if type(dtype).__name__ in ("StringDtype", "String"):  # pandas' and polars'
        return True
    head = np.asarray(column.iloc[:1] if hasattr(column, "iloc") else column[:1])
    if head.dtype.kind != "O":
        return head.dtype.kind in "UST"
    first = head[0]
    if not (isinstance(first, str | bytes | Number | np.bool_) or is_missing_object(first)):
        raise TypeError(
            f"the {name} argument must be made of strings and numbers, "
            f"but column {source!r} holds {first!r}"
        )
    return not isinstance(first, Number | np.bool_) or is_missing_object(first)


def _look_like_measurements(levels: tuple[Any, ...]) -> bool:
    """As when one "?" or "n/a" in a file turned a column of numbers into text."""
    return len(levels) > _FEW_LEVELS and sum(map(_parses, levels)) > 0.75 * len(levels)


def _parses(label: Any) -> bool:
    try:
        float(label)
    except (TypeError, ValueError):
        return False
    return True
