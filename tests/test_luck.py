import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.signal import lfilter

import occamx as ox
from occamx._native import core
from occamx._runtime import workers
from tests.support import check_interruptible, check_result, containers


def noise(rows, models, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, models))


def autoregressive(rows, models, seed=0):
    return lfilter([1], [1, -0.6], noise(rows + 50, models, seed), axis=0)[50:]


def resample(losses, block_size, resamples=50):
    """Mean losses, and how each resample moves them."""
    gains, units, shifts, _ = core.bootstrap.resample(
        losses, np.zeros(len(losses)), block_size, resamples, 7, workers(None)
    )
    return -gains, -shifts * units[:, None]


def against_zero(losses, **options):
    return ox.luck(losses, 0, **options)


BOTH = pytest.mark.parametrize("test", [against_zero, ox.confidence_set])


class TestKernel:
    @pytest.mark.parametrize("block_size", [1, 1.5, 6])
    def test_every_column_sees_the_same_resample_of_whole_rows(self, block_size):
        rows = 37
        counts = resample(np.eye(rows), block_size)[1] * rows + 1
        np.testing.assert_allclose(counts, np.abs(counts.round()), atol=1e-12)
        np.testing.assert_allclose(counts.sum(axis=0), rows)
        losses = noise(rows, 21) + np.arange(21)
        means, shifts = resample(losses, block_size)
        np.testing.assert_allclose(means, losses.mean(axis=0))
        np.testing.assert_allclose(means[:, None] + shifts, losses.T @ counts / rows, atol=1e-12)

    def test_sorting_the_draws_of_a_large_table_changes_nothing(self):
        losses = noise(5000, 70)
        np.testing.assert_allclose(resample(losses, 1)[1][:2], resample(losses[:, :2], 1)[1])

    def test_columns_in_different_slabs_share_their_resamples(self):
        shifts = resample(np.broadcast_to(noise(70_000, 1), (70_000, 30)), 1, 3)[1]
        assert (shifts == shifts[0]).all()

    @pytest.mark.parametrize("block_size", [1, 4, 15])
    def test_variance_is_politis_and_romanos(self, block_size):
        x = autoregressive(120, 1)[:, 0]
        centred, lags = x - x.mean(), np.arange(1, 120)
        circular = np.array([centred @ np.roll(centred, lag) / 120 for lag in lags])
        weights = (1 - lags / 120) * (1 - 1 / block_size) ** lags
        expected = (x.var() + 2 * weights @ circular) / 120
        assert resample(x[:, None], block_size, 40_000)[1].var() == pytest.approx(
            expected, rel=0.03
        )

    @given(st.integers(1, 12), st.integers(3, 40), st.sampled_from([0.01, 0.5]), st.integers(0, 99))
    def test_elimination_matches_the_definition(self, models, rows, least, seed):
        losses = np.exp(noise(rows, models, seed)) * np.exp(noise(1, models, seed + 1) / 3)
        losses = losses[:, losses.mean(axis=0).argsort()]
        counts = (resample(np.eye(rows), 1)[1] * rows + 1).round().astype(int)
        means, shifts = resample(losses, 1)
        terms = np.ascontiguousarray((losses - means).T / rows)
        order, ranges, exceeding = core.bootstrap.eliminate(
            -means, np.zeros(models), -shifts, terms, 1, 7, least, workers(None)
        )
        gaps = losses[:, :, None] - losses[:, None]
        variance = gaps.var(axis=0) + np.eye(models)
        nulls = []
        for drawn in (gaps.repeat(own, axis=0) for own in counts.T):
            share = drawn.var(axis=0) / variance
            share = np.where(share < 1e-9, 1, np.maximum(share, least))
            nulls.append(
                (drawn.mean(axis=0) - gaps.mean(axis=0)) / np.sqrt(share * variance / rows)
            )
        left = list(range(models))
        for step in range(models):
            pairs = np.ix_(left, left)
            behind = (gaps.mean(axis=0) / np.sqrt(variance / rows))[pairs]
            assert ranges[step] == pytest.approx(behind.max())
            assert exceeding[step] == sum(null[pairs].max() >= behind.max() for null in nulls)
            assert order[step] == left.pop(behind.max(axis=1).argmax())


