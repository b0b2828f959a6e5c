"""Checks that every topic applies to its own functions."""

import _thread
import dataclasses
import json
import pickle
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.axes import Axes


def reference(topic):
    """Cases computed with independent tools, by name."""
    cases = json.loads((Path(__file__).parent / "reference" / f"{topic}.json").read_text())["cases"]
    return {case["name"]: case for case in cases}


def containers(array):
    """The same vector or matrix in each form that users hold. NaN becomes the form's own marker."""
    array = np.asarray(array)
    missing = array != array
    read_only = array.copy()
    read_only.flags.writeable = False
    records = np.zeros(array.shape, dtype=[("pad", "u1"), ("value", array.dtype)])
    records["value"] = array
    forms = {
        "list": np.where(missing, None, array).tolist(),
        "fortran": np.asfortranarray(array),
        "strided": np.repeat(array, 2, axis=-1)[..., ::2],
        "reversed": array[::-1].copy()[::-1],
        "big-endian": array.astype(array.dtype.newbyteorder(">")),
        "read-only": read_only,
        "record field": records["value"],
        "masked": np.ma.array(np.where(missing, -999, array).astype(array.dtype), mask=missing),
    }
    if array.ndim == 1:
        pandas = pd.Series(array)
        arrow = pa.chunked_array([pa.array(array, from_pandas=True)])
    else:
        pandas = pd.DataFrame(array, columns=[f"x{j}" for j in range(array.shape[1])])
        arrow = pa.Table.from_pandas(pandas)
    polars = pl.Series(arrow) if array.ndim == 1 else pl.DataFrame(arrow)
    is_float = array.dtype.kind == "f"
    nullable = pandas.astype(f"Float{8 * array.itemsize}") if is_float else pandas.convert_dtypes()
    return forms | {"pandas": pandas, "nullable": nullable, "polars": polars, "arrow": arrow}


def check_result(result):
    """The contract of every result: frozen, picklable, printable, tabular and plottable."""
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.flags = ()
    copy = pickle.loads(pickle.dumps(result))
    assert repr(copy) == repr(result)
    for value in vars(copy).values():
        assert not (isinstance(value, np.ndarray) and value.flags.writeable)
    assert result._repr_html_().startswith("<div")
    assert result.to_pandas().shape == result.to_polars().shape
    ax = result.plot()
    assert isinstance(ax, Axes)
    ax.figure.canvas.draw()


def check_interruptible(long_call):
    """Ctrl-C stops `long_call`, which would otherwise run for many seconds."""
    # A shell starts background jobs with Ctrl-C ignored, and the call would then never end.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.3, _thread.interrupt_main)
    start = time.monotonic()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            long_call()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
    assert time.monotonic() - start < 3
