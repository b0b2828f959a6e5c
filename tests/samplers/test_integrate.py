import os
from multiprocessing import forkserver

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import occamx as ox
from occamx._native import core
from tests import integrals
from tests.integrals import CASES, Integral, alike, between, log_normal
from tests.support import check_interruptible, check_result

SQUARE = alike(stats.uniform(), 2)


def run(integral, **options):
    options = {"vectorized": True} | options
    return ox.evidence.integrate(integral.log_likelihood, integral.prior, **options)


def assert_right(evidence, truth, tol=0.02):
    assert evidence.converged
    assert evidence.error <= tol
    assert abs(evidence.log_z - truth) < 3.5 * evidence.error


@pytest.mark.parametrize("name", CASES)
def test_reference_integrals(name):
    integral, expected = integrals.reference_integral(name), CASES[name]["expected"]
    evidence = run(integral)
    assert_right(evidence, integral.log_z)
    if "max_loglik" in expected:
        assert evidence.log_likelihood == pytest.approx(expected["max_loglik"], abs=1e-6)
    if "mode" in expected:
        assert_allclose(evidence.mode, expected["mode"], atol=1e-5)


def step(inside, outside):
    return lambda t: np.where(t[..., 0] < 0.1, inside, outside)


HARD = {
    "funnel": lambda: integrals.funnel(10),
    "three ridges": lambda: integrals.banana(6),
    "thin ridge": lambda: integrals.gaussian_in_box(4, rho=1 - 1e-8),
    "light narrow mode": lambda: integrals.bimodal(5),
    "spike on a slab": lambda: integrals.spike_on_slab(4),
    "50 parameters": lambda: integrals.correlated_gaussian(50, prior_sd=2),
    "very wide prior": lambda: integrals.normal_under(between(-1e15, 1e15), 3, 1e-3, 2),
    "near a bound": lambda: integrals.normal_under(between(0, 1e20), 1, 0.01),
    "heavy-tailed prior": lambda: integrals.normal_under(stats.cauchy(), 300, 1, 2),
    "far in a prior's tail": lambda: integrals.normal_under(stats.halfnorm(), 12, 0.1),
    "deep by a prior's bound": lambda: integrals.normal_under(stats.gamma(3), 1e-6, 1e-8),
    "newer scipy class": lambda: integrals.normal_under(stats.Normal(mu=1, sigma=2), 0, 1),
    "mass on a bound": lambda: Integral(
        lambda p: 10 * np.log(p),
        {"p": stats.beta(0.1, 0.1)},
        np.log(stats.beta(0.1, 0.1).moment(10)),
    ),
    "no heads": lambda: Integral(lambda p: 10 * np.log1p(-p), {"p": stats.uniform()}, -2.397895),
    "mostly impossible": lambda: Integral(step(0, -np.inf), SQUARE, -2.302585),
    "stand-in for -inf": lambda: Integral(step(0, np.finfo(float).min), SQUARE, -2.302585),
    "two plateaus": lambda: Integral(step(np.log(10), 0), SQUARE, 0.641854),
    "small island": lambda: Integral(
        lambda t: np.where(np.abs(t - 0.4).max(axis=1) < 0.005, 0, -np.inf), SQUARE, np.log(1e-4)
    ),
    "huge offset": lambda: Integral(
        lambda x: log_normal(x[:, 0]) - 1e9, {"x": between(-10, 10)}, -np.log(20) - 1e9
    ),
}


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("name", HARD)
def test_hard_integrals(name):
    if name == "newer scipy class" and not hasattr(stats, "Normal"):
        pytest.skip("scipy is too old")
    integral = HARD[name]()
    assert_right(run(integral), integral.log_z)