class TestLuck:
    def test_independent_models_follow_sidak(self):
        losses = noise(2000, 50)
        result = ox.luck(losses, 0, resamples=4000)
        single = stats.ttest_1samp(losses, 0, alternative="less").pvalue
        assert result.best == losses.mean(axis=0).argmin()
        assert result.gain == pytest.approx(-losses.mean(axis=0).min())
        assert result.p_value == pytest.approx(1 - (1 - single[result.best]) ** 50, abs=0.04)
        np.testing.assert_allclose(result.standard_errors, stats.sem(losses), rtol=0.01)

    def test_one_model_is_a_paired_t_test(self):
        losses, baseline = noise(300, 2).T
        losses = losses - losses.mean() + baseline.mean() - 0.13
        expected = stats.ttest_rel(losses, baseline, alternative="less").pvalue
        result = ox.luck(losses, baseline, resamples=20_000)
        assert result.p_value == pytest.approx(expected, abs=0.01)
        assert result.corrected_gain == pytest.approx(0.13, rel=1e-4)
        assert result.effective_models == 1

    def test_a_real_winner_keeps_its_gain(self):
        losses = noise(1000, 300)
        losses[:, 17] -= 0.25
        result = ox.luck(losses, 0)
        assert (result.best, result.p_value) == (17, 1 / 1001)
        assert result.corrected_gain == pytest.approx(result.gain, rel=0.02)
        assert "beats the baseline" in repr(result)

    def test_wild_bad_models_do_not_hide_a_winner(self):
        losses = noise(500, 60)
        losses[:, 0] -= 0.25
        losses[:, 1:30] = 100 * losses[:, 1:30] + 30
        losses[np.arange(30), np.arange(30, 60)] = 1e6
        result = ox.luck(losses, 0)
        assert (result.best, result.p_value < 0.01) == (0, True)
        assert result.corrected_gain == pytest.approx(result.gain, rel=0.05)

    def test_a_noisy_winner_does_not_borrow_a_steady_models_p_value(self):
        losses = noise(400, 2)
        losses = (losses - losses.mean(axis=0)) * [20, 1] - [0.5, 0.4]
        result = ox.luck(losses, 0)
        assert (result.best, result.p_value > 0.3, result.p_values[1] < 0.01) == (0, True, True)
        assert "Model 1 gains less" in repr(result)

    @pytest.mark.parametrize(
        ("draw", "block_size"),
        [
            (lambda seed: noise(100, 20, seed), 1),
            (lambda seed: noise(150, 20, seed) ** 2 - 1, 1),
            (lambda seed: autoregressive(400, 10, seed), 20),
        ],
        ids=["normal", "skewed", "serial"],
    )
    def test_level_and_bias_under_the_null(self, draw, block_size):
        options = {"block_size": block_size, "resamples": 99}
        results = [ox.luck(draw(seed), 0, random_state=seed, **options) for seed in range(300)]
        assert 0.04 < np.mean([result.p_value <= 0.1 for result in results]) < 0.15
        raw, corrected = np.mean([(r.gain, r.corrected_gain) for r in results], axis=0)
        assert abs(corrected) < 0.25 * raw

    @pytest.mark.parametrize("noisy_baseline", [False, True])
    @pytest.mark.parametrize(("distinct", "copies"), [(1, 40), (5, 20), (100, 1)])
    def test_copies_are_not_independent_models(self, distinct, copies, noisy_baseline):
        losses = np.tile(noise(1500, distinct), copies)
        result = ox.luck(losses, noise(1500, 1, seed=1) * noisy_baseline)
        assert result.effective_models == pytest.approx(distinct, rel=0.2)

    def test_nothing_beats_an_equal_or_better_baseline(self):
        baseline = noise(50, 1)
        result = ox.luck(baseline + np.array([0, 0, 1]), baseline)
        assert (result.p_value, result.gain, result.corrected_gain) == (1, 0, 0)
        assert repr(result).startswith("No model beats")
        check_result(result)

    def test_a_constant_gain_is_certain(self):
        baseline = noise(50, 1)
        result = ox.luck(baseline - 0.1, baseline)
        assert result.p_value == 1 / 1001
        check_result(result)

    def test_a_model_that_happens_never_to_err_is_not_certain(self):
        errors = 1.0 * (np.random.default_rng(0).random((30, 60)) < 0.15)
        errors[:, 0] = 0  # one of 60 does so in 37% of samples
        assert ox.luck(errors, 0.15).p_value > 0.1
        assert ox.luck(errors, 0.6).p_value < 0.01

    def test_single_precision_losses(self):
        losses = noise(100, 40).astype(np.float32)
        assert repr(ox.luck(losses, 0)) == repr(ox.luck(losses.astype(float), 0))

    def test_bad_baseline(self):
        with pytest.raises(ValueError, match="baseline has 5 values, but 20"):
            ox.luck(noise(20, 2), np.zeros(5))
        with pytest.raises(ValueError, match="baseline has a missing value"):
            ox.luck(noise(20, 2), np.nan)


