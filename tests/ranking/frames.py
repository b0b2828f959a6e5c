"""The dataframes whose columns scikit-learn can select by name."""

import pandas as pd
import polars as pl
import pytest
import sklearn
from packaging.version import Version

_CLASH = Version(sklearn.__version__) < Version("1.9") and not hasattr(
    pl.DataFrame, "__dataframe__"
)

FRAMES = [
    pd.DataFrame,
    pytest.param(
        pl.DataFrame,
        marks=pytest.mark.skipif(_CLASH, reason="scikit-learn reads polars 2 from 1.9 on"),
    ),
]
