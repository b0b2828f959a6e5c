"""Orders candidates of one size by degrees of freedom, with as few extra fits as will do.

Candidates that differ in one penalty alone are a family, whose order is known without a fit. Only
one member of each, its leader, can be the pick, and only leaders are measured.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping
from math import inf
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone

from occamx._types import FloatArray
from occamx.ranking.estimators import final_step
from occamx.ranking.measures.smoothers import has_closed_form, is_known
from occamx.ranking.prefixes import fingerprint
from occamx.ranking.rule import Rule

# {classes: the setting that regularises them, and whether degrees of freedom rise with it}
_PENALTIES = {
    name: penalty
    for names, penalty in {
        "Ridge RidgeClassifier KernelRidge ElasticNet GaussianProcessRegressor MLPClassifier"
        " MLPRegressor SGDClassifier SGDRegressor HuberRegressor PoissonRegressor GammaRegressor"
        " TweedieRegressor BernoulliNB CategoricalNB ComplementNB MultinomialNB": ("alpha", False),
        "LogisticRegression LinearSVC LinearSVR SVC SVR": ("C", True),
        "KNeighborsClassifier KNeighborsRegressor": ("n_neighbors", False),
        "GaussianNB": ("var_smoothing", False),
        "QuadraticDiscriminantAnalysis": ("reg_param", False),
        "GradientBoostingClassifier GradientBoostingRegressor HistGradientBoostingClassifier"
        " HistGradientBoostingRegressor XGBClassifier XGBRegressor LGBMClassifier"
        " LGBMRegressor": ("learning_rate", True),
    }.items()
    for name in names.split()
}

Draws = dict[Hashable, FloatArray]
Places = dict[Hashable, tuple[float, int]]


def order_ties(
    estimators: Mapping[Hashable, Any],
    scores: Mapping[Hashable, FloatArray],
    good_enough: Collection[Hashable],
    measure: Callable[[list[Hashable]], Draws],
) -> tuple[Places, Draws]:
    """Places that sort simplest first, and what `measure` found: exact values or paired estimates.

    The simplest good-enough candidates are at (0, 0).
    """
    families = _families(estimators)
    leaders = [_leader(family, scores, good_enough) for family in families]
    # Leaders that score alike on every fold are one model under several names.
    first: dict[bytes, Hashable] = {}
    twins = {name: first.setdefault(scores[name].tobytes(), name) for name in leaders}
    found = measure(_worth_measuring({n: estimators[n] for n in first.values()}, good_enough))
    dof = {name: found[twin] for name, twin in twins.items() if twin in found}
    excess = _excess(dof, good_enough)

    places: Places = {}
    for family, leader in zip(families, leaders, strict=True):
        own, levels = excess.get(leader, 0.0), sorted(set(family.values()))
        for name, freedom in family.items():
            steps = levels.index(freedom) - levels.index(family[leader])
            places[name] = (-inf if steps < 0 else max(own, 0.0) if steps else own, steps)
    return places, dof


def _families(estimators: Mapping[Hashable, Any]) -> list[dict[Hashable, float]]:
    """In each, a number for every member that rises with its degrees of freedom."""
    families: dict[Hashable, dict[Hashable, float]] = defaultdict(dict)
    for name, estimator in estimators.items():
        copy = clone(estimator)
        freedom = _pop_penalty(final_step(copy))
        families[(name,) if freedom is None else fingerprint(copy)][name] = freedom or 0.0
    return list(families.values())


def _pop_penalty(model: Any) -> float | None:
    if not (is_known(model) and type(model).__name__ in _PENALTIES):
        return None
    settings = vars(model)
    # Distance weights interpolate, and a lasso is as free as its non-zero coefficients are many.
    lasso = settings.get("penalty") == "l1" or settings.get("l1_ratio") == 1
    setting, rises = _PENALTIES[type(model).__name__]
    if lasso or settings.get("weights") == "distance" or not isinstance(settings[setting], Real):
        return None
    return float(settings.pop(setting)) * (1 if rises else -1)


def _leader(
    family: Mapping[Hashable, float],
    scores: Mapping[Hashable, FloatArray],
    good_enough: Collection[Hashable],
) -> Hashable:
    """The most penalised member that is good enough; if none is, the best."""
    if passing := [name for name in family if name in good_enough]:
        return min(passing, key=family.__getitem__)
    return max(family, key=lambda name: scores[name].mean())


def _worth_measuring(
    leaders: Mapping[Hashable, Any], good_enough: Collection[Hashable]
) -> list[Hashable]:
    """A closed form costs one fit. Refits are spent only where they can change the pick."""
    contenders = [name for name in leaders if name in good_enough]
    names = [
        name
        for name, estimator in leaders.items()
        if has_closed_form(final_step(estimator)) or (len(contenders) > 1 and name in good_enough)
    ]
    return names if len(names) > 1 and contenders[0] in names else []


def _excess(dof: Draws, good_enough: Collection[Hashable]) -> dict[Hashable, float]:
    """Degrees of freedom beyond the least of the good-enough; zero unless measurably different."""
    contenders = [draws for name, draws in dof.items() if name in good_enough]
    if not contenders:
        return {}
    least = min(contenders, key=np.mean)
    excesses = {}
    for name, draws in dof.items():
        excess = draws - least
        noise = 2 * Rule().standard_error(excess) if len(excess) > 1 else 0.0
        distinct = abs(excess.mean()) > noise + 1e-9 * abs(least.mean())
        excesses[name] = float(excess.mean()) if distinct else 0.0
    return excesses
