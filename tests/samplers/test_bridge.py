import numpy as np
import pytest
from scipy import signal, stats

import occamx as ox
from tests import integrals
from tests.integrals import log_normal
from tests.support import check_result, containers

DRAWS = np.random.default_rng(0).normal(size=(2, 300, 3))


def standard(x):
    return log_normal(x).sum(axis=-1) - 5


def bridge(draws, function=standard, **options):
    return ox.evidence.bridge(draws, function, vectorized=True, **options)


def test_every_kind_of_bound():
    parts = {"p": stats.beta(1, 9, 2, 3), "up": stats.gamma(2), "down": stats.weibull_max(2, 1)}
    draws = {name: part.rvs(4000, random_state=i) for i, (name, part) in enumerate(parts.items())}

    def log_posterior(x):
        return sum(map(lambda part, column: part.logpdf(column), parts.values(), x.T)) + 700

    bounds = {"p": (2, 5), "up": (0, None), "down": (-np.inf, 1)}
    evidence = bridge(draws, log_posterior, bounds=bounds)
    assert abs(evidence.log_z - 700) < 3 * evidence.error < 0.04
    assert bridge(draws, log_posterior, bounds=bounds.values()).log_z == evidence.log_z
    check_result(evidence)


@pytest.mark.parametrize("memory", [0, 0.95])
def test_scatter_matches_the_error_under_autocorrelation(memory):
    scores = []
    for seed in range(100):
        noise = np.random.default_rng(seed).normal(size=(4, 2200, 2))
        chains = signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise, axis=1)[:, 200:]
        evidence = bridge(  # of log-normal draws, with a skew for the Gaussian to miss
            np.exp(0.4 * chains),
            lambda x: np.where(x > 0, log_normal(np.log(x), 0, 0.4) - np.log(x), -np.inf).sum(1),
            random_state=1000 + seed,
        )
        scores.append(evidence.log_z / evidence.error)
    assert 0.75 < np.sqrt(np.mean(np.square(scores))) < 1.25


def test_the_draws_of_integrate_give_the_same_evidence():
    integral = integrals.reference_integral("Puromycin/michaelis_menten")
    draws = ox.evidence.integrate(integral.log_likelihood, integral.prior, vectorized=True).draws
    bounds = [part.support() for part in integral.prior.values()]
    log_volume = np.log(np.diff(bounds)).sum()
    evidence = bridge(draws, lambda x: integral.log_likelihood(x) - log_volume, bounds=bounds)
    assert abs(evidence.log_z - integral.log_z) < 3.5 * evidence.error


def test_every_container_gives_the_same_result():
    expected = ox.evidence.bridge(DRAWS[0], standard).log_z
    forms = containers(DRAWS[0]) | {"dict": {"a": DRAWS[0, :, 0], "b": DRAWS[0, :, 1:]}}
    for form in forms.values():
        assert bridge(form).log_z == pytest.approx(expected, abs=1e-12)
    assert not np.shares_memory(bridge(DRAWS).draws, DRAWS)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_chains_come_as_arrays_dicts_or_arviz_data():
    xarray = pytest.importorskip("xarray")
    variables = {"a": DRAWS[..., 0], "b": DRAWS[..., 1:]}
    dataset = xarray.Dataset(
        {"a": (("chain", "draw"), variables["a"]), "b": (("chain", "draw", "k"), variables["b"])}
    )
    inference = pytest.importorskip("arviz").convert_to_inference_data(dataset)
    for form in (DRAWS.swapaxes(0, 1), variables, dataset.transpose("k", "draw", ...), inference):
        evidence = bridge(form)
        assert evidence.log_z == bridge(DRAWS).log_z
    assert evidence.names == ("a", "b[0]", "b[1]")
    assert bridge(dataset["a"]).log_z == bridge(DRAWS[..., :1]).log_z
    assert bridge(variables, bounds={"b": (-99, 99)}).log_z == pytest.approx(-5, abs=0.05)


def test_units_change_nothing():
    scales, shifts = np.array([1e-9, 1, 1e9]), np.array([0, 1.7e9, 0])
    moved = bridge(DRAWS * scales + shifts, lambda x: standard((x - shifts) / scales))
    assert moved.log_z == pytest.approx(bridge(DRAWS).log_z, abs=1e-6)


def test_chains_that_disagree_are_flagged_down_to_the_bayes_factor():
    with pytest.warns(ox.OccamWarning, match="'x1' have not mixed"):
        evidence = bridge(DRAWS + np.array([[[0, 0, 0]], [[0, 2, 0]]]))
    with pytest.warns(ox.OccamWarning):
        assert not ox.compare({"a": evidence, "b": -50.0}).log_bayes_factor("a", "b").converged


def test_draws_of_another_density_are_flagged():
    with pytest.warns(ox.OccamWarning, match="do not follow log_posterior"):
        bridge(DRAWS, lambda x: standard(x - 1))


def test_a_gaussian_that_hardly_overlaps_is_flagged():
    modes = np.where(np.random.default_rng(1).random((2, 300, 1)) < 0.5, -1e6, 1e6)
    with pytest.warns(ox.OccamWarning, match="too few draws overlap"):
        bridge(DRAWS[..., :1] + modes, lambda x: standard(np.abs(x) - 1e6))


@pytest.mark.parametrize(
    ("draws", "options", "message"),
    [
        ({"p": np.linspace(0, 0.9, 99)}, {"bounds": {"p": (0, 1)}}, "'p' must lie strictly"),
        (DRAWS, {"bounds": {"q": (0, 1)}}, "bounds names 'q'"),
        (DRAWS, {"bounds": {"x0": (1, 0)}}, "bounds of 'x0'"),
        (DRAWS, {"bounds": [(0, 1)]}, "3 such pairs"),
        (DRAWS[0, :10], {}, "at least 32 draws"),
        (np.eye(4, 2001), {}, "draws must have at most 2,000 parameters"),
        ([], {}, "empty"),
        ({"a": [1.0] * 99, "b": [1.0] * 98}, {}, "same chains and draws"),
        (DRAWS * [1, 0, 1], {}, "'x1' do not vary"),
        (DRAWS[..., [0, 1, 0]], {}, "'x2' follow from"),
        (np.where(DRAWS > 3, np.nan, DRAWS), {}, "missing or infinite value for 'x"),
        (DRAWS, {"function": lambda x: x[:, 0] - np.inf}, "-inf at one of the draws, x0="),
        (DRAWS, {"function": lambda x: np.log(x[:, 0])}, "log_posterior returned NaN at x0=-"),
    ],
)
def test_bad_input_is_named(draws, options, message):
    with pytest.raises(ValueError, match=message):
        bridge(draws, **options)