class TestConfidenceSet:
    def test_two_models_are_a_paired_t_test(self):
        losses = noise(40, 2) + np.array([0, 0.3])
        result = ox.confidence_set(losses, resamples=20_000)
        assert result.p_values.min() == pytest.approx(stats.ttest_rel(*losses.T).pvalue, abs=0.01)

    def test_a_few_rows_prove_no_more_than_a_t_test(self):
        losses = np.array([[0, 1], [0, 1.5], [0, 3]])
        with pytest.warns(ox.OccamWarning, match="too few"):
            result = ox.confidence_set(losses)
        assert result.p_values[1] >= stats.ttest_rel(*losses.T).pvalue - 1e-12

    def test_a_large_sample_gives_the_published_set(self):
        losses = noise(3000, 10) ** 2 + np.linspace(0, 0.15, 10)
        published = ox.confidence_set(losses, correct_blocks=False)
        np.testing.assert_allclose(
            ox.confidence_set(losses).p_values, published.p_values, atol=0.03
        )

    def test_near_copies_and_one_outlier_hide_no_bad_model(self):
        errors = 1.0 * (np.random.default_rng(0).random((60, 1)) < 0.1).repeat(4, axis=1)
        errors[0, 1], errors[:25, 3] = 1 - errors[0, 1], 1
        assert ox.confidence_set(errors).excluded == [3]
        losses = noise(2000, 3) + np.array([0, 0, 0.15])
        losses[0, 1] = 300
        assert ox.confidence_set(losses).p_values[2] < 0.01

    @pytest.mark.parametrize("block_size", [1, 10])
    def test_agrees_with_arch(self, block_size):
        arch = pytest.importorskip("arch.bootstrap")
        losses = noise(600, 8) * np.linspace(1.4, 0.7, 8) + np.linspace(0, 0.2, 8)
        peer = arch.MCS(losses, 0.1, reps=3000, block_size=block_size, seed=0)
        peer.compute()
        result = ox.confidence_set(
            losses, block_size=block_size, resamples=3000, correct_blocks=False
        )
        np.testing.assert_allclose(result.p_values, peer.pvalues.sort_index()["Pvalue"], atol=0.04)

    @pytest.mark.parametrize(
        ("draw", "options"),
        [
            (lambda seed: noise(100, 10, seed), {}),
            (lambda seed: noise(15, 8, seed), {}),
            (lambda seed: autoregressive(600, 6, seed), {"block_size": 30}),
        ],
        ids=["normal", "few rows", "serial"],
    )
    def test_level_under_the_null(self, draw, options):
        sets = [
            ox.confidence_set(draw(seed), resamples=99, random_state=seed, **options)
            for seed in range(300)
        ]
        assert 0.03 < np.mean([bool(found.excluded) for found in sets]) < 0.14

    def test_copies_stay_together_and_a_constant_deficit_is_out(self):
        best = noise(80, 1)
        result = ox.confidence_set(np.hstack([best + 0.01, best, best, best * 3 / 3]))
        assert (result.included, result.excluded) == ([1, 2, 3], [0])

    def test_one_model_and_constant_losses(self):
        assert ox.confidence_set(noise(20, 1)).included == [0]
        assert ox.confidence_set(np.zeros((20, 3))).included == [0, 1, 2]

    def test_limits(self):
        with pytest.raises(ValueError, match="limit is 10,000"):
            ox.confidence_set(np.zeros((2, 10_001)))
        with pytest.raises(ValueError, match="needs at least 10,000 resamples"):
            ox.confidence_set(noise(20, 2), alpha=1e-4)
        with pytest.raises(ValueError, match="alpha"):
            ox.confidence_set(noise(20, 2), alpha=1)


