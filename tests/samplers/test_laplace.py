import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import occamx as ox
from tests import integrals
from tests.integrals import CASES, alike, between, log_normal
from tests.support import check_result


def run(integral):
    return ox.evidence.laplace(integral.log_likelihood, integral.prior, vectorized=True)


@pytest.mark.parametrize("name", [name for name in CASES if "laplace" in CASES[name]["expected"]])
def test_logistic_regressions(name):
    expected, evidence = CASES[name]["expected"], run(integrals.reference_integral(name))
    assert evidence.log_z == pytest.approx(expected["laplace"], abs=1e-6)
    assert_allclose(evidence.mode, expected["mode"], atol=1e-6)
    assert evidence.error == pytest.approx(expected["log_evidence"] - evidence.log_z, abs=0.02)


@pytest.mark.parametrize(
    "integral", [integrals.gaussian_in_box(10), integrals.correlated_gaussian(50)]
)
def test_a_gaussian_is_exact(integral):
    evidence = run(integral)
    assert evidence.log_z == pytest.approx(integral.log_z, abs=1e-6)
    assert evidence.error < 0.01


def test_the_occam_factor_is_a_ratio_of_volumes_at_wild_scales():
    means, sds = np.array([2e-9, 1.7e9, -5e11]), np.array([1e-12, 0.01, 1e9])
    widths = np.array([1e-6, 4e9, 1e15])
    prior = {"a": between(0, 1e-6), "b": between(0, 4e9), "c": between(-5e14, 5e14)}
    evidence = ox.evidence.laplace(lambda x: log_normal(x, means, sds).sum(), prior)
    volumes = np.sqrt(2 * np.pi) * sds / widths
    assert evidence.log_occam_factor == pytest.approx(np.log(volumes).sum(), abs=0.01)
    assert_allclose(np.sqrt(np.diag(evidence.covariance)), sds, rtol=0.01)
    check_result(evidence)


def test_a_mode_on_a_bound():
    evidence = ox.evidence.laplace(lambda p: 10 * np.log1p(-p[0]), {"p": stats.uniform()})
    assert evidence.log_z == pytest.approx(-2.397895, abs=0.03)
    assert evidence.log_likelihood == pytest.approx(0, abs=1e-6)


def test_a_parameter_that_the_data_say_nothing_about_costs_nothing():
    prior = {"x": stats.norm(), "idle": between(0, 7), "also": stats.cauchy()}
    evidence = ox.evidence.laplace(lambda x: log_normal(x[0]), prior)
    assert evidence.log_z == pytest.approx(log_normal(0, 0, np.sqrt(2)), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("BOD/exponential_rise", "not Gaussian"),
        ("funnel/d=5", "not Gaussian"),
        ("gaussian_shells/d=2", "not Gaussian"),
        ("eggbox/power=5", "several modes"),
        ("bimodal/d=4", "several modes"),
    ],
)
def test_it_flags_what_is_not_gaussian(name, reason):
    with pytest.warns(ox.OccamWarning) as caught:
        evidence = run(integrals.reference_integral(name))
    assert any(reason in str(warning.message) for warning in caught)
    assert not evidence.converged


@pytest.mark.parametrize(
    "function",
    [
        lambda x: -100 * abs(x[0] - 0.5),
        lambda x: 50 * x[0] if x[0] < 0.3 else -np.inf,
        lambda x: 0 if x[0] < 0.1 else -np.inf,
    ],
)
def test_it_flags_corners_and_cliffs(function):
    with pytest.warns(ox.OccamWarning, match="not Gaussian"):
        assert np.isfinite(ox.evidence.laplace(function, alike(stats.uniform(), 2)).log_z)


@pytest.mark.parametrize(("size", "spiked"), [(1, 1), (4, 4), (10, 1), (20, 20)])
def test_it_flags_a_slab_under_a_spike(size, spiked):
    sds = np.where(np.arange(size) < spiked, 1e-4, 1)
    with pytest.warns(ox.OccamWarning, match="broad base"):
        evidence = run(integrals.bimodal(size, (0.5, 0.5), (0, 0), (sds, 1)))
    assert evidence.error == pytest.approx(np.log(2), abs=0.35)


@pytest.mark.parametrize("seed", range(5))
def test_a_skewed_peak_has_no_broad_base(seed):
    prior = alike(stats.expon(scale=1000), 3)
    evidence = ox.evidence.laplace(lambda r: (40 * np.log(r) - r).sum(), prior, random_state=seed)
    assert evidence.converged


def test_an_impossible_model_is_an_error():
    with pytest.raises(ValueError, match="-inf at all"):
        ox.evidence.laplace(lambda x: x[:, 0] - np.inf, {"x": stats.norm()}, vectorized=True)