def test_the_peak_of_the_data_is_found_when_the_prior_has_one_too():
    def log_likelihood(x):
        return stats.t.logpdf(x, 4, 30, 0.1)

    grid, spacing = np.linspace(-50, 80, 26_001, retstep=True)
    truth = 2 * special.logsumexp(log_likelihood(grid) + stats.t.logpdf(grid, 4), b=spacing)
    integral = Integral(lambda x: log_likelihood(x).sum(axis=1), alike(stats.t(4), 2), truth)
    evidence = run(integral, random_state=2)  # no draw of the first pass comes near the data
    assert_right(evidence, truth)
    assert_allclose(evidence.mode, 30, atol=0.01)


@pytest.mark.parametrize(("size", "seed"), [(12, 1), (20, 0)])
def test_four_modes_of_unlike_widths(size, seed):
    """With these seeds, tempering alone loses at least one."""
    means = np.random.default_rng(0).uniform(-5, 5, (4, size))

    def log_likelihood(x):
        modes = [log_normal(x, mean, 0.7 + k / 10).sum(axis=1) for k, mean in enumerate(means)]
        return np.logaddexp.reduce(modes)

    integral = Integral(log_likelihood, alike(between(-10, 10), size), np.log(4 / 20.0**size))
    assert_right(run(integral, random_state=seed), integral.log_z)


@pytest.mark.parametrize("seed", [12, 13, 26, 29])
def test_modes_that_rule_little_of_the_prior(seed):
    """Tempering loses one in each, and so does a climb from the most surprising draw."""
    integral = integrals.random_mixture(seed)
    assert_right(run(integral), integral.log_z)


def test_modes_are_sought_when_the_best_fit_is_on_a_bound():
    mixture = integrals.random_mixture(12)
    integral = Integral(
        lambda x: mixture.log_likelihood(x[:, :-1]) + 10 * np.log1p(-x[:, -1]),
        mixture.prior | {"p": stats.uniform()},
        mixture.log_z - np.log(11),
    )
    assert_right(run(integral), integral.log_z)


def test_a_search_that_is_still_finding_modes_when_the_calls_end_is_flagged():
    with pytest.warns(ox.OccamWarning, match="before the whole posterior was explored"):
        run(integrals.random_mixture(2), max_calls=35_000)


def test_a_hierarchical_model_in_its_centred_form():
    y, sd = np.array([28.0, 8, -3, 7]), np.array([15.0, 10, 16, 11])
    scale = stats.halfcauchy(0, 5)
    variances = sd**2 + scale.ppf((np.arange(2000) + 0.5) / 2000)[:, None] ** 2
    precision = (1 / variances).sum(axis=1) + 0.01
    marginals = log_normal(y, 0, np.sqrt(variances)).sum(axis=1) - np.log(100 * precision) / 2
    marginals += (y / variances).sum(axis=1) ** 2 / precision / 2

    def log_likelihood(p):
        return (log_normal(p[:, 2:], p[:, :1], p[:, 1:2]) + log_normal(y, p[:, 2:], sd)).sum(axis=1)

    prior = {"mean": stats.norm(0, 10), "scale": scale} | alike(between(-200, 200), 4)
    truth = special.logsumexp(marginals) - np.log(2000) - 4 * np.log(400)
    assert_right(run(Integral(log_likelihood, prior, truth)), truth)


def test_a_constant_likelihood_is_exact():
    assert ox.evidence.integrate(lambda t: 0, SQUARE).log_z == pytest.approx(0, abs=1e-12)


def test_scatter_matches_the_reported_error():
    integral = integrals.gaussian_in_box(3, rho=0)
    runs = [run(integral, random_state=seed) for seed in range(40)]
    scores = np.array([(e.log_z + 8.987197) / e.error for e in runs])
    assert 0.65 < np.sqrt(np.mean(scores**2)) < 1.3


def test_ten_correlated_parameters():
    integral = integrals.gaussian_in_box(10)
    seen = []
    evidence = ox.evidence.integrate(
        lambda x: seen.append(x) or integral.log_likelihood(x), integral.prior
    )
    assert_right(evidence, integral.log_z)
    assert evidence.n_calls == len(seen) <= 45_000
    assert_allclose(np.cov(evidence.draws.T), integrals.correlated(10)[1], atol=0.15)
    assert evidence.log_likelihood == pytest.approx(integral.log_likelihood(np.zeros(10)))
    check_result(evidence)