@BOTH
class TestBoth:
    losses = noise(200, 6) + np.linspace(-0.15, 0.3, 6)

    def test_containers(self, test):
        expected = test(self.losses).p_values
        for name, form in containers(self.losses).items():
            np.testing.assert_array_equal(test(form).p_values, expected, err_msg=name)

    @pytest.mark.parametrize("labels", [list("abcde$"), [8, 16, 32, 64, 128, 256]])
    def test_names(self, test, labels):
        frame = pd.DataFrame(self.losses, columns=labels)
        for form in (frame, dict(frame.items())):
            result = test(form)
            assert (result.names, result.best) == (tuple(labels), frame.mean().idxmin())
        check_result(result)

    def test_many_models_print_and_plot(self, test):
        check_result(test(noise(50, 40) + np.linspace(0, 1, 40)))

    @pytest.mark.parametrize("unit", [1e-200, 1e200])
    def test_units(self, test, unit):
        expected = test(self.losses).p_values
        np.testing.assert_allclose(test(self.losses * unit).p_values, expected, atol=0.002)

    @pytest.mark.parametrize("block_size", [1, 5])
    def test_threads_change_no_bit(self, test, block_size):
        one, three = (test(noise(400, 70), block_size=block_size, n_jobs=n) for n in (1, 3))
        assert one.to_pandas().equals(three.to_pandas())

    def test_seeds(self, test):
        assert (test(self.losses).p_values != test(self.losses, random_state=1).p_values).any()

    @pytest.mark.parametrize(("rows", "models"), [(15, 10), (30, 40)])
    def test_level_with_few_rows_of_skewed_losses(self, test, rows, models):
        def p_value(seed):
            losses = (noise(rows, models, seed) ** 2 - 1) * np.geomspace(0.1, 1, models)
            return test(losses, resamples=99, random_state=seed).p_values.min()

        assert np.mean([p_value(seed) <= 0.1 for seed in range(300)]) < 0.14

    def test_serial_dependence_is_flagged(self, test):
        with pytest.warns(ox.OccamWarning, match="try block_size=20"):
            assert test(autoregressive(400, 3)).flags

    def test_few_rows_are_flagged(self, test):
        with pytest.warns(ox.OccamWarning, match="2 rows are too few"):
            check_result(test(noise(2, 3)))

    @pytest.mark.parametrize(
        ("losses", "options", "message"),
        [
            (pd.DataFrame({"a": [1, 2], "b": [1, None]}), {}, "missing value.*'b', row 1"),
            ({"a": [1, 2], "b": [1, np.inf]}, {}, r"losses\['b'\] has an infinite"),
            ({"a": [1, 2], "b": [1]}, {}, r"losses\['b'\] has 1 values"),
            (pd.DataFrame(np.eye(2), columns=["a", "a"]), {}, "'a'"),
            (np.zeros((0, 2)), {}, "no rows"),
            (np.zeros((5, 0)), {}, "no models"),
            (np.zeros((1, 2)), {}, "two rows"),
            ([[1e308, 0], [-1e308, 0]], {}, "model 0 are too large"),
            (noise(20, 2), {"block_size": 0}, "block_size"),
            (noise(20, 2), {"block_size": 21}, "block_size"),
            (noise(20, 2), {"resamples": 0}, "resamples"),
            (noise(20, 2), {"resamples": 10**9}, "resamples must be at most 1,000,000"),
            (noise(20, 251), {"resamples": 10**6}, "at most 250,000,000"),
        ],
    )
    def test_bad_input(self, test, losses, options, message):
        with pytest.raises(ValueError, match=message):
            test(losses, **options)

    def test_ctrl_c(self, test):
        check_interruptible(lambda: test(noise(100_000, 2), resamples=10**5, n_jobs=1))


@pytest.mark.parametrize("size", [1e60, 1e250])
def test_a_diverged_model_changes_nothing_for_the_others(size):
    losses = noise(200, 20) + np.repeat([0, 1], 10)
    diverged = np.c_[losses, size * noise(200, 1) ** 2]
    plain = ox.luck(losses, 0)
    assert plain.corrected_gain < 0.9 * plain.gain
    assert ox.luck(diverged, 0).corrected_gain == pytest.approx(plain.corrected_gain)
    assert ox.confidence_set(diverged).included == ox.confidence_set(losses).included


def test_a_few_rows_prove_no_more_than_a_t_test():
    losses = np.array([-1.0, -1.5, -3.0])
    with pytest.warns(ox.OccamWarning, match="too few"):
        result = ox.luck(losses, np.array(0.0))
    expected = stats.ttest_1samp(losses, 0, alternative="less").pvalue
    assert result.p_value == pytest.approx(expected, rel=0.1)


def test_a_shared_offset_changes_nothing():
    losses = TestBoth.losses
    plain, shifted = ox.luck(losses, 0), ox.luck(losses + 1e9, 1e9)
    np.testing.assert_allclose(shifted.p_values, plain.p_values, atol=0.002)
    assert shifted.corrected_gain == pytest.approx(plain.corrected_gain, rel=0.01)
    plain, shifted = ox.confidence_set(losses), ox.confidence_set(losses + 1e9)
    np.testing.assert_allclose(shifted.p_values, plain.p_values, atol=0.002)


def run_example(name, folder, monkeypatch):
    monkeypatch.chdir(folder)
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "examples" / name)))


def test_the_lucky_backtest_is_exposed(tmp_path, monkeypatch):
    example = run_example("lucky_backtest.py", tmp_path, monkeypatch)
    assert example.alone.p_value < 0.01 < 0.2 < example.result.p_value
    assert abs(example.result.corrected_gain) < example.result.gain / 3
    assert (example.with_skill.best, example.with_skill.p_value < 0.01) == (7, True)


def test_small_trees_keep_to_the_bound(tmp_path, monkeypatch):
    example = run_example("small_trees.py", tmp_path, monkeypatch)
    # One split gives the 12 literals; two give the AND and the OR of any two features' literals.
    assert [len(trees) for trees in example.trees[:3]] == [2, 12, 2 * 15 * 4]
    assert example.errors[3].min() == 0
    for errors, bound in zip(example.errors, example.bounds, strict=True):
        assert (errors <= bound).all()
