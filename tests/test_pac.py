import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import occamx as ox
from tests.support import check_interruptible, check_result, containers, reference

pac = ox.pac
CASES = reference("pac")


def cases(prefix):
    return [(c["data"], c["expected"]) for name, c in CASES.items() if name.startswith(prefix)]


@pytest.mark.parametrize(("data", "expected"), cases("finite_class") + cases("description_length"))
def test_sample_size(data, expected):
    size = data.get("N") or data["alphabet"] ** data["length"]
    goal = {"epsilon": data["epsilon"], "delta": data["delta"]}
    assert pac.sample_size(size, **goal) == expected["m"]
    assert pac.sample_size(bits=math.log2(size), **goal) == expected["m"]
    enough, short = (
        pac.error_bound(expected["m_tight"] - i, size, delta=goal["delta"]) for i in (0, 1)
    )
    assert enough <= goal["epsilon"] < short


def test_classes_too_large_for_a_float():
    assert pac.sample_size(2**2000, epsilon=0.1, delta=0.05) == 13893
    assert pac.expected_survivors(2**2000, 2001, 0.5) == pytest.approx(0.5)
    assert pac.survival_probability(2**2000, 2000, 0.5) == pytest.approx(1 - 1 / math.e)
    assert pac.survival_probability(2**2000, 3, 0.5) == 1


def test_error_bound_values():
    assert pac.error_bound(10, 1, delta=0.025) == pytest.approx(0.308497, abs=1e-6)
    assert pac.error_bound(1000, 1, delta=5e-8) == pytest.approx(0.016671, abs=1e-6)
    tight = CASES["crook_county/error_bounds"]["expected"]["epsilon_tight"]
    assert pac.error_bound(27, 3141, delta=0.2) == pytest.approx(tight, rel=1e-10)
    assert pac.error_bound(0, 5, delta=0.1) == pac.error_bound(4, 5, delta=0.1, mistakes=4) == 1
    assert pac.error_bound(5, bits=1e6, delta=0.1, mistakes=1) == 1


@pytest.mark.parametrize(
    ("n", "mistakes", "bits", "delta"),
    [
        (20, 3, 0, 0.05),
        (20, 3, 0, 0.9),
        (500, 40, 30, 0.01),
        (9000, 300, 2000, 0.05),
        (10**9, 1200, 5000, 0.05),
    ],
)
def test_error_bound_inverts_the_exact_tail(n, mistakes, bits, delta):
    e = mpmath.mpf(pac.error_bound(n, bits=bits, delta=delta, mistakes=mistakes))
    with mpmath.workdps(40):
        tail = sum(mpmath.binomial(n, k) * e**k * (1 - e) ** (n - k) for k in range(mistakes + 1))
        assert float(tail * 2**bits) == pytest.approx(delta, rel=1e-5)


@given(st.integers(1, 10**12), st.floats(0, 1), st.floats(0, 1e5), st.floats(1e-300, 0.5))
def test_error_bound_lies_between_the_observed_error_and_one(n, share, bits, delta):
    mistakes = int(share * n)
    assert mistakes / n <= pac.error_bound(n, bits=bits, delta=delta, mistakes=mistakes) <= 1


def test_size_dependent_bound():
    ((data, expected),) = cases("size_dependent_bound")
    rule = pac.SequentialOccam(data["epsilon"], data["delta"])
    assert rule.examples_needed(100) == rule.examples_needed(99.01) == expected["m_needed"]
    assert rule.examples_needed(0) == rule.examples_needed(1)
    assert pac.max_bits(data["m"], epsilon=0.1, delta=0.1) == expected["max_bits"]
    assert pac.max_bits(3, epsilon=0.1, delta=0.1) == 0


def test_sequential_occam_holds_its_delta_where_the_fixed_bound_does_not():
    # The worst case: all 2^s hypotheses of each size are independent and only just bad.
    epsilon, delta, rng = 0.02, 0.2, np.random.default_rng(0)
    sizes, learners = np.arange(1, 31), 4000
    rule = pac.SequentialOccam(epsilon, delta)
    alive = np.tile(2**sizes, (learners, 1))
    fixed = np.array([pac.sample_size(bits=s, epsilon=epsilon, delta=delta) for s in sizes])
    fooled, fooled_fixed = np.zeros((2, learners), bool)
    for n in range(10, rule.examples_needed(sizes[-1]) + 10, 10):
        alive = rng.binomial(alive, (1 - epsilon) ** 10)
        fooled |= alive[:, [rule.accepts(s, n) for s in sizes]].any(axis=1)
        fooled_fixed |= alive[:, fixed <= n].any(axis=1)
    assert delta / 3 < fooled.mean() < delta < fooled_fixed.mean()