def test_a_tight_tolerance_and_its_draws():
    integral = integrals.bimodal(2)
    evidence = run(integral, tol=0.002)
    assert_right(evidence, integral.log_z, tol=0.002)
    for half in np.split(evidence.draws[:, 0], 2):
        assert (half < 0).mean() == pytest.approx(0.3, abs=0.05)


def test_seeds_alone_decide():
    integral = integrals.bimodal(2)
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    first, again, other = run(integral), run(integral), run(integral, random_state=1)
    assert first.log_z == again.log_z != other.log_z
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"max_calls": 100}, "explored"),
        ({"max_calls": 5000}, "explored"),
        ({"max_calls": 40_000, "tol": 1e-4}, "fell to tol"),
    ],
)
def test_a_run_cut_short_is_flagged_down_to_the_bayes_factor(options, reason):
    with pytest.warns(ox.OccamWarning, match=f"did not converge.*{reason}"):
        evidence = run(integrals.gaussian_in_box(10), **options)
    assert not evidence.converged
    assert evidence.n_calls <= options["max_calls"]
    with pytest.warns(ox.OccamWarning):
        factor = ox.compare({"a": evidence, "b": -500.0}).log_bayes_factor("a", "b")
    assert not factor.converged


def test_a_peak_that_no_calls_are_left_to_cover_is_flagged():
    sampler = core.evidence.Sampler(1, 1000, 0.02, 100, 0)
    sampler.cover(np.zeros(1), np.eye(1), 100)
    assert (sampler.outcome, sampler.error) == ("unexplored", np.inf)


def test_a_posterior_beyond_the_priors_reach_is_flagged():
    with pytest.warns(ox.OccamWarning, match="prior too far off.*'x0'"):
        run(Integral(lambda x: -x * 1e45, {"x0": stats.uniform()}, 0))


def test_a_posterior_narrower_than_a_float_is_flagged():
    with pytest.warns(ox.OccamWarning, match="too narrow.*'x'"):
        run(Integral(lambda x: log_normal(x, 1e15, 0.05), {"x": stats.norm(1e15, 10)}, 0))
    with pytest.warns(ox.OccamWarning):
        run(Integral(lambda x: -1e40 * ((x - 0.3) ** 2).sum(axis=1), SQUARE, 0), max_calls=100_000)


def test_the_likelihood_may_overwrite_its_argument():
    def careless(x):
        x -= 1
        return log_normal(x[0])

    evidence = ox.evidence.integrate(careless, {"x": between(-10, 10)})
    assert evidence.mode == pytest.approx([1])


def fails_above(x):
    if (x[..., 0] > 0.9).any():
        raise ZeroDivisionError("oops")
    return -x[..., 1]


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: np.where(x[..., 0] > 0.9, np.nan, 0), r"returned NaN at x0=0\.9\d+, x1=0"),
        (lambda x: np.where(x[..., 0] > 0.9, np.inf, 0), r"returned \+inf at x0=0\.9"),
        (fails_above, r"raised ZeroDivisionError\('oops'\) at x0=0\.9"),
        (lambda x: x, "must return one number.* shape .*x0=0"),
        (lambda x: None, "must return one number.* None .*x0=0"),
        (lambda x: x[..., 0] * 1j, "must return one number"),
        (lambda x: x[..., 0] - np.inf, "-inf at all"),
    ],
)
def test_a_faulty_likelihood_is_shown_its_point(function, message, vectorized):
    with pytest.raises(ValueError, match=message):
        ox.evidence.integrate(function, SQUARE, vectorized=vectorized, max_calls=10_000)


