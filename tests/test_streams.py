import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import betaln
from scipy.stats import binom

import occamx as ox
from tests.support import check_interruptible, check_result, containers, reference

streams = ox.streams
CASES = reference("pac")
DTYPES = ["?", "i1", "u1", "i2", "u4", "i8", "f2", "f4", "f8", "g"]


def oracle(x, axis=-1, p=0.5, prior=(1, 1)):
    ones = np.cumsum(x == 1, axis=axis)
    zeros = np.cumsum(x == 0, axis=axis)
    evidence = betaln(prior[0] + ones, prior[1] + zeros) - betaln(*prior)
    with np.errstate(divide="ignore"):
        return abs(ones - zeros), ones / zeros, evidence - ones * np.log(p) - zeros * np.log1p(-p)


def check_against_oracle(x, axis):
    diff, ratio, log_factor = oracle(x, axis, 0.3, (2, 0.5))
    assert_array_equal(streams.running_diff(x, axis=axis), diff, strict=True)
    assert_array_equal(streams.running_ratio(x, axis=axis), ratio, strict=True)
    ours = streams.running_log_bayes_factor(x, p=0.3, prior=(2, 0.5), axis=axis)
    assert_allclose(ours, log_factor, rtol=1e-9, atol=1e-8)


def test_reference_values():
    case = CASES["running_coin_statistics"]
    assert streams.running_diff(case["data"]["tosses"]).tolist() == case["expected"]["gap"]
    ratio = streams.running_ratio(case["data"]["tosses"])
    assert ratio.tolist() == case["expected"]["heads_over_tails"]
    inverse = streams.running_ratio(1 - np.array(case["data"]["tosses"]))
    assert inverse.tolist() == list(map(float, case["expected"]["tails_over_heads"]))
    even = streams.running_log_bayes_factor([0, 1] * 5000)
    assert even[-1] == pytest.approx(-4.379454, abs=1e-6)


@given(arrays(bool, array_shapes(max_dims=4, min_side=0, max_side=9)), st.data())
def test_any_shape_axis_dtype_and_order(x, data):
    x = x.astype(data.draw(st.sampled_from(DTYPES)))
    x = x.transpose(data.draw(st.permutations(range(x.ndim))))[
        :: data.draw(st.sampled_from([1, -2]))
    ]
    check_against_oracle(x, data.draw(st.integers(-x.ndim, x.ndim - 1)))


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((700_001,), 0),
        ((2, 300_001), 1),
        ((200_003, 3), 0),
        ((30_000, 21), 0),
        ((520, 3_700), 0),
        ((50_000, 5), 1),
        ((2, 140_000, 2), 1),
    ],
)
def test_sizes_that_span_tiles_and_threads(shape, axis):
    x = np.random.default_rng(0).random(shape) < 0.45
    check_against_oracle(x, axis)
    serial = streams.running_log_bayes_factor(x, axis=axis, n_jobs=1)
    assert_array_equal(streams.running_log_bayes_factor(x, axis=axis, n_jobs=5), serial)


@pytest.mark.parametrize("shape", [(40,), (8, 5)])
def test_every_container(shape):
    x = np.random.default_rng(1).integers(0, 2, shape)
    for name, form in containers(x).items():
        assert_array_equal(streams.running_diff(form, axis=0), oracle(x, 0)[0], err_msg=name)


def test_counts_do_not_overflow_the_input_type():
    assert streams.running_diff(np.ones(200, np.int8))[-1] == 200
    assert streams.running_diff(np.ones(2**24 + 10, np.float32))[-1] == 16_777_226


def test_any_true_byte_is_a_one():
    assert streams.running_diff(np.array([2, 255, 0], np.uint8).view(bool)).tolist() == [1, 2, 1]


