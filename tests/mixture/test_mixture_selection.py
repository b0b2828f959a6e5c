import numpy as np
import pytest
from scipy.stats import norm
from sklearn import mixture

import occamx as ox
from tests.support import check_interruptible, check_result, containers

QUANTILES = norm.ppf((np.arange(50) + 0.5) / 50)
TWO_HUMPS = np.r_[QUANTILES, QUANTILES + 8]
RATINGS = np.repeat([1, 2, 3, 4, 5], [5, 20, 50, 20, 5])
SCALE_FREE = ["EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVV", "VVV"]


def streaks(rows=240):
    """Three parallel clusters, across which k-means cuts."""
    noise = np.random.default_rng(0).multivariate_normal([0, 0], [[2, 1.8], [1.8, 2]], rows)
    return noise + np.array([[0, 0], [0, 3], [3, 0]])[np.arange(rows) % 3]


def criteria(result, names=None):
    return np.array([result[name].criterion for name in names or result])


def test_two_humps():
    result = ox.select_mixture(TWO_HUMPS)
    assert result.best == ("E", 2)
    assert result["V", 2].log_likelihood == pytest.approx(-209.938084, abs=1e-6)
    assert result["V", 2].criterion == pytest.approx(442.902019, abs=1e-6)
    assert result.component_probabilities[2] > 0.95
    np.testing.assert_array_equal(result.predict(TWO_HUMPS), np.repeat([0, 1], 50))
    assert result.predict_proba([4.0]) == pytest.approx(0.5)
    assert "2 normal components of equal variance" in repr(result)
    check_result(result)


def test_small_units_do_not_merge_the_humps():
    result = ox.select_mixture(TWO_HUMPS * 1e-4)
    assert result.best == ("E", 2)
    assert result["V", 2].criterion == pytest.approx(442.902019 + 200 * np.log(1e-4), abs=1e-6)


@pytest.mark.parametrize(("scale", "offset"), [(1e-90, 0), (1e90, 0), (1, 1.7e9), (0.3, -7)])
def test_a_common_change_of_units(scale, offset):
    X = streaks()
    plain, changed = (ox.select_mixture(x, components=range(1, 5)) for x in (X, X * scale + offset))
    assert plain.best == changed.best == ("EEE", 3)
    shift = 2 * X.size * np.log(scale)
    np.testing.assert_allclose(criteria(changed) - shift, criteria(plain), atol=0.01)


def test_rescaling_one_column_leaves_scale_free_structures_alone():
    X = streaks()
    plain, changed = ox.select_mixture(X), ox.select_mixture(X * [1e8, 1])
    names = [name for name in plain if name[0] in SCALE_FREE]
    shift = 2 * len(X) * np.log(1e8)
    np.testing.assert_allclose(criteria(changed, names) - shift, criteria(plain, names), atol=0.01)


@pytest.mark.parametrize("scale", [1, 0.1, 1e-7])
def test_spikes_on_rounded_data_cannot_win(scale):
    with pytest.warns(ox.OccamWarning, match="collapsed"):
        result = ox.select_mixture(RATINGS * scale)
    assert result.best == ("E", 1)
    assert result["E", 1].criterion - 200 * np.log(scale) == pytest.approx(270.6837, abs=1e-4)
    assert (result["V", 5].status, result["V", 5].probability) == ("degenerate", 0)
    check_result(result)


def test_spikes_that_a_fixed_floor_rewards_are_flagged_and_lose():
    X = RATINGS[:, None] * 1.0
    assert mixture.GaussianMixture(5, random_state=0).fit(X).bic(X) == pytest.approx(-875, abs=1)
    with pytest.warns(ox.OccamWarning, match="collapsed"):
        result = ox.compare({k: ox.GaussianMixture(k).fit(X) for k in (1, 5)}, by="bic")
    assert (result.best, result[5].probability) == (1, 0)


@pytest.mark.filterwarnings("ignore::occamx.OccamWarning")
@pytest.mark.parametrize("spread", [0.6, 0.8, 1, 2])
@pytest.mark.parametrize("dims", [1, 2])
def test_rounding_makes_no_clusters(spread, dims):
    X = np.random.default_rng(0).normal(0.3, spread, (1000, dims)).round()
    assert ox.select_mixture(X).best[1] == 1


def test_rounding_hides_no_clusters():
    assert ox.select_mixture((streaks(600) * 2).round(), components=range(1, 6)).best[1] == 3


def test_a_chance_clump_cannot_win():
    x = np.r_[QUANTILES, 0.5 + np.array([0, 1e-9, 3e-9])]
    assert ox.select_mixture(x).best[1] == 1


def test_collinear_columns_leave_the_diagonal_structures():
    X = np.column_stack([TWO_HUMPS, 3 * TWO_HUMPS + 1])
    with pytest.warns(ox.OccamWarning, match="collinear"):
        result = ox.select_mixture(X, components=[1, 2])
    assert {name[0][2] for name in result if result[name].status == "ok"} == {"I"}


def test_more_components_than_rows_do_not_end_the_sweep():
    with pytest.warns(ox.OccamWarning, match="too few"):
        result = ox.select_mixture([[0.0, 1.3], [1.1, 0.2], [2.7, 2.9]])
    assert result.best[1] == 1


def test_few_rows_do_not_each_get_a_component():
    X = np.random.default_rng(0).normal(size=(10, 2))
    result, asked = ox.select_mixture(X), ox.select_mixture(X, components=[1, 4])
    assert result.best[1] <= 3
    assert (result["EII", 4].status, asked["EII", 4].status) == ("inapplicable", "ok")


