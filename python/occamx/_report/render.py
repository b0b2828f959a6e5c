"""One description of a result, rendered as text or as HTML."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from numbers import Integral, Real
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True)
class Column:
    """`format` applies to floats; None and NaN print as blank."""

    name: str
    values: Sequence[Any] | NDArray[Any]
    format: str = ".4g"


@dataclass(frozen=True)
class Report:
    """A verdict, a table and notes. Only the printout is cut to `max_rows`.

    A cut table shows its first rows, or with `spread` rows from evenly along its length.
    """

    verdict: str
    columns: Sequence[Column]
    notes: Sequence[str] = ()
    max_rows: int = 20
    spread: bool = False


@dataclass(frozen=True)
class _Layout:
    """The printed cells column by column, each under its heading."""

    cells: list[list[str]]
    numeric: list[bool]
    footnotes: list[str]


def to_text(report: Report, flags: Sequence[str] = ()) -> str:
    layout = _lay_out(report, flags)
    padded = []
    for cells, numeric in zip(layout.cells, layout.numeric, strict=True):
        width = max(map(len, cells))
        padded.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in cells])
    table = "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))
    return "\n\n".join(filter(None, [report.verdict, table, "\n".join(layout.footnotes)]))


def to_html(report: Report, flags: Sequence[str] = ()) -> str:
    # No colours are set, so the table follows a notebook's light or dark theme.
    layout = _lay_out(report, flags)
    rows = []
    for index, cells in enumerate(zip(*layout.cells, strict=True)):
        tag = "td" if index else "th"
        row = "".join(
            f'<{tag} style="text-align:{"right" if numeric else "left"};padding:0.2em 0.6em">'
            f"{escape(cell)}</{tag}>"
            for cell, numeric in zip(cells, layout.numeric, strict=True)
        )
        rows.append(f"<tr>{row}</tr>")
    # The two classes stop MathJax from typesetting text between dollar signs.
    parts = ['<div class="occamx tex2jax_ignore mathjax_ignore" style="overflow-x:auto">']
    parts.append(f'<p style="white-space:pre-line"><strong>{escape(report.verdict)}</strong></p>')
    if rows:
        parts += [
            '<table style="white-space:nowrap;color:inherit">',
            f"<thead>{rows[0]}</thead><tbody>",
        ]
        parts += [*rows[1:], "</tbody></table>"]
    parts += [f"<p>{escape(note)}</p>" for note in layout.footnotes]
    return "\n".join([*parts, "</div>"])


def _lay_out(report: Report, flags: Sequence[str]) -> _Layout:
    total = len(report.columns[0].values) if report.columns else 0
    rows: Sequence[int] = range(min(total, report.max_rows))
    footnotes = [*report.notes, *(f"Warning: {flag}" for flag in flags)]
    if total > len(rows):
        if report.spread:
            rows = [row * (total - 1) // (len(rows) - 1) for row in rows]
        footnotes.insert(0, f"Showing {len(rows)} of {total:,} rows; .to_pandas() has them all.")
    shown = [[column.values[row] for row in rows] for column in report.columns]
    return _Layout(
        cells=[
            [column.name, *(_cell(value, column.format) for value in values)]
            for column, values in zip(report.columns, shown, strict=True)
        ],
        numeric=[all(isinstance(value, Real | None) for value in values) for values in shown],
        footnotes=footnotes,
    )


def _cell(value: object, float_format: str) -> str:
    if isinstance(value, Real) and not isinstance(value, Integral):
        return "" if math.isnan(value) else format(float(value), float_format)
    return "" if value is None else " ".join(str(value).splitlines())
