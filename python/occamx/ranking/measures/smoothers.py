"""Degrees of freedom in closed form: the trace of the map from targets to fitted values."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg
from sklearn.metrics.pairwise import pairwise_kernels

from occamx._convert import as_table
from occamx._types import Data, FloatArray
from occamx._waiting import interruptibly
from occamx.ranking.measures.counts import LIBRARIES, size_of

# Beyond these, a few refits cost less than the closed form.
_MAX_SPARSE_CELLS = 10_000_000
_MAX_LOGISTIC_COEFFICIENTS = 2000
_BLOCK_ROWS, _BLOCK_COLUMNS = 4096, 256  # Ctrl-C waits for one call of LAPACK


def closed_form(model: Any, X: Data) -> float | None:
    """None if there is none."""
    if not has_closed_form(model):
        return None
    if hasattr(X, "toarray") and np.prod(X.shape) > _MAX_SPARSE_CELLS:
        return None
    return _RULES[type(model).__name__](model, X)


def has_closed_form(model: Any) -> bool:
    return is_known(model) and type(model).__name__ in _RULES


def is_known(model: Any) -> bool:
    """Whether we know how it fits, which a user's subclass may change."""
    return type(model).__module__.partition(".")[0] in ("occamx", *LIBRARIES)


def _matrix(X: Data, *, centre: bool = False) -> FloatArray:
    matrix = as_table(X.toarray() if hasattr(X, "toarray") else X, "X").values
    if centre:
        matrix = matrix - matrix[0]  # exactly zero in a constant column, unlike its mean
        matrix -= np.ones(len(matrix)) @ matrix / len(matrix)
    return matrix


def _trace(information: FloatArray, penalty: FloatArray | float) -> float:
    """Of the hat matrix under a diagonal penalty, whatever the scales of the columns."""
    # The small extra penalty settles the directions that the data leave free.
    penalised = information + np.diag(penalty + 1e-10 * information.diagonal())
    scale = 1 / np.sqrt(penalised.diagonal())
    scales = np.outer(scale, scale)
    factors = interruptibly(
        len(scale), lambda: linalg.lu_factor(penalised * scales, check_finite=False)
    )
    scaled = information * scales
    return sum(
        float(np.trace(linalg.lu_solve(factors, scaled[:, at : at + _BLOCK_COLUMNS]), -at))
        for at in range(0, len(scaled), _BLOCK_COLUMNS)
    )


def _ridge_trace(X: FloatArray, penalty: float) -> float:
    if X.shape[1] == 0:
        return 0.0
    if penalty == 0:
        norms = np.linalg.norm(X, axis=0)
        scaled = X / np.where(norms > 0, norms, 1)
        return float(interruptibly(min(X.shape), lambda: np.linalg.matrix_rank(scaled)))
    return _trace(X.T @ X if len(X) > X.shape[1] else X @ X.T, penalty)


def _penalised(model: Any, X: Data, penalty: Any) -> float:
    """A ridge on the columns in use, which covers the lasso too; summed over the targets."""
    matrix, used = _matrix(X, centre=model.fit_intercept), np.atleast_2d(model.coef_) != 0
    return sum(
        model.fit_intercept + _ridge_trace(matrix if columns.all() else matrix[:, columns], own)
        for columns, own in zip(used, np.broadcast_to(penalty, len(used)), strict=True)
    )


def _setting(model: Any, name: str) -> Any:
    """The value that was tuned, or else the one that was given."""
    return getattr(model, f"{name}_" if hasattr(model, f"{name}_") else name)


def _elastic_net(model: Any, X: Data) -> float:
    ridge_share = 1 - _setting(model, "l1_ratio")
    return _penalised(model, X, X.shape[0] * _setting(model, "alpha") * ridge_share)


def _ridge_classifier(model: Any, X: Data) -> float:
    """A ridge for each class, of which the last follows from the others."""
    each = _penalised(model, X, _setting(model, "alpha")) / len(np.atleast_2d(model.coef_))
    return each * (len(model.classes_) - 1)