@pytest.mark.parametrize("dims", [1, 4])
def test_a_small_cluster_inside_another_is_found(dims):
    rng = np.random.default_rng(0)
    X = np.r_[rng.normal(size=(30_000, dims)), rng.normal(0.7, 0.002 * dims**2, (90, dims))]
    names = None if dims == 1 else ["EII", "VII", "VVV"]
    model = ox.select_mixture(X, components=range(1, 4), covariances=names).model
    assert model.weights_ * len(X) == pytest.approx([30_000, 90], abs=25)
    assert model.means_[1] == pytest.approx(0.7, abs=0.02)


def test_names_of_one_model_count_once():
    X = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 300)
    result = ox.select_mixture(X, components=range(1, 4))
    assert result.best == ("EEE", 1)
    assert result["EEE", 1].probability > 0.95
    assert result.log_bayes_factor(("EEE", 1), ("VVV", 1)) == 0


def test_icl_merges_components_that_overlap():
    x = np.random.default_rng(0).normal(size=1500) + np.repeat([0, 2.4, 20], 500)
    by_bic, by_icl = (ox.select_mixture(x, components=range(1, 5), by=by) for by in ("bic", "icl"))
    assert (by_bic.best[1], by_icl.best[1]) == (3, 2)
    for name in [("E", 3), ("V", 2)]:
        assert by_icl[name].criterion == pytest.approx(by_icl[name].model.icl(x))
        assert by_bic[name].criterion == pytest.approx(by_bic[name].model.bic(x))


def test_weights_count_as_copies():
    X, copies = streaks(120), np.arange(120) % 4
    weighted = ox.select_mixture(X, components=range(1, 5), sample_weight=copies)
    repeated = ox.select_mixture(np.repeat(X, copies, axis=0), components=range(1, 5))
    np.testing.assert_allclose(criteria(weighted), criteria(repeated))


def test_many_rows_are_all_fitted_and_threads_change_no_bit():
    X = streaks(9000)
    one, three = (ox.select_mixture(X, components=[2, 3, 4], n_jobs=jobs) for jobs in (1, 3))
    assert one.best == ("EEE", 3)
    np.testing.assert_array_equal(criteria(one), criteria(three))
    for name in one:
        assert one[name].criterion == pytest.approx(one[name].model.bic(X))


def test_containers_give_the_same_result():
    expected = criteria(ox.select_mixture(TWO_HUMPS))
    for form in containers(TWO_HUMPS).values():
        np.testing.assert_array_equal(criteria(ox.select_mixture(form)), expected)


def test_names_are_kept_as_given():
    result = ox.select_mixture(streaks(), components=3, covariances=["full", "EEE"])
    assert list(result) == [("full", 3), ("EEE", 3)]
    assert ox.select_mixture(TWO_HUMPS, covariances="VVV").best == ("VVV", 2)


def test_the_end_of_the_default_range_is_flagged():
    x = (QUANTILES + 10 * np.arange(9)[:, None]).ravel()
    with pytest.warns(ox.OccamWarning, match="most components"):
        ox.select_mixture(x)
    assert ox.select_mixture(x, components=range(1, 13)).best == ("E", 9)


def test_a_heap_of_one_value_is_flagged():
    censored = np.maximum(np.random.default_rng(0).normal(size=240), 0)
    with pytest.warns(ox.OccamWarning, match="column 'x2' is 0 in 5"):
        ox.select_mixture(np.column_stack([streaks(), censored]), components=[1, 2, 3])


def test_clusters_within_distant_clusters():
    X = np.r_[streaks(), streaks() + 1e7]
    assert ox.select_mixture(X, covariances=["EEE", "VVV"]).best == ("EEE", 6)


def test_more_columns_than_rows():
    X = np.random.default_rng(0).normal(size=(60, 300)) + np.repeat([0, 1, -1], 20)[:, None]
    with pytest.warns(ox.OccamWarning, match="too few rows"):
        assert ox.select_mixture(X).best == ("EII", 3)


def test_estimators_take_part_in_compare():
    with pytest.warns(ox.OccamWarning, match="collapsed"):
        models = {count: ox.GaussianMixture(count, "V").fit(RATINGS) for count in (1, 5)}
    with pytest.warns(ox.OccamWarning, match="model 5: collapsed"):
        result = ox.compare(models)
    assert (result.best, result[5].status) == (1, "degenerate")
    assert result[1].criterion == pytest.approx(270.6837, abs=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": []}, "no rows"),
        ({"X": [[1.0, 2.0]]}, "only 1 sample"),
        ({"X": [1, np.nan, 2]}, "row 1"),
        ({"X": [[1, 5], [2, 5], [4, 5]]}, "'x1' of X is constant"),
        ({"X": RATINGS, "components": 5}, "no model can be chosen"),
        ({"components": []}, "components is empty"),
        ({"components": range(3)}, "components must be at least 1"),
        ({"components": range(1, 10**12)}, "components must be at most"),
        ({"covariances": ["VV"]}, "covariances must be one of"),
        ({"by": "aic"}, "by must be"),
        ({"sample_weight": np.full(100, 0.01)}, "frequencies"),
        ({"X": np.eye(400), "components": range(1, 20)}, "the limit is"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        ox.select_mixture(**{"X": TWO_HUMPS} | arguments)


def test_interruptible():
    X = np.random.default_rng(0).normal(size=(3000, 150))
    check_interruptible(lambda: ox.select_mixture(X))
