"""The base of every result."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from occamx._report.render import Report, to_html, to_text

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Result(ABC):
    """A frozen answer that prints its verdict, converts to a dataframe, plots and pickles.

    Subclasses are `@dataclass(frozen=True, eq=False, repr=False)` and describe themselves in
    `_report`.
    """

    flags: tuple[str, ...] = field(default=(), kw_only=True)
    """Reasons to doubt the answer; each was also raised as an OccamWarning."""

    def __post_init__(self) -> None:
        fields = vars(self)
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                # A view, so that an array which the user still holds stays writable.
                fields[name] = value = value.view()
                value.setflags(write=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Result.__post_init__(self)

    @abstractmethod
    def _report(self) -> Report: ...

    @abstractmethod
    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw on `ax`, or on a new figure, and return the Axes."""

    def __repr__(self) -> str:
        return to_text(self._report(), self.flags)

    def _repr_html_(self) -> str:
        return to_html(self._report(), self.flags)

    def to_pandas(self) -> pd.DataFrame:
        """The printed table, whole and at full precision."""
        import pandas as pd

        return pd.DataFrame({column.name: column.values for column in self._report().columns})

    def to_polars(self) -> pl.DataFrame:
        """The printed table, whole and at full precision."""
        import polars as pl

        columns = {column.name: column.values for column in self._report().columns}
        return pl.DataFrame(columns, strict=False)
