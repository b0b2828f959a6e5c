import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import occamx as ox
from occamx.families.counts import CountFit
from tests.support import check_interruptible, check_result, containers, reference

CASES = reference("counts")
GOALS = CASES["Bundesliga/home_goals"]


def select(case, **options):
    return ox.select_counts(case["values"], sample_weight=case["frequencies"], **options)


def rounded(cdf):
    return lambda y, *p: cdf(y + 0.5, *p) - np.where(y > 0, cdf(y - 0.5, *p), 0)


def self_affirmation(y, p0, kappa):
    chance = np.minimum(1, p0 * kappa ** np.arange(91.0))
    mass = np.eye(1, 91)[0]
    for _ in range(90):
        mass = mass * (1 - chance) + np.append(0, mass[:-1] * chance[:-1])
    return mass[y]


def zero_inflated(y, mu, theta, pi):
    return pi * (y == 0) + (1 - pi) * stats.nbinom.pmf(y, theta, theta / (theta + mu))


ORACLES = {
    "normal": rounded(stats.norm.cdf),
    "extreme_value": rounded(lambda y, m, s, shape: stats.genextreme.cdf(y, -shape, m, s)),
    "self_affirmation": self_affirmation,
    "zero_inflated_negative_binomial": zero_inflated,
}


@pytest.mark.parametrize("name", CASES)
def test_reference(name):
    c = select(CASES[name])
    for distribution, expected in CASES[name]["fits"].items():
        fit = c[distribution]
        assert (fit.log_likelihood, fit.criterion) == pytest.approx(
            (expected["loglik"], expected["bic"]), abs=1e-6
        )
        assert fit.n_parameters == expected["n_params"]
        assert bool(fit.flags) == ("boundary" in expected)
        for parameter, value in fit.model.parameters.items():
            wanted = math.inf if expected[parameter] is None else expected[parameter]
            assert value == pytest.approx(wanted, rel=1e-3)


@pytest.mark.parametrize("case", ["Bundesliga/home_goals", "bioChemists/articles"])
@pytest.mark.parametrize("name", ["normal", "extreme_value", "self_affirmation"])
def test_an_independent_likelihood_has_the_same_maximum(case, name):
    values, frequencies = np.array(CASES[case]["values"]), CASES[case]["frequencies"]
    fit = select(CASES[case])[name].model
    found = np.array(list(fit.parameters.values()))
    counts = np.arange(6)
    assert fit.pmf(counts) == pytest.approx(ORACLES[name](counts, *found))
    values = np.minimum(values, 10) if name == "normal" else values  # the oracle's tail underflows
    fit = ox.select_counts(values, sample_weight=frequencies)[name].model
    found = np.array(list(fit.parameters.values()))
    best = optimize.minimize(
        lambda ratios: -np.log(ORACLES[name](values, *found * ratios)) @ frequencies,
        np.full(len(found), 1.01),
        method="Nelder-Mead",
    )
    assert -best.fun == pytest.approx(fit.log_likelihood, abs=1e-3)
    assert -best.fun < fit.log_likelihood + 1e-4


@pytest.mark.parametrize(
    ("name", "truth"),
    [
        ("normal", (3, 2.5)),
        ("extreme_value", (20, 6, -0.3)),
        ("extreme_value", (300, 90, 0.1)),
        ("self_affirmation", (0.02, 1.3)),
        ("self_affirmation", (0.5, 0.6)),
        ("zero_inflated_negative_binomial", (40, 3, 0.3)),
    ],
)
def test_exact_frequencies_give_back_their_parameters(name, truth):
    values = np.arange(91 if name == "self_affirmation" else 20_000)
    chances = ORACLES[name](values, *truth)
    c = ox.select_counts(values, sample_weight=1e6 * chances * (chances > 1e-13))
    assert c.best == name
    assert tuple(c.model.parameters.values()) == pytest.approx(truth, rel=1e-4)


@pytest.mark.filterwarnings("ignore::occamx.OccamWarning")
@given(st.lists(st.integers(0, 40), min_size=1, max_size=12), st.integers(0, 20))
def test_a_wider_family_never_fits_worse(y, zeros):
    c = ox.select_counts(y + [0] * zeros)
    fit = {name: c[name].log_likelihood for name in c}
    assert fit["negative_binomial"] >= max(fit["poisson"], fit["geometric"]) - 1e-8
    assert fit["zero_inflated_poisson"] >= fit["poisson"] - 1e-8
    nested = max(fit["negative_binomial"], fit["zero_inflated_poisson"])
    assert fit["zero_inflated_negative_binomial"] >= nested - 1e-8
    for name in c:
        assert c[name].model.logpmf(y + [0] * zeros).sum() == pytest.approx(fit[name], abs=1e-9)
        assert c[name].model.pmf(np.arange(200)).sum() < 1 + 1e-9


