import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import occamx as ox
from occamx.evidence import Evidence
from tests.support import check_result


def test_large_criteria_give_weights():
    c = ox.compare({"a": 2000, "b": 2002}, by="aic")
    assert list(c.probabilities.values()) == pytest.approx([0.731059, 0.268941], abs=1e-6)


def test_the_prior_moves_probabilities_and_not_bayes_factors():
    c = ox.compare(
        {"a": -1000.0, "b": -1000 - math.log(4), "c": 0}, prior={"a": 1, "b": 12, "c": 0}
    )
    assert c.probabilities == pytest.approx({"b": 0.75, "a": 0.25, "c": 0})
    assert c.log_bayes_factor("a", "b") == pytest.approx(math.log(4))
    assert "leads through its prior" in repr(c)


@pytest.mark.parametrize(
    ("odds", "word"), [(2.9, "weak"), (3.1, "positive"), (21, "strong"), (1 / 151, "very strong")]
)
def test_verbal_scale(odds, word):
    assert ox.compare({"a": math.log(odds), "b": 0}).log_bayes_factor("a", "b").strength == word


def test_too_close_to_call():
    with pytest.warns(ox.OccamWarning, match="too close to call"):
        c = ox.compare({"a": Evidence(0.0, 0.3), "b": Evidence(-0.9, 0.4)})
    assert c.too_close
    assert repr(c).startswith("Too close to call")
    factor = pickle.loads(pickle.dumps(c.log_bayes_factor("a", "b")))
    assert (factor, factor.error, factor.strength) == (0.9, 0.5, "too close to call")
    assert not ox.compare({"a": Evidence(0.0, 0.3), "b": Evidence(-1.1, 0.4)}).too_close


def test_an_unconverged_run_taints_its_own_bayes_factors():
    with pytest.warns(ox.OccamWarning, match="'c': did not converge"):
        c = ox.compare({"a": 0, "b": -1, "c": Evidence(-9, 0.1, converged=False)})
    assert c.flags
    assert c.log_bayes_factor("a", "b").converged
    with pytest.warns(ox.OccamWarning, match="did not converge"):
        assert not c.log_bayes_factor("a", "c").converged


def test_average_holds_the_variance_between_models():
    c = ox.compare({"a": math.log(3), "b": 0, "out": -math.inf})
    average = c.average({"a": [0, 2], "b": 5})
    pooled = np.array([0, 2] * 3 + [5] * 2)
    assert (average.mean, average.sd) == pytest.approx((pooled.mean(), pooled.std()))
    assert (average.within, average.between) == pytest.approx((0.75, 3))
    assert c.average({"a": [[0, 4]], "b": [[4, 0]]}).mean == pytest.approx([1, 3])
    with pytest.raises(ValueError, match="no entry for model 'b'"):
        c.average({"a": 1})
    with pytest.raises(TypeError, match="makes no prediction"):
        c.predict([[1]])


def test_an_average_is_a_result():
    c = ox.compare({"<a>": math.log(3), "b": 0.0})
    number, vector = c.average({"<a>": [0, 2], "b": 5}), c.average({"<a>": [[1, 0]], "b": [[5, 0]]})
    assert repr(number).startswith("Average over 2 models: 2, with standard deviation 1.936.")
    assert "&lt;a&gt;" in number._repr_html_()
    assert number.to_pandas()["mean"].tolist() == [1, 5]
    assert vector.to_pandas()["between"].tolist() == pytest.approx([3, 0])
    check_result(number)
    check_result(vector)


def test_average_matches_labels():
    c = ox.compare({"a": 0, "b": 0})
    a = pd.Series({"u": 1, "v": 100})
    draws = {"v": [200, 400], "u": [2, 4]}
    for b in (pd.Series({"v": 300, "u": 3}), pd.DataFrame(draws), pl.DataFrame(draws), [[3, 300]]):
        average = c.average({"a": a, "b": b})
        assert average.mean == pytest.approx([2, 200])
        assert average.to_pandas()["element"].tolist() == ["u", "v"]
    assert [label.get_text() for label in average.plot().get_yticklabels()] == ["u", "v"]
    assert c.average({"a": pd.Series([1, 3], [7, 9]), "b": 4}).mean == 3
    with pytest.raises(ValueError, match=r"only one of them has \['w', 'v'\]"):
        c.average({"a": a, "b": pd.DataFrame({"u": [1], "w": [2]})})


def test_an_average_prints_close_values_apart():
    c, close = ox.compare({"a": 0, "b": 0}), [1e9 + 1, 1e9 + 2]
    for values in ({"a": [close], "b": [close]}, dict(zip("ab", close, strict=True))):
        assert {"1000000001", "1000000002"} <= set(repr(c.average(values)).split())


def test_printout():
    c = ox.compare({"fair": ox.evidence.bernoulli(5, 5, p=0.5), "any": ox.evidence.bernoulli(5, 5)})
    assert repr(c) == (
        "Best by evidence: 'any', with probability 0.842.\n"
        "The evidence against 'fair' is positive (log Bayes factor 1.67).\n\n"
        "model  probability  log_z  log_likelihood  log_occam_factor  n_parameters\n"
        "any          0.842  -1.79            0.00             -1.79             1\n"
        "fair         0.158  -3.47           -3.47              0.00             0"
    )


def test_any_names_print_and_plot():
    c = ox.compare({"<b>$x^$": 0, ("VVV", 2): -1, 3: -2} | {f"m{i}": -i for i in range(3, 30)})
    check_result(c)
    assert "<b>" not in c._repr_html_()
    assert 3 in c
    with pytest.raises(KeyError, match="no model is named 4"):
        c[4]


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ([1, 2], {}, "dict"),
        ({}, {}, "empty"),
        ({"a": math.nan}, {}, "'a' has a log Z of nan"),
        ({"a": math.nan}, {"by": "aic"}, "'a' has nan as its AIC"),
        ({"a": Evidence(0, -1)}, {}, "error of -1"),
        ({"a": "1.5"}, {}, "'a' is a str"),
        ({"a": -math.inf, "b": -math.inf}, {}, "ruled out"),
        ({"a": 1}, {"by": "waic"}, "by must be"),
        ({"a": Evidence(1)}, {"by": "bic"}, "is an evidence"),
        ({"a": 1, "b": 2}, {"prior": {"a": 1}}, "exactly the models"),
        ({"a": 1, "b": 2}, {"prior": {"a": 1, "b": -1}}, r"prior\['b'\]"),
        ({"a": 1}, {"log_jacobian": {"z": 1}}, "names 'z'"),
        (
            {"a": ox.evidence.bernoulli(3, 9), "b": ox.evidence.bernoulli(3, 10)},
            {},
            "different rows",
        ),
        (
            {"a": ox.evidence.bernoulli(3, 9), "b": ox.evidence.bernoulli(4, 9)},
            {},
            "different targ",
        ),
    ],
)
def test_bad_input(models, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ox.compare(models, **options)
