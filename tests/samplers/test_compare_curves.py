import math
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import occamx as ox
from tests import integrals
from tests.integrals import CASES, between
from tests.support import check_result, containers

X, Y = np.arange(8.0), np.array([1.0, 3, 2, 5, 4, 7, 6, 9])
WIDE = stats.norm(0, 10)
LINE = (lambda x, a, b: a + b * x, {"a": WIDE, "b": WIDE})
FLAT = (lambda x, a: a, {"a": WIDE})


def compare(models, x=X, y=Y, **options):
    return ox.compare_curves(models, x, y, **{"sigma": 1, "widths": ()} | options)


def exact_line(sigmas, mean=(0, 0), sd=10):
    design = np.column_stack([np.ones(8), X])
    covariance = sd**2 * design @ design.T + np.diag(sigmas**2 * np.ones(8))
    return stats.multivariate_normal(design @ mean, covariance).logpdf(Y)


def test_puromycin():
    models = {}
    for name in ("Puromycin/michaelis_menten", "Puromycin/exponential_rise"):
        curve, x, y = integrals.curve_data(name)
        models[name] = (curve, {"k": between(0.001, 0.5), "a": between(100, 300)})
    result = ox.compare_curves(models, x, y, sigma=between(1, 50))
    for name in models:
        expected = CASES[name]["expected"]
        assert abs(result[name].criterion - expected["log_evidence"]) < 3 * result[name].error
        assert result[name].log_likelihood == pytest.approx(expected["max_loglik"], abs=1e-6)
    assert result.model.parameters == pytest.approx(
        {"a": 212.683743, "k": 0.06412128, "sigma": 9.981019}, rel=1e-5
    )
    assert result.robust
    assert "also wins with priors 0.25 or 4 times as wide" in repr(result)
    check_result(result)
    for kind in ("probabilities", "occam"):
        result.plot(kind=kind)


def test_a_line_against_its_closed_forms():
    sigmas = np.linspace(0.5, 2, 8)
    result = compare({"line": LINE}, sigma=sigmas, widths=[0.1, 10])
    assert abs(result["line"].criterion - exact_line(sigmas)) < 3 * result["line"].error

    design, new = np.column_stack([np.ones(8), X]) / sigmas[:, None], np.array([[1, 2], [1, 20]])
    covariance = np.linalg.inv(design.T @ design + np.eye(2) / 100)
    mean, sd = (
        new @ covariance @ design.T @ (Y / sigmas),
        np.sqrt(np.diag(new @ covariance @ new.T)),
    )
    copy = pickle.loads(pickle.dumps(result))
    predicted, spread = copy.predict([2, 20], return_std=True)
    assert (abs(predicted - mean) < 0.1 * sd).all()
    assert_allclose(spread**2, sd**2 + np.mean(sigmas**2), rtol=0.1)
    assert (abs(copy.model.band([2, 20]) - (mean + np.outer([-1.96, 1.96], sd))) < 0.25 * sd).all()

    centre = np.median(result["line"].evidence.draws, axis=0)
    for width, evidences in result.sensitivity.items():
        truth = exact_line(sigmas, centre * (1 - width), 10 * width)
        assert abs(evidences["line"].log_z - truth) < 3.5 * evidences["line"].error


def test_a_wide_enough_prior_overturns_the_verdict():
    models = {"fixed": (lambda x: x, {}), "shifted": (lambda x, a: x + a, {"a": between(0, 3)})}
    result = compare(models, widths=[1000])
    assert result["fixed"].criterion == pytest.approx(stats.norm(X).logpdf(Y).sum())
    assert (result.best, result.robust) == ("shifted", False)
    assert "1000 times as wide, 'fixed' wins instead" in repr(result)
    centre = np.median(result["shifted"].evidence.draws)
    price = result["shifted"].criterion - result.sensitivity[1000]["shifted"].log_z
    assert price == pytest.approx(np.log((centre + 1000 * (3 - centre)) / 3), abs=0.06)
    assert result.model.predict(0.0).shape == (1,)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, a, b: a + math.fabs(b) * np.sign(b) * x,
        lambda x, a, b: np.mean(a) + b * x,  # broadcasts without complaint, but wrongly
        lambda x, *p: np.polyval(p[::-1], x),
    ],
)
def test_curves_need_not_broadcast(function):
    expected = compare({"m": LINE})["m"].criterion
    assert compare({"m": (function, LINE[1])})["m"].criterion == pytest.approx(expected, abs=1e-6)


def test_a_curve_that_overflows_predicts_infinity():
    c = compare({"growth": (lambda x, k: np.exp(k * x), {"k": between(0.1, 1)})})
    assert np.isposinf(c.predict([1e30], return_std=True)).all()
    with np.errstate(over="ignore"):
        assert np.isposinf(c.model.band([1e30])).all()
    with pytest.raises(ValueError, match="x must have at most 20,000"):
        c.model.band(np.zeros(20_001))


def test_every_form_of_x():
    expected = compare({"m": LINE})["m"].criterion
    for x, y in zip(containers(X).values(), containers(Y).values(), strict=True):
        assert compare({"m": LINE}, x, y)["m"].criterion == expected
    frame = pd.DataFrame({"one": 1.0, "x": X})
    for x, function in [
        (frame, lambda x, a, b: a * x["one"].to_numpy() + b * x["x"].to_numpy()),
        (frame.to_numpy().T, lambda x, a, b: a * x[0] + b * x[1]),
    ]:
        result = compare({"m": (function, LINE[1])}, x)
        assert result["m"].criterion == expected
        assert result.predict(x).shape == (8,)
        check_result(result)


def test_flags_and_the_model_prior_reach_the_verdict():
    assert compare({"line": LINE, "flat": FLAT}, prior={"line": 0, "flat": 1}).best == "flat"
    with pytest.warns(ox.OccamWarning):
        result = compare({"line": LINE, "flat": FLAT}, max_calls=200)
    assert any("'line': did not converge" in flag for flag in result.flags)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"models": {}}, "models must map"),
        ({"models": {"m": LINE[0]}}, r"models\['m'\] must be"),
        ({"models": {"m": (LINE[0], FLAT[1])}}, r"'m' has priors for \['a'\]"),
        ({"models": {"m": (FLAT[0], {"a": (0, 1)})}}, r"model 'm': prior\['a'\]"),
        ({"models": {"m": (lambda x, a: np.log(a) * x, FLAT[1])}}, "model 'm' returned NaN at a=-"),
        ({"models": {"m": (lambda x, a: a * x[:3], FLAT[1])}}, "3 values for 8 points"),
        ({"models": {"m": (FLAT[0], {"sigma": WIDE})}, "sigma": stats.expon()}, "named 'sigma'"),
        ({"y": Y[:5]}, "y has 5 values"),
        ({"x": [], "y": []}, "no rows"),
        ({"y": np.where(X == 3, np.nan, Y)}, "y has a missing value .* row 3"),
        ({"sigma": 0}, "sigma must be positive"),
        ({"sigma": X}, "sigma must be positive, but row 0"),
        ({"sigma": WIDE}, "sigma must not allow negative"),
        ({"widths": range(1, 10**12)}, "widths must list at most 100"),
        ({"widths": [0]}, "widths must be positive"),
    ],
)
def test_bad_input_is_named(wrong, message):
    with pytest.raises((TypeError, ValueError), match=message):
        compare(**{"models": {"m": LINE}} | wrong)