def test_probabilities_sum_to_one():
    c = select(GOALS)
    for name in c:
        assert c[name].model.pmf(np.arange(2000)).sum() == pytest.approx(1, abs=1e-12)
    assert c.pmf(3) == pytest.approx(sum(c[name].probability * c[name].model.pmf(3) for name in c))


def test_underdispersed_counts_put_the_negative_binomial_at_its_limit():
    with pytest.warns(ox.OccamWarning, match="varies too little"):
        c = ox.select_counts([2, 3] * 4, by="aic")
    assert c.best == "poisson"
    limit = c["negative_binomial"]
    assert limit.model.parameters == {"mu": 2.5, "theta": math.inf}
    assert limit.log_likelihood == pytest.approx(-11.613812)
    assert "boundary" in limit.flags[0]
    assert limit.criterion - c["poisson"].criterion == pytest.approx(2)
    collapsed = {name for name in c if c[name].status == "degenerate"}
    assert collapsed == {"normal", "extreme_value", "self_affirmation"}


def test_very_many_distinct_counts_are_fitted_as_exactly_as_few():
    y = np.random.default_rng(0).negative_binomial(2, 1e-4, 40_000)
    fit = ox.select_counts(y).model

    def misfit(theta):
        return -stats.nbinom.logpmf(y, theta, theta / (theta + y.mean())).sum()

    best = optimize.minimize_scalar(misfit, bracket=(1.9, 2.1))
    assert fit.parameters == pytest.approx({"mu": y.mean(), "theta": best.x}, rel=1e-5)
    assert fit.log_likelihood == pytest.approx(-best.fun, abs=1e-4)


def test_the_probabilities_of_many_counts():
    y = np.random.default_rng(0).negative_binomial(0.7, 0.001, 20_000)
    fit = ox.select_counts(y, distributions="negative_binomial").model
    mu, theta = fit.parameters.values()
    assert fit.logpmf(y) == pytest.approx(stats.nbinom.logpmf(y, theta, theta / (theta + mu)))


def test_a_huge_theta_does_not_cancel():
    assert CountFit("negative_binomial", (2.5, 1e15, 0), None).logpmf(3) == pytest.approx(-1.542887)


def test_all_zeros():
    with pytest.warns(ox.OccamWarning, match="mu = 0"):
        c = ox.select_counts(np.zeros(5))
    assert (c.best, c.model.parameters, c.model.log_likelihood) == ("poisson", {"mu": 0}, 0)
    check_result(c)


def test_huge_counts():
    y = np.random.default_rng(0).normal(1e12, 1e9, 500).round()
    c = ox.select_counts(y)
    assert c["normal"].log_likelihood == pytest.approx(
        stats.norm.logpdf(y, y.mean(), y.std()).sum(), abs=1e-6
    )
    assert c["negative_binomial"].log_likelihood == pytest.approx(
        c["normal"].log_likelihood, abs=0.1
    )
    assert c["self_affirmation"].status == "inapplicable"
    check_result(c)


def test_weights_are_frequencies_and_threads_change_nothing():
    expected = select(GOALS, n_jobs=1).probabilities
    y = np.repeat(GOALS["values"], GOALS["frequencies"])
    assert ox.select_counts(y, n_jobs=3).probabilities == expected
    unseen = {"values": [*GOALS["values"], 500], "frequencies": [*GOALS["frequencies"], 0]}
    assert select(unseen).probabilities == expected


def test_containers():
    y = np.array([0, 1, 1, 2, 5, 0, 3])
    expected = ox.select_counts(y).probabilities
    for form in containers(y).values():
        assert ox.select_counts(form).probabilities == expected


def test_result():
    c = select(GOALS, distributions=["normal", "poisson"])
    check_result(c)
    line = c.plot(names=["poisson"]).lines[0]
    assert line.get_ydata() == pytest.approx(
        14018 * stats.poisson.pmf(line.get_xdata(), 1.898130974)
    )
    assert ox.compare({name: c[name].model for name in c}).probabilities == c.probabilities


def test_interruptible():
    check_interruptible(lambda: ox.select_counts(np.arange(1_000_000)))


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([1.5, 2, 3], {}, "row 0 is 1.5"),
        ([1, -2], {}, "row 1 is -2"),
        ([1, None], {}, "missing"),
        ([], {}, "empty"),
        ([1e16], {}, "at most"),
        ([1, 2], {"sample_weight": [0, 0]}, "sample_weight"),
        ([1, 2], {"sample_weight": [0.3, 0.7]}, "frequencies"),
        ([1, 2], {"by": "evidence"}, "by must be"),
        ([1, 2], {"distributions": ["binomial"]}, "distributions"),
        ([1, 200], {"distributions": ["self_affirmation"]}, "above 90"),
    ],
)
def test_bad_input(y, options, message):
    with pytest.raises(ValueError, match=message):
        ox.select_counts(y, **options)
