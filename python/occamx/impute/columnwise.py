"""The simple imputers that `choose` can pick, with the same interface as KNNImputer."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from occamx._convert import as_table
from occamx._convert.estimators import record_features
from occamx._convert.tables import in_order
from occamx._types import Data
from occamx.impute.positional import ring


class _ColumnImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Unlike scikit-learn's imputers, these take a vector, a masked array or a nullable column."""

    def fit(self, X: Data, y: Data = None) -> Self:
        table = as_table(X, "X", allow_missing=True)
        self.means_ = np.nanmean(table.values, axis=0)
        self.n_parameters_ = len(table.names)
        self._names, self._columns = table.names, table.names if table.named else len(table.names)
        record_features(self, table.names, named=table.named)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _read(self, X: Data) -> NDArray[Any]:
        check_is_fitted(self)
        X = in_order(X, self._names)
        return as_table(X, "X", columns=self._columns, allow_missing=True, keep_float32=True).values

    def _fill_with_means(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.where(np.isnan(values), self.means_.astype(values.dtype), values)


class MeanImputer(_ColumnImputer):
    """Fills each gap with the mean that its column had during `fit`."""

    def transform(self, X: Data) -> Any:
        return self._fill_with_means(self._read(X))


class RingImputer(_ColumnImputer):
    """Fills each gap by `ring`, within the rows given; a column with no value gets its old mean."""

    def __init__(self, k: int = 1) -> None:
        self.k = k

    def transform(self, X: Data) -> Any:
        values = self._read(X)
        empty = np.isnan(values).all(axis=0)
        return ring(np.where(empty, self._fill_with_means(values), values), k=self.k)
