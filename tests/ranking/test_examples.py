"""The examples reach the conclusions that they describe."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: runpy.run_path(str(EXAMPLES / f"{name}.py"))


def test_on_the_arc_curvature_turns_the_pick_from_the_line_to_the_circle(run):
    example = run("arc")
    loose, strict = example["loose"], example["strict"]
    assert all(row.gap <= row.tolerance for row in loose.candidates)
    assert (loose.best, strict.best, strict["line"].reason) == ("line", "circle", "curvature")


def test_forward_splits_expose_the_forest_on_unemployment(run):
    example = run("unemployment")
    assert example["shuffled"].best == "forest" != example["forward"].best
    assert example["shuffled"]["forest"].score == pytest.approx(-317, rel=0.05)
    assert example["forward"]["forest"].score == pytest.approx(-2243, rel=0.05)
