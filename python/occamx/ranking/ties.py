"""The order in degrees of freedom of candidates that differ only in a penalty."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.base import clone

from occamx._types import FloatArray
from occamx.ranking.estimators import final_step
from occamx.ranking.measures.smoothers import is_known
from occamx.ranking.prefixes import fingerprint

# {classes: the setting that regularises them, and whether degrees of freedom rise with it}
_PENALTIES = {
    "Ridge RidgeClassifier KernelRidge ElasticNet GaussianProcessRegressor MLPClassifier"
    " MLPRegressor SGDClassifier SGDRegressor HuberRegressor PoissonRegressor GammaRegressor"
    " TweedieRegressor BernoulliNB CategoricalNB ComplementNB MultinomialNB": ("alpha", False),
    "LogisticRegression LinearSVC LinearSVR SVC SVR": ("C", True),
    "KNeighborsClassifier KNeighborsRegressor": ("n_neighbors", False),
}


def order_by_penalty(estimators: Mapping[Hashable, Any]) -> dict[Hashable, FloatArray]:
    """Each one's rank, which takes no fit to know; empty if anything else differs."""
    first = final_step(next(iter(estimators.values())))
    known = [rule for names, rule in _PENALTIES.items() if type(first).__name__ in names.split()]
    if not (known and is_known(first)):
        return {}
    setting, rises = known[0]
    if any(type(final_step(other)) is not type(first) for other in estimators.values()):
        return {}
    copies = [clone(estimator) for estimator in estimators.values()]
    values = [vars(final_step(copy)).pop(setting) for copy in copies]
    if len(set(map(fingerprint, copies))) > 1 or any(map(np.ndim, values)):
        return {}
    ranks = rankdata(values, method="dense") * (1.0 if rises else -1.0)
    return dict(zip(estimators, ranks[:, np.newaxis], strict=True))
