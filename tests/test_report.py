import numpy as np

from occamx._report import Column, Report
from occamx._report.plots import get_axes, literal
from occamx._report.render import to_html, to_text


def test_text_layout():
    columns = [Column("model", ["a", "longer", "c"]), Column("score", [1.23456, np.nan, 3], ".2f")]
    assert to_text(Report("Use a.", columns, ["A note."], max_rows=2), ["doubt"]).splitlines() == [
        "Use a.",
        "",
        "model   score",
        "a        1.23",
        "longer",
        "",
        "Showing 2 of 3 rows; .to_pandas() has them all.",
        "A note.",
        "Warning: doubt",
    ]


def test_a_spread_table_keeps_both_ends():
    report = Report("", [Column("n", np.arange(101))], max_rows=3, spread=True)
    assert to_text(report).split()[:4] == ["n", "0", "50", "100"]


def test_users_text_stays_text_in_html():
    text = "<script>&"
    html = to_html(Report(text, [Column(text, [text])], [text]), [text])
    assert "<script>" not in html
    assert html.count("&lt;script&gt;&amp;") == 5


def test_users_text_stays_text_in_plots():
    ax = get_axes(None)
    ax.plot([0, 1], label=literal(r"_cost in $\nonsense$"))
    assert len(ax.legend().get_texts()) == 1
    ax.figure.canvas.draw()