@pytest.mark.parametrize("bad", [0.7, 256, -1, 2, np.nan, np.inf, None, np.float16(3)])
def test_other_values_are_refused_and_out_is_untouched(bad):
    x = [np.int8(0), np.int8(1), bad]
    out = np.full(3, -7)
    with pytest.raises(ValueError, match=r"only 0 and 1, but x\[2\] is"):
        streams.running_diff(x, out=out)
    assert (out == -7).all()
    for function in (streams.running_ratio, streams.running_log_bayes_factor):
        with pytest.raises(ValueError, match="only 0 and 1"):
            function(x)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: streams.running_diff(1), ValueError, "sequence"),
        (lambda: streams.running_diff([1j]), TypeError, "complex"),
        (lambda: streams.running_diff(["1"]), TypeError, "text"),
        (lambda: streams.running_diff([1], axis=1), ValueError, "axis"),
        (lambda: streams.running_ratio([1], out=np.zeros(1, "f4")), TypeError, "float64"),
        (lambda: streams.running_ratio([1], out=np.zeros(2)), ValueError, "shape"),
        (lambda: streams.running_ratio([1], out=np.broadcast_to(0.0, 1)), ValueError, "read-only"),
        (lambda: streams.running_log_bayes_factor([1], p=2), ValueError, "p must"),
        (lambda: streams.running_log_bayes_factor([1], prior=(0, 1)), ValueError, "prior"),
        (lambda: streams.running_log_bayes_factor([1], prior=1), ValueError, "prior"),
        (lambda: streams.simulate(0, 5), ValueError, "trials"),
        (lambda: streams.simulate(10**9 + 1, 5), ValueError, "trials must be at most"),
        (lambda: streams.simulate(5, 2.5), ValueError, "repeats"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_out_of_any_layout_and_in_place():
    x = np.random.default_rng(2).integers(0, 2, (5000, 3))
    expected = oracle(x, 0)[0]
    for out in (x * 0, np.asfortranarray(x), np.zeros((5000, 6), int)[:, ::2], x):
        assert streams.running_diff(x, axis=0, out=out) is out
        assert_array_equal(out, expected)


def test_a_certain_coin_is_ruled_out_by_one_toss():
    factors = streams.running_log_bayes_factor([1, 1, 0, 1], p=1)
    assert_allclose(factors, [np.log(1 / 2), np.log(1 / 3), np.inf, np.inf])


def test_bayes_factor_survives_a_nearly_point_like_prior():
    x = np.random.default_rng(3).random(10_000) < 0.5
    ones, a = int(x.sum()), mpmath.mpf(10) ** 14
    with mpmath.workdps(60):
        exact = mpmath.log(mpmath.beta(a + ones, a + 10_000 - ones) / mpmath.beta(a, a) * 2**10_000)
    ours = streams.running_log_bayes_factor(x, prior=(1e14, 1e14))[-1]
    assert ours == pytest.approx(float(exact), abs=1e-12)


@given(st.lists(st.integers(0, 600), max_size=5), st.sampled_from([(), (3,)]))
def test_a_stream_gives_the_bits_of_one_call(cuts, lanes):
    x = np.random.default_rng(4).random((600, *lanes)) < 0.6
    stream = streams.Stream(p=0.4, prior=(2, 3), axis=0)
    chunks = [stream.update(chunk) for chunk in np.split(x, sorted(cuts))]
    whole = {
        "diff": streams.running_diff(x, axis=0),
        "ratio": streams.running_ratio(x, axis=0),
        "log_bayes_factor": streams.running_log_bayes_factor(x, p=0.4, prior=(2, 3), axis=0),
    }
    for name, expected in whole.items():
        assert_array_equal(np.concatenate([getattr(chunk, name) for chunk in chunks]), expected)
        assert_array_equal(getattr(stream, name), expected[-1])
    assert_array_equal(stream.zeros, (~x).sum(axis=0))


def test_a_bad_chunk_leaves_the_stream_as_it_was():
    stream = streams.Stream()
    check_result(stream.update([1, 1, 0]))
    for chunk, message in (([1, 5], r"chunk\[1\] is 5"), ([[1], [0]], "earlier chunks")):
        with pytest.raises(ValueError, match=message):
            stream.update(chunk)
    assert stream.update(1).diff.tolist() == [2]
    assert repr(stream) == "Stream(trials=4, ones=3, zeros=1)"


@pytest.mark.parametrize("n", [100, 20_000, 50_000])
def test_simulated_gap_matches_the_exact_one(n):
    expected = CASES[f"fair_coin_gap/n={n}"]["expected"]
    runs = streams.simulate(n, 2000, random_state=n)
    error = expected["sd"] / np.sqrt(2000)
    assert runs.diff_mean[-1] == pytest.approx(expected["mean"], abs=4 * error)
    assert runs.diff_sd[-1] == pytest.approx(expected["sd"], abs=4 * error)
    assert f"theory {expected['mean']:.1f}" in repr(runs)


@pytest.mark.parametrize(("p", "trials", "repeats"), [(0.3, 5000, 4000), (0.9, 12, 300_000)])
def test_simulation_matches_the_binomial_distribution(p, trials, repeats):
    runs = streams.simulate(trials, repeats, p=p, random_state=0)
    for n in (2, trials // 2, trials):
        ones = np.arange(n + 1)
        mass = binom.pmf(ones, n, p)
        for values, weights, mean, sd, count in (
            (abs(2 * ones - n), mass, runs.diff_mean, runs.diff_sd, repeats),
            (ones[:-1] / (n - ones[:-1]), mass[:-1], runs.ratio_mean, runs.ratio_sd, None),
        ):
            exact = np.average(values, weights=weights)
            spread = np.sqrt(np.average((values - exact) ** 2, weights=weights))
            error = spread / np.sqrt(count or runs.ratio_count[n - 1])
            assert mean[n - 1] == pytest.approx(exact, abs=4 * error)
            assert sd[n - 1] == pytest.approx(spread, rel=0.05)
        assert runs.ratio_count[n - 1] / repeats == pytest.approx(1 - p**n, abs=0.02)


def test_one_run_is_one_unbroken_walk():
    run = streams.simulate(9000, 1, p=0.4, random_state=1)
    assert set(np.abs(np.diff(run.diff_mean))) == {1}
    assert np.isnan(run.diff_sd).all()


def test_certain_coins():
    heads, tails = (streams.simulate(3000, 3, p=p) for p in (1, 0))
    for runs in (heads, tails):
        assert_array_equal(runs.diff_mean, np.arange(1, 3001))
        assert not runs.diff_sd.any()
        check_result(runs)
    assert not heads.ratio_count.any()
    assert not tails.ratio_mean.any()


def test_simulation_depends_on_the_seed_alone():
    one, many = (streams.simulate(5000, 700, random_state=5, n_jobs=n) for n in (1, 3))
    assert one.to_pandas().equals(many.to_pandas())
    assert (streams.simulate(99, 9).diff_mean != streams.simulate(99, 9).diff_mean).any()
    check_result(one)


def test_ctrl_c():
    check_interruptible(lambda: streams.simulate(10**5, 10**9))