@pytest.mark.parametrize(
    ("distribution", "error", "message"),
    [
        (stats.poisson(3), ValueError, "discrete"),
        (stats.uniform(0, np.inf), ValueError, "improper"),
        (stats.norm(0, -1), ValueError, "improper"),
        (stats.expon(scale=np.inf), ValueError, "improper"),
        (stats.beta(0, 0), ValueError, "improper"),
        (stats.norm([0, 1]), ValueError, "several"),
        (stats.gamma([1, 2]), ValueError, "several"),
        (stats.gamma, ValueError, "not a proper"),
        (stats.multivariate_normal([0, 0]), TypeError, "one number"),
        ((0, 1), TypeError, "scipy.stats"),
    ],
)
def test_bad_priors_are_named(distribution, error, message):
    with pytest.raises(error, match=rf"prior\['b'\].*{message}"):
        ox.evidence.integrate(np.sum, {"a": stats.norm(), "b": distribution})


@pytest.mark.parametrize(
    "wrong",
    [
        {"log_likelihood": 3},
        {"prior": {}},
        {"prior": [stats.norm()]},
        {"prior": alike(stats.norm(), 201)},
        {"tol": 0},
        {"max_calls": 5},
        {"particles": 10**9},
        {"n_jobs": 0},
        {"vectorized": "yes"},
    ],
)
def test_bad_arguments_are_named(wrong):
    with pytest.raises((TypeError, ValueError), match=next(iter(wrong))):
        ox.evidence.integrate(**{"log_likelihood": np.sum, "prior": SQUARE} | wrong)


def test_ctrl_c_and_progress(capsys):
    integral = integrals.gaussian_in_box(50)
    check_interruptible(lambda: run(integral, tol=1e-5, max_calls=10**9, progress=True))
    assert "integrate" in capsys.readouterr().err


@pytest.mark.parametrize("vectorized", [False, True])
def test_n_jobs_changes_no_bit_on_threads(vectorized):
    integral = integrals.funnel(3, v_sd=1)
    alone = run(integral, vectorized=vectorized, n_jobs=1)
    with parallel_config(backend="threading"):
        shared = run(integral, vectorized=vectorized, n_jobs=3)
    assert (shared.log_z, shared.error, shared.n_calls) == (alone.log_z, alone.error, alone.n_calls)
    assert_array_equal(shared.draws, alone.draws)


def test_processes_give_the_same_result_and_the_same_errors():
    centre = np.array([0.3, 0.6])
    integral = Integral(lambda x: -50 * ((x - centre) ** 2).sum(axis=-1), SQUARE, 0)
    assert run(integral, n_jobs=2).log_z == run(integral).log_z
    with pytest.raises(ValueError, match="NaN at x0="):
        ox.evidence.integrate(lambda x: np.nan, SQUARE, n_jobs=2)


def test_dask_gets_the_data_once_and_survives_a_lost_worker(tmp_path):
    dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")
    # Workers are forked from one process, so the slow imports are made only once.
    forkserver.set_forkserver_preload(["distributed", "occamx.evidence.calls"])
    forkserver.ensure_running()
    log, here = tmp_path / "log", os.getpid()

    class Data:
        def __init__(self):
            self.y, self.calls = np.linspace(0, 1, 200), 0

        def __setstate__(self, state):
            vars(self).update(state)
            with log.open("a") as lines:
                print(os.getpid(), file=lines)

        def __call__(self, x):
            self.calls += 1
            if os.getpid() != here and self.calls > 25 and not log.with_name("died").exists():
                log.with_name("died").touch()
                os._exit(1)
            return -0.5 * np.square(self.y - x).sum(axis=1)

    integral = Integral(Data(), {"mean": stats.norm(0, 30)}, 0)
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}),
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        distributed.Client(cluster),
        parallel_config(backend="dask"),
    ):
        spread = run(integral)
    assert spread.log_z == run(integral).log_z
    receivers = log.read_text().split()
    assert len(receivers) == len(set(receivers)) >= 2
    assert log.with_name("died").exists()
