import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from occamx._native import core
from tests.support import containers


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(1, 1), (7, 3), (70, 4), (131, 11), (40_001, 37), (5, 0)])
def test_agrees_with_numpy_and_sees_every_bad_cell(shape, dtype):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape).astype(dtype)
    centre, slopes = rng.normal(size=(2, shape[1]))
    slopes[:1] = 0
    for form in (X, np.asfortranarray(X), np.repeat(X, 2, axis=1)[::-1, ::2]):
        found = core.linear.predict(form, centre, slopes, 2.0, 3)
        assert_allclose(found, 2 + (form - centre) @ slopes, atol=1e-12)
        assert_array_equal(found, core.linear.predict(form, centre, slopes, 2.0, 1))
        for cell in [(0, 0), (-1, 0), (-1, -1), (shape[0] // 2, -1)] if X.size else []:
            kept, form[cell] = form[cell], np.inf
            assert core.linear.predict(form, centre, slopes, 2.0, None) is None
            form[cell] = kept


def test_declines_what_needs_converting():
    X, ones = np.arange(6.0).reshape(3, 2), np.ones(2)
    forms = containers(X) | {"integers": X.astype(int), "wide": X.T, "vector": ones, "none": X[:0]}
    taken = {k for k, v in forms.items() if core.linear.predict(v, ones, ones, 0, None) is not None}
    assert taken == {"fortran", "strided", "reversed", "read-only"}


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("width", [1, 6, 8, 19])
def test_equal_rows_get_equal_bits_wherever_they_stand(width, order):
    for row, centre, slopes in np.random.default_rng(0).normal(size=(20, 3, width)):
        X = np.tile(row, (4096 + 39, 1)).copy(order)
        assert np.ptp(core.linear.predict(X, centre, slopes, 0.3, None)) == 0