@pytest.mark.parametrize(
    ("data", "expected"), cases("crook_county/19") + cases("crook_county/error=")
)
def test_closed_forms(data, expected):
    arguments = data["N"], data["m"], data["epsilon"]
    assert pac.expected_survivors(*arguments) == pytest.approx(
        expected["expected_survivors"], 1e-10
    )
    assert pac.survival_probability(*arguments) == pytest.approx(expected["at_least_one"], 1e-10)


def test_closed_forms_at_the_extremes():
    assert pac.survival_probability(10**6, 60, 0.5) == pytest.approx(8.673617e-13, rel=1e-6, abs=0)
    ((data, expected),) = cases("one_expected_survivor")
    assert_allclose(
        [pac.survival_probability(n, 1, 1 - 1 / n) for n in data["N"]], expected["at_least_one"]
    )
    assert pac.expected_survivors(3, 2, [0, 0.5, 1]) == 1.25
    assert pac.expected_survivors(3, 0, 1) == pytest.approx(3)
    assert pac.survival_probability(2, 2, [0.5, 1]) == pytest.approx(0.25)
    assert pac.survival_probability(2, 2, [0.5, 0]) == 1
    assert pac.survival_probability(9, 2, 1) == 0


@pytest.mark.parametrize(("rounds", "scale"), [(0, 1), (30, 1), (900, 1), (10**13, 1e-10)])
def test_closed_forms_for_many_rates_match_high_precision(rounds, scale):
    rates = np.random.default_rng(0).uniform(0.2, 1, 300) * scale
    with mpmath.workdps(400):
        chances = [(1 - mpmath.mpf(rate)) ** rounds for rate in rates]
        for copies in (1, 250):
            arguments = 300 * copies, rounds, np.repeat(rates, copies)
            expected = copies * sum(chances), 1 - mpmath.fprod(1 - s for s in chances) ** copies
            found = pac.expected_survivors(*arguments), pac.survival_probability(*arguments)
            assert_allclose(found, list(map(float, expected)), rtol=1e-12)


def check_moments(simulated, mean, variance):
    assert np.all(abs(simulated.mean - mean) <= 4.5 * np.sqrt(variance / simulated.trials) + 1e-9)
    assert np.all(abs(simulated.sd - np.sqrt(variance)) <= 5 * simulated.sd_se + 1e-6)


RATES = np.random.default_rng(0).uniform(0.1, 0.4, 301)


@pytest.mark.parametrize(
    ("n", "rounds", "error"),
    [
        (3141, 27, 0.25),
        (5, 6, 0.3),
        (10**6, 20, 0.5),
        (9000, 30, 1e-4),
        (5000, 3, 0.9),
        (301, 25, RATES),
        (4, 3, [0, 0.5, 1, 0.01]),
    ],
)
def test_independent_survival_matches_the_closed_forms(n, rounds, error):
    simulated = pac.simulate_survival(n, rounds, error, trials=20_000, random_state=1)
    chance = (1 - np.atleast_1d(error)) ** np.arange(rounds + 1)[:, None]
    check_moments(simulated, n * chance.mean(axis=1), n * (chance * (1 - chance)).mean(axis=1))
    p_any = pac.survival_probability(n, rounds, error)
    assert simulated.p_any[-1] == pytest.approx(p_any, abs=4 * simulated.p_any_se[-1] + 1e-9)
    assert np.average(
        range(len(simulated.histogram)), weights=simulated.histogram
    ) == pytest.approx(simulated.mean[-1])


@pytest.mark.parametrize(
    ("n", "error"), [(40, 0.3), (3000, 0.25), (4096, 0.003), (5000, 0.001), (10**5, 0.6)]
)
def test_one_round_is_binomial(n, error):
    histogram = pac.simulate_survival(n, 1, error, trials=10**6, random_state=2).histogram
    exact = stats.binom.cdf(np.arange(len(histogram)), n, 1 - error)
    assert abs(np.cumsum(histogram) / 1e6 - exact).max() < 1.8e-3  # Kolmogorov's 0.3% point


def test_the_largest_class_keeps_its_precision():
    simulated = pac.simulate_survival(2**53, 2, 0.5, random_state=0)
    chance = 0.5 ** np.arange(3)
    check_moments(simulated, 2.0**53 * chance, 2.0**53 * chance * (1 - chance))
    assert simulated.histogram.argmax() * simulated.bin_width == pytest.approx(2.0**51, rel=1e-5)