def _information(design: FloatArray, shares: FloatArray) -> Any:
    weighted = (shares[:, :, np.newaxis] * design[:, np.newaxis]).reshape(len(design), -1)
    blocks = [design.T @ block for block in np.hsplit(weighted, shares.shape[1])]
    return linalg.block_diag(*blocks) - weighted.T @ weighted


def _logistic(model: Any, X: Data) -> float | None:
    if not isinstance(model.coef_, np.ndarray) or model.coef_.size > _MAX_LOGISTIC_COEFFICIENTS:
        return None
    shares = model.predict_proba(X)[:, -len(model.coef_) :]
    design = np.column_stack([_matrix(X, centre=model.fit_intercept), np.ones(len(shares))])
    information: Any = sum(
        _information(design[start : start + _BLOCK_ROWS], shares[start : start + _BLOCK_ROWS])
        for start in range(0, len(design), _BLOCK_ROWS)
    )

    named = {"l1": 0.0, "l2": 1.0, None: 0.0}
    ridge_share = named.get(getattr(model, "penalty", ""), 1 - (model.l1_ratio or 0))
    penalty = np.tile([ridge_share / model.C] * model.coef_.shape[1] + [0], len(model.coef_))
    used = np.column_stack([model.coef_ != 0, [model.fit_intercept] * len(model.coef_)]).ravel()
    used &= information.diagonal() > 0
    return _trace(information[np.ix_(used, used)], penalty[used])


def _glm(model: Any, X: Data) -> float | None:
    """The parameters, less a dispersion, which does not move the fitted values."""
    if model.prior_scale is not None:
        return None
    return float(model.n_parameters_ - (model.family in ("gaussian", "negative_binomial")))


def _kernel_ridge(model: Any, X: Data) -> float:
    settings = {"gamma": model.gamma, "degree": model.degree, "coef0": model.coef0}
    if callable(model.kernel):
        settings = model.kernel_params or {}
    gram = pairwise_kernels(_matrix(X), metric=model.kernel, filter_params=True, **settings)
    spectrum = interruptibly(len(gram), lambda: np.linalg.eigvalsh(gram))[:, np.newaxis]
    penalties = np.broadcast_to(model.alpha, model.dual_coef_[0].size)
    return float(np.sum(spectrum / (spectrum + penalties)))


def _gaussian_process(model: Any, X: Data) -> float:
    # Given two arguments, a kernel leaves out its white noise.
    signal = model.kernel_(model.X_train_, model.X_train_)
    hat = interruptibly(len(signal), lambda: linalg.cho_solve((model.L_, True), signal))
    return float(np.trace(hat) * model.alpha_[0].size)


def _neighbours(model: Any, X: Data) -> float | None:
    classes = getattr(model, "classes_", None)
    if callable(model.weights) or isinstance(classes, list):
        return None
    outputs = model.predict(X[:1]).size if classes is None else len(classes) - 1
    if model.weights == "uniform":
        return float(model.n_samples_fit_ / model.n_neighbors * outputs)
    # Under distance weights a row is predicted by its own copies alone.
    matrix = _matrix(X)
    if len(np.unique(matrix[:, 0])) < len(matrix):  # comparing whole rows is slow
        matrix = np.unique(matrix, axis=0)
    return float(len(matrix) * outputs)


_RULES: dict[str, Callable[[Any, Data], float | None]] = {
    name: rule
    for names, rule in {
        "LinearRegression Lasso LassoCV LassoLars LassoLarsCV LassoLarsIC Lars LarsCV": (
            lambda model, X: _penalised(model, X, 0.0)
        ),
        "Ridge RidgeCV": lambda model, X: _penalised(model, X, _setting(model, "alpha")),
        "RidgeClassifier RidgeClassifierCV": _ridge_classifier,
        "BayesianRidge": lambda model, X: _penalised(model, X, model.lambda_ / model.alpha_),
        "ElasticNet ElasticNetCV": _elastic_net,
        "LogisticRegression": _logistic,
        "KernelRidge": _kernel_ridge,
        "GaussianProcessRegressor": _gaussian_process,
        "KNeighborsRegressor KNeighborsClassifier": _neighbours,
        "DummyRegressor DummyClassifier": lambda model, X: size_of(model).numbers,
        "GLMClassifier GLMRegressor": _glm,
    }.items()
    for name in names.split()
}
