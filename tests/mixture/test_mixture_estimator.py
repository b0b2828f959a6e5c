import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn import mixture
from sklearn.utils.estimator_checks import parametrize_with_checks

import occamx as ox
from occamx.families.mixture.structures import MULTIVARIATE
from tests.support import check_interruptible, containers


def blobs(rows=300, dims=3, count=3, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.arange(rows) % count
    shears = np.eye(dims) + rng.normal(0, 0.5 / dims**0.5, (count, dims, dims))
    noise = np.einsum("ijk,ik->ij", shears[labels], rng.normal(size=(rows, dims)))
    return noise + rng.normal(0, 4, (count, dims))[labels], labels


def log_joint(X, weights, means, covariances):
    logs = [multivariate_normal(m, c).logpdf(X) for m, c in zip(means, covariances, strict=True)]
    return np.column_stack(logs) + np.log(weights)


@pytest.mark.filterwarnings("ignore::occamx.OccamWarning")
@parametrize_with_checks([ox.GaussianMixture(), ox.GaussianMixture(2, "VEV")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("dims", [1, 2, 3, 4, 5, 6, 7, 12, 21])
@pytest.mark.parametrize("covariance", ["VVV", "VVI"])
@pytest.mark.parametrize("apart", [False, True])
def test_steps_match_a_naive_em(covariance, dims, apart):
    X, labels = blobs(501, dims)
    rng = np.random.default_rng(1)
    weights, start = rng.exponential(size=len(X)), rng.integers(3, size=len(X))
    start = labels if apart else start
    posteriors = np.eye(3)[start]
    for _ in range(4):
        shares = (posteriors * weights[:, None]).T
        means = [np.average(X, 0, share) for share in shares]
        covariances = np.array([np.atleast_2d(np.cov(X.T, aweights=s, ddof=0)) for s in shares])
        covariances *= np.eye(dims) if covariance == "VVI" else 1
        joint = log_joint(X, shares.sum(1) / weights.sum(), means, covariances)
        log_density = logsumexp(joint, axis=1)
        posteriors = np.exp(joint - log_density[:, None])

    model = ox.GaussianMixture(3, covariance, max_iter=3, tol=0)
    model.fit(X, sample_weight=weights, init=start)
    assert model.n_iter_ == 3
    np.testing.assert_allclose(model.means_, means, atol=1e-9)
    np.testing.assert_allclose(model.covariances_, covariances, atol=1e-9)
    np.testing.assert_allclose(model.variances_, np.einsum("kii->ki", covariances), atol=1e-9)
    np.testing.assert_allclose(model.score_samples(X), log_density, atol=1e-9)
    np.testing.assert_allclose(model.predict_proba(X), posteriors, atol=1e-9)
    np.testing.assert_array_equal(model.predict(X), posteriors.argmax(1))
    assert model.log_likelihood_ == pytest.approx(weights @ log_density)
    assert model.score(X, sample_weight=weights) == pytest.approx(
        np.average(log_density, 0, weights)
    )


@pytest.mark.parametrize("covariance", MULTIVARIATE)
def test_covariances_have_their_structure(covariance):
    X, _ = blobs()
    matrices = ox.GaussianMixture(3, covariance).fit(X).covariances_
    volumes = np.linalg.det(matrices) ** (1 / 3)
    shapes = np.linalg.eigvalsh(matrices) / volumes[:, None]
    volume, shape, orientation = covariance
    assert np.allclose(volumes, volumes[0]) == (volume == "E")
    assert np.allclose(shapes, shapes[0]) == (shape != "V")
    assert np.allclose(shapes, 1) == (shape == "I")
    assert np.allclose(matrices[0] @ matrices, matrices @ matrices[0]) == (orientation != "V")
    assert np.allclose(matrices, matrices * np.eye(3)) == (orientation == "I")


@pytest.mark.parametrize("covariance", MULTIVARIATE)
def test_no_step_lowers_the_likelihood(covariance):
    X, _ = blobs(count=4)
    fits = [ox.GaussianMixture(3, covariance, steps, 0, 1).fit(X) for steps in range(1, 12)]
    assert np.diff([fit.log_likelihood_ for fit in fits]).min() > -1e-9


@pytest.mark.parametrize("name", ["spherical", "diag", "tied", "full"])
def test_agrees_with_scikit_learn(name):
    X, _ = blobs()
    theirs = mixture.GaussianMixture(
        3, covariance_type=name, tol=1e-10, reg_covar=0, random_state=0
    )
    ours = ox.GaussianMixture(3, name).fit(X)
    assert ours.bic(X) == pytest.approx(theirs.fit(X).bic(X), abs=1e-3)
    assert ours.aic(X) == pytest.approx(theirs.aic(X), abs=1e-3)


def test_parameter_counts():
    X, _ = blobs(dims=4)
    for name, count in {"full": 44, "tied": 24, "diag": 26, "spherical": 17}.items():
        assert ox.GaussianMixture(3, name).fit(X).n_parameters_ == count


def test_weights_count_as_copies_in_any_order():
    X, _ = blobs(120)
    copies = np.random.default_rng(0).integers(4, size=len(X))
    X[copies.argmin()] = 1e200
    weighted = ox.GaussianMixture(5).fit(X, sample_weight=copies)
    repeated = ox.GaussianMixture(5).fit(np.repeat(X, copies, axis=0)[::-1])
    assert weighted.log_likelihood_ == pytest.approx(repeated.log_likelihood_)
    np.testing.assert_allclose(weighted.means_, repeated.means_)


def test_weights_that_sum_to_one_change_nothing():
    X, _ = blobs()
    weighted = ox.GaussianMixture(3).fit(X, sample_weight=np.full(len(X), 1 / len(X)))
    np.testing.assert_allclose(weighted.means_, ox.GaussianMixture(3).fit(X).means_, atol=1e-3)


def test_containers_give_the_same_fit():
    X, _ = blobs(90)
    expected = ox.GaussianMixture(3).fit(X).predict_proba(X)
    for form in containers(X).values():
        np.testing.assert_array_equal(ox.GaussianMixture(3).fit(form).predict_proba(form), expected)


def test_columns_are_matched_by_name():
    frame = pd.DataFrame(blobs()[0], columns=["a", "b", "c"])
    model = pickle.loads(pickle.dumps(ox.GaussianMixture(3).fit(frame)))
    np.testing.assert_array_equal(model.predict(frame[["c", "a", "b"]]), model.predict(frame))
    with pytest.raises(ValueError, match="missing"):
        model.predict(frame[["a", "b"]])
    assert not hasattr(model.fit(frame.to_numpy()), "feature_names_in_")


def test_threads_change_no_bit():
    X, _ = blobs(30_000)
    one, three = (ox.GaussianMixture(3, n_jobs=jobs).fit(X) for jobs in (1, 3))
    np.testing.assert_array_equal(one.covariances_, three.covariances_)


def test_finds_a_rare_cluster_among_many_rows():
    X = np.random.default_rng(0).normal(size=(100_000, 2))
    X[:30] += 25
    assert ox.GaussianMixture(2).fit(X).weights_[1] == pytest.approx(30 / len(X))


def test_tight_clusters_far_apart_are_not_collapsed():
    X = np.random.default_rng(0).normal(size=(200, 2))
    apart = X + np.repeat([[0.0], [1e9]], 100, axis=0)
    expected = [np.cov(half.T, ddof=0) for half in np.split(X, 2)]
    np.testing.assert_allclose(ox.GaussianMixture(2).fit(apart).covariances_, expected, atol=1e-6)


def test_distant_rows_have_finite_scores():
    model = ox.GaussianMixture(3).fit(blobs()[0])
    far = [[1e4, 0, 0], [1e200, -1e200, 1e308]]
    np.testing.assert_allclose(model.predict_proba(far).sum(axis=1), 1)
    assert (model.score_samples(far) < -1e6).all()


@pytest.mark.parametrize("covariance", ["VVV", "VVI"])
def test_samples_follow_the_model(covariance):
    model = ox.GaussianMixture(3, covariance).fit(blobs()[0])
    draws, labels = model.sample(60_000, random_state=0)
    np.testing.assert_allclose(np.bincount(labels) / len(labels), model.weights_, atol=0.01)
    for k in range(3):
        np.testing.assert_allclose(draws[labels == k].mean(0), model.means_[k], atol=0.05)
        np.testing.assert_allclose(np.cov(draws[labels == k].T), model.covariances_[k], atol=0.08)


@pytest.mark.parametrize("covariance", MULTIVARIATE)
def test_a_collapsed_fit_is_flagged_and_finite(covariance):
    X = np.repeat([[0.0, 1], [1, 3], [2, 2]], 10, axis=0)
    with pytest.warns(ox.OccamWarning, match="collapsed"):
        model = ox.GaussianMixture(4, covariance).fit(X)
    assert model.collapsed_
    assert np.isfinite(model.score_samples(X)).all()


def test_a_constant_column_is_named():
    X = np.column_stack([blobs()[0], np.full(300, 0.1)])
    with pytest.warns(ox.OccamWarning) as caught:
        model = ox.GaussianMixture(3).fit(X)
    assert "x3" in str(caught[0].message)
    assert model.weights_ == pytest.approx(1 / 3, abs=0.02)


def test_running_out_of_steps_is_flagged():
    with pytest.warns(ox.OccamWarning, match="did not converge"):
        assert not ox.GaussianMixture(6, max_iter=2).fit(blobs()[0]).converged_


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"n_components": 0}, {}, "n_components"),
        ({"n_components": 301}, {}, "only 300 rows"),
        ({"covariance": "VVX"}, {}, "covariance must be one of"),
        ({"covariance": "V"}, {}, "needs one column"),
        ({"max_iter": 0}, {}, "max_iter"),
        ({"tol": -1}, {}, "tol"),
        ({"n_init": 0}, {}, "n_init"),
        ({"n_init": 10**9}, {}, "n_init must be at most 10,000"),
        ({"max_iter": 10**12}, {}, "max_iter must be at most 10,000,000"),
        ({"n_components": 1001}, {}, "n_components must be at most 1,000"),
        ({"n_components": 2}, {"init": [0] * 300}, "component 1 no rows"),
        ({"n_components": 2}, {"init": [0, 1, 2] * 100}, "row 2 is 2"),
        ({}, {"X": np.ones((3, 501))}, "diagonal structure"),
        ({}, {"X": [[0.0], [1e200]]}, "rescale"),
    ],
)
def test_bad_input(settings, arguments, message):
    with pytest.raises(ValueError, match=message):
        ox.GaussianMixture(**settings).fit(**{"X": blobs()[0]} | arguments)


