"""The conventions that hold for all public functions at once."""

import multiprocessing
import os
import pickle
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import occamx as ox
from occamx._native import ISA
from tests.properties import calls
from tests.properties.calls import CALLS
from tests.support import containers

pytestmark = pytest.mark.filterwarnings("ignore::occamx.OccamWarning")

# These take numbers or functions, not data, and have tests of their own.
NO_DATA = {
    *("OccamWarning", "show_config", "simplest", "simulate", "bernoulli", "laplace", "integrate"),
    *("sample_size", "error_bound", "max_bits", "SequentialOccam"),
}

FIT_WITH_SCIKIT_LEARN = {
    "rank",
    "OccamSearchCV",
    "complexity",
    "compare",
    "choose",
    "SubsetSelector",
}


@cache
def expected(name):
    return CALLS[name]()


def test_no_public_function_is_left_out():
    public = {
        name
        for module in (ox, ox.evidence, ox.impute, ox.pac, ox.streams)
        for name in module.__all__
        if callable(value := getattr(module, name)) and not hasattr(value, "_report")
    }
    assert public - NO_DATA == set(CALLS)


@pytest.mark.parametrize("name", CALLS)
def test_any_container_gives_the_same_answer_and_is_unchanged(name):
    forms = [containers(argument) for argument in CALLS[name].data]
    for kind in forms[0]:
        data = [form[kind] for form in forms]
        before = [np.array(argument) for argument in data]
        assert_allclose(CALLS[name](*data), expected(name), rtol=1e-7, atol=1e-10, err_msg=kind)
        for argument, original in zip(data, before, strict=True):
            assert str(np.array(argument).tolist()) == str(original.tolist()), kind


@pytest.mark.parametrize("name", [name for name, call in CALLS.items() if call.threaded])
def test_n_jobs_changes_nothing(name):
    assert_array_equal(CALLS[name](n_jobs=1), CALLS[name](n_jobs=3))


def far_apart(array):
    """The same rows, spread over a sparse file of 2^32 elements."""
    shape = len(array), 2**32 // len(array)
    with tempfile.TemporaryFile() as file:
        rows = np.asarray(np.memmap(file, array.dtype, "w+", shape=shape))
    view = rows[:, : array[0].size] if array.ndim == 2 else rows[:, 0]
    view[...] = array
    return view


@pytest.mark.skipif(sys.platform != "linux", reason="needs sparse files")
@pytest.mark.parametrize("name", CALLS)
def test_offsets_beyond_32_bits(name):
    answer = CALLS[name](*map(far_apart, CALLS[name].data))
    assert_allclose(answer, expected(name), rtol=1e-7, atol=1e-10)


@pytest.mark.parametrize("name", CALLS)
def test_python_threads_can_share_their_input(name):
    data = [containers(argument)["polars"] for argument in CALLS[name].data]
    answer, filters = expected(name), list(warnings.filters)
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(lambda _: CALLS[name](*data), range(3)):
            assert_allclose(found, answer, rtol=1e-7, atol=1e-10)
    # scikit-learn's own checks change the filters, in a way that is not safe among threads.
    assert warnings.filters == filters or name in FIT_WITH_SCIKIT_LEARN


def every_answer():
    return {name: call() for name, call in CALLS.items()}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gives_the_same_answers():
    answers = {name: expected(name) for name in CALLS}
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_equal(pool.apply_async(every_answer).get(timeout=120), answers)


@pytest.mark.skipif(ISA == "baseline", reason="compared from the other core's side")
def test_the_two_cores_agree():
    environment = os.environ | {"OCCAMX_ISA": "baseline"}
    output = subprocess.run(
        [sys.executable, "-P", calls.__file__], env=environment, stdout=subprocess.PIPE, check=True
    )
    for name, answer in pickle.loads(output.stdout).items():
        assert_allclose(answer, expected(name), rtol=1e-6, atol=1e-8, err_msg=name)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (3600, 1.7e9)])
@pytest.mark.parametrize("name", [name for name, call in CALLS.items() if call.units])
def test_units_change_nothing(name, scale, offset):
    call = CALLS[name]
    data = [a * scale + offset if i in call.units else a for i, a in enumerate(call.data)]
    assert_allclose(call(*data), expected(name), rtol=1e-5, atol=1e-6)


def with_cell(value):
    def spoil(array):
        array = array.astype(float)
        array.flat[5] = value
        return array

    return spoil


DEGENERATE = {
    "empty": lambda array: array[:0],
    "one row": lambda array: array[:1],
    "two rows": lambda array: array[:2],
    "zeros": np.zeros_like,
    "constant": np.ones_like,
    "all missing": lambda array: array * np.nan,
    "a NaN": with_cell(np.nan),
    "an infinity": with_cell(np.inf),
    "a huge value": with_cell(1e300),
}


@pytest.mark.parametrize("kind", DEGENERATE)
@pytest.mark.parametrize("name", CALLS)
def test_degenerate_input_gives_an_answer_or_a_clear_error(name, kind):
    call, spoil = CALLS[name], DEGENERATE[kind]
    positions = range(len(call.data))
    for spoiled in {tuple(positions), *((i,) for i in positions)}:
        data = [spoil(a) if i in spoiled else a for i, a in enumerate(call.data)]
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                answer = call(*data)
            except (ValueError, TypeError) as error:
                assert not isinstance(error, np.linalg.LinAlgError)  # noqa: PT017
                assert not any(text in str(error) for text in INTERNAL_ERRORS), error  # noqa: PT017
                continue
        announced = any(warning.category is ox.OccamWarning for warning in caught)
        assert announced or not np.isnan(answer).any(), spoiled


INTERNAL_ERRORS = (
    "broadcast",
    "zero-size",
    "empty sequence",
    "incompatible function",
    "math domain",
    "cannot reshape",
    "cannot convert float",
    "must not contain infs",
    "matmul",
)