@pytest.mark.parametrize("error", [np.full(40, 0.2), RATES[:40]])
@pytest.mark.parametrize("correlation", [0.1, 0.7])
def test_correlated_survival_matches_quadrature(error, correlation):
    factor, weights = np.polynomial.hermite_e.hermegauss(100)
    shifted = np.sqrt(correlation) * factor - stats.norm.ppf(error)[:, None]
    right = stats.norm.cdf(shifted / np.sqrt(1 - correlation))
    both_right = (right * weights / weights.sum()) @ right.T
    np.fill_diagonal(both_right, 1 - error)
    mean = np.array([((1 - error) ** t).sum() for t in range(9)])
    square = np.array([(both_right**t).sum() for t in range(9)])
    simulated = pac.simulate_survival(
        40, 8, error, correlation=correlation, trials=20_000, random_state=3
    )
    check_moments(simulated, mean, square - mean**2)


def test_fully_correlated_hypotheses_act_as_one():
    simulated = pac.simulate_survival(50, 3, 0.25, correlation=1, random_state=4)
    assert simulated.p_any[-1] == pytest.approx(0.75**3, abs=0.02)
    assert not simulated.histogram[1:50].any()


def test_standard_errors_match_the_scatter_over_seeds():
    runs = [pac.simulate_survival(200, 18, 0.25, trials=500, random_state=s) for s in range(300)]
    for name in ("mean", "sd", "p_any"):
        reported = np.mean([getattr(run, f"{name}_se")[-1] for run in runs])
        assert np.std([getattr(run, name)[-1] for run in runs]) == pytest.approx(reported, rel=0.15)


def test_resampling_matches_the_exact_moments():
    rng = np.random.default_rng(5)
    correct = rng.normal(size=(50, 70)) + rng.normal(size=(50, 1)) > -1
    both_right = correct.T.astype(float) @ correct / 50
    mean = np.array([(correct.mean(axis=0) ** t).sum() for t in range(7)])
    square = np.array([(both_right**t).sum() for t in range(7)])
    simulated = pac.resample_survival(correct, 6, random_state=6)
    check_moments(simulated, mean, square - mean**2)
    check_result(simulated)
    for form in containers(correct.astype(int)).values():
        assert_array_equal(pac.resample_survival(form, 6, random_state=6).mean, simulated.mean)


@pytest.mark.parametrize(
    "options", [{"error": 0.2}, {"error": RATES}, {"error": RATES, "correlation": 0.3}]
)
def test_threads_do_not_change_a_bit(options):
    one, many = (
        pac.simulate_survival(301, 12, **options, random_state=7, n_jobs=n) for n in (1, 3)
    )
    assert one.to_pandas().equals(many.to_pandas())
    assert_array_equal(one.histogram, many.histogram)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pac.sample_size(epsilon=0.1, delta=0.1), "exactly one"),
        (lambda: pac.sample_size(4, bits=2, epsilon=0.1, delta=0.1), "exactly one"),
        (lambda: pac.sample_size(0, epsilon=0.1, delta=0.1), "n_hypotheses"),
        (lambda: pac.sample_size(4, epsilon=0, delta=0.1), "epsilon"),
        (lambda: pac.sample_size(bits=1e300, epsilon=1e-9, delta=0.1), "over 1e308"),
        (lambda: pac.SequentialOccam(0.1, 1), "delta"),
        (lambda: pac.error_bound(5, 1, delta=0.1, mistakes=6), "mistakes"),
        (lambda: pac.expected_survivors(3, 2, [0.1, 0.2]), "2 rates"),
        (lambda: pac.expected_survivors(2, 0, np.array([0.1, -1])), "row 1 is -1"),
        (lambda: pac.survival_probability(2, 2, np.array([np.nan, 0])), "missing"),
        (lambda: pac.simulate_survival(2, 2, [0.1, 1.2]), "row 1 is 1.2"),
        (lambda: pac.simulate_survival(2, 2, np.nan), "error"),
        (lambda: pac.simulate_survival(2, 2, 0.1, correlation=-0.1), "correlation"),
        (lambda: pac.simulate_survival(2**60, 2, 0.1), "n_hypotheses"),
        (lambda: pac.resample_survival([[1, 0.5]], 2), r"correct\[0, 1\]"),
        (lambda: pac.simulate_survival(2, 10**7 + 1, 0.1), "n_rounds must be at most"),
        (lambda: pac.resample_survival([[1]], 10**7 + 1), "n_rounds must be at most"),
        (lambda: pac.resample_survival([1, 0], 2), "examples by hypotheses"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_ctrl_c():
    check_interruptible(lambda: pac.simulate_survival(3141, 27, 0.25, trials=10**15))


def test_trials_that_all_agree_give_a_bound_and_not_certainty():
    assert "below 0.0003" in repr(ox.pac.simulate_survival(100, 60, 0.5, random_state=0))
    assert "above 0.9997" in repr(ox.pac.simulate_survival(100, 1, 0.5, random_state=0))