def test_results_that_would_fill_the_memory_are_refused():
    X = np.random.default_rng(0).normal(size=(20, 20_000))
    model = ox.GaussianMixture(1, "VVI").fit(X)
    with pytest.raises(AttributeError, match="read variances_"):
        _ = model.covariances_
    np.testing.assert_allclose(model.variances_[0], X.var(axis=0))
    assert model.plot(X).lines
    with pytest.raises(ValueError, match="n_samples must be at most 50,000"):
        model.sample(10**6)


def test_a_fine_step_that_few_rows_show_still_counts():
    """Nearly all rows lie on a grid of 1, but a small cluster is resolved far more finely."""
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(0, 9, 1990).round(), rng.normal(60.5, 0.05, 10)]
    model = ox.GaussianMixture(2, "V").fit(x, init=x > 50)
    assert not model.collapsed_
    assert model.variances_[1, 0] == pytest.approx(x[-10:].var())


def test_plots():
    frame = pd.DataFrame(blobs()[0], columns=["$a", "b", "c"])
    model = ox.GaussianMixture(3).fit(frame)
    ax = model.plot(frame, columns=["c", 0])
    ax.figure.canvas.draw()
    assert ax.get_xlabel() == "c"
    deviations = ax.lines[0].get_xydata() - model.means_[0, [2, 0]]
    precision = np.linalg.inv(model.covariances_[0][np.ix_([2, 0], [2, 0])])
    np.testing.assert_allclose((deviations @ precision * deviations).sum(1), -2 * np.log(0.05))
    x, density = model.plot(frame, columns=["b"]).lines[-1].get_data()
    assert np.trapezoid(density, x) == pytest.approx(1, abs=1e-3)
    with pytest.raises(ValueError, match="columns has 'd'"):
        model.plot(frame, columns=["d"])


def test_interruptible():
    X, _ = blobs(20_000)
    check_interruptible(lambda: ox.GaussianMixture(9, max_iter=10**6, tol=0, n_init=1).fit(X))


@pytest.mark.parametrize("covariance", ["VVV", "VVI", "EEE", "VEV"])
@pytest.mark.parametrize("seed", range(3))
def test_moves_mend_a_start_that_misplaces_components(covariance, seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice(12, 3000, p=rng.dirichlet(np.full(12, 5)))
    X = rng.normal(0, 2, (12, 10))[labels] + rng.normal(size=(3000, 10))
    model = ox.GaussianMixture(12, covariance)
    from_truth = model.fit(X, init=labels).log_likelihood_
    assert model.fit(X).log_likelihood_ > from_truth - 1
