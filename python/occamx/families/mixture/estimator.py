"""One Gaussian mixture, as a scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted

from occamx._convert import as_weights, check_int
from occamx._convert.estimators import record_features
from occamx._convert.tables import in_order
from occamx._native import core
from occamx._runtime import kernel_seed, workers
from occamx._types import Data, FloatArray, IntArray, RandomState
from occamx._warnings import warn
from occamx.evidence.candidates import information_criterion
from occamx.evidence.fits import Likelihood
from occamx.families.mixture import fitting, structures
from occamx.families.mixture.fitting import Fit, Problem, Search
from occamx.families.mixture.inputs import as_labels, as_positions, as_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DRAWN_CELLS = 10**9
_VALUES_PER_BLOCK = 1 << 22


class GaussianMixture(DensityMixin, BaseEstimator):
    """A mixture of normal distributions, fitted by maximum likelihood.

    Parameters
    ----------
    n_components : at most 1,000.
    covariance : three letters for the components' volume, shape and orientation, each Equal,
        Variable or the Identity: EII, VII, EEI, VEI, EVI, VVI, EEE, VEE, EVE, VVE, EEV, VEV, EVV
        or VVV; "E" or "V" for one column; or scikit-learn's "spherical", "diag", "tied" or "full".
        Structures that end in E or V take at most 500 columns.
    max_iter : the most steps of one run of EM.
    tol : stop when a step gains less log-likelihood a row than this; 0 runs `max_iter` steps.
    n_init : the most k-means starts to try. Above 1, moving a component elsewhere is tried too,
        and on over 500 rows the first start is enough if it ends in clusters that stand apart.

    Attributes
    ----------
    weights_, means_, covariances_, variances_ : by component, sorted by the means' first column.
    log_likelihood_, n_parameters_ : the total over the rows, and the free parameters.
    n_iter_, converged_ : of the last run.
    collapsed_ : whether every start collapsed. The fit then has a ridge, and cannot win `compare`.
    flags_ : reasons to doubt the fit; each was also raised as an OccamWarning.

    >>> X = np.random.default_rng(0).normal(size=(200, 2)) + np.repeat([[0], [8]], 100, axis=0)
    >>> model = ox.GaussianMixture(2, "EII").fit(X)
    >>> model.weights_.round(2), model.predict([[0, 0], [8, 8]]), model.n_parameters_
    (array([0.5, 0.5]), array([0, 1]), 6)
    """

    def __init__(
        self,
        n_components: int = 1,
        covariance: str = "VVV",
        max_iter: int = fitting.MAX_ITER,
        tol: float = fitting.TOL,
        n_init: int = fitting.N_INIT,
        *,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance = covariance
        self.max_iter = max_iter
        self.tol = tol
        self.n_init = n_init
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(
        self, X: Data, y: Data = None, sample_weight: Data = None, *, init: Data = None
    ) -> Self:
        """Fit the rows of `X`, each counted `sample_weight` times. `y` is ignored.

        `init` gives each row's starting component, from 0 up. It replaces the search for a start,
        and the components keep its order.
        """
        table = as_rows(X, vector_ok=self.covariance in structures.UNIVARIATE)
        problem = Problem.of(table, sample_weight)
        count = check_int(
            self.n_components, "n_components", minimum=1, maximum=fitting.MAX_COMPONENTS
        )
        if count > problem.sample.rows:
            raise ValueError(f"n_components is {count}, but X has only {problem.sample.rows} rows")
        candidates = [(structures.letters(self.covariance, problem.dims), count)]
        labels = None if init is None else as_labels(init, count, problem)
        search = Search(
            self.max_iter, self.tol, self.n_init, self.random_state, self.n_jobs, self.progress
        )
        [sound] = search.run(problem, candidates, labels=labels)
        fit = sound or search.run(problem, candidates, labels=labels, ridge=True)[0]
        if fit is None:
            raise ValueError(f"the fit {fitting.COLLAPSED}")
        self._adopt(fit, problem, candidates[0], collapsed=sound is None)
        warn(*self.flags_)
        return self

    def fit_predict(self, X: Data, y: Data = None, sample_weight: Data = None) -> IntArray:
        """Fit, and return each row's likeliest component."""
        return self.fit(X, sample_weight=sample_weight).predict(X)

    @property
    def covariances_(self) -> FloatArray:
        """Components by columns by columns, whatever the structure."""
        check_is_fitted(self)
        if self._covariances.ndim == 3:
            return self._covariances
        if (cells := self._covariances.size * self.n_features_in_) > fitting.MAX_CELLS:
            raise AttributeError(
                f"covariances_ would hold {cells:,} numbers, and the limit is "
                f"{fitting.MAX_CELLS:,}: read variances_ instead"
            )
        return self._covariances[:, :, np.newaxis] * np.eye(self.n_features_in_)

    @property
    def variances_(self) -> FloatArray:
        """Components by columns: the diagonals of `covariances_`."""
        check_is_fitted(self)
        held = self._covariances
        return held if held.ndim == 2 else held.diagonal(axis1=1, axis2=2)

    def predict(self, X: Data) -> IntArray:
        """Each row's likeliest component."""
        rows = self._rows(X)
        labels = np.empty(len(rows), np.int64)
        self._score(rows, labels=labels)
        return labels

    def predict_proba(self, X: Data) -> FloatArray:
        """The probability that each row came from each component."""
        rows = self._rows(X)
        posteriors = np.empty((len(rows), len(self.weights_)))
        self._score(rows, posteriors=posteriors)
        return posteriors

    def score_samples(self, X: Data) -> FloatArray:
        """The log density at each row."""
        rows = self._rows(X)
        log_densities = np.empty(len(rows))
        self._score(rows, log_densities=log_densities)
        return log_densities

    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> float:
        """The mean log density of the rows."""
        total, size = _weighted_sum(self.score_samples(X), sample_weight)
        return total / size

    def aic(self, X: Data, sample_weight: Data = None) -> float:
        """Akaike's criterion on `X`. Lower is better."""
        return self._criterion("aic", self.score_samples(X), sample_weight)

    def bic(self, X: Data, sample_weight: Data = None) -> float:
        """The Bayesian information criterion on `X`. Lower is better; mclust flips the sign."""
        return self._criterion("bic", self.score_samples(X), sample_weight)

    def icl(self, X: Data, sample_weight: Data = None) -> float:
        """BIC of the rows together with their likeliest components, so overlap costs extra."""
        joint = self.score_samples(X) + np.log(self.predict_proba(X).max(axis=1))
        return self._criterion("bic", joint, sample_weight)

    def sample(
        self, n_samples: int = 1, *, random_state: RandomState = None
    ) -> tuple[FloatArray, IntArray]:
        """Independent draws, and the component that each came from."""
        check_is_fitted(self)
        size = check_int(n_samples, "n_samples", maximum=_MOST_DRAWN_CELLS // self.n_features_in_)
        rng = np.random.default_rng(kernel_seed(random_state))
        dims, diagonal = self.n_features_in_, self._covariances.ndim == 2
        labels, draws = np.empty(size, np.int64), np.empty((size, dims))
        step = max(1, _VALUES_PER_BLOCK // dims)  # numpy sees Ctrl-C only between its calls
        blocks = [slice(start, start + step) for start in range(0, size, step)]
        for block in blocks:
            labels[block] = rng.choice(len(self.weights_), len(labels[block]), p=self.weights_)
        roots = [
            (np.sqrt if diagonal else np.linalg.cholesky)(each).T for each in self._covariances
        ]
        for block in blocks:
            noise = rng.standard_normal(out=draws[block])
            for k, (mean, root) in enumerate(zip(self.means_, roots, strict=True)):
                rows = np.flatnonzero(labels[block] == k)
                noise[rows] = mean + (noise[rows] * root if diagonal else noise[rows] @ root)
        return draws, labels

    def plot(
        self, X: Data, ax: Axes | None = None, *, columns: Sequence[int | str] | None = None
    ) -> Axes:
        """Draw the rows by cluster, with the ellipses that hold 95% of each component.

        `columns` picks two columns, by name or position; the default is the first two. One column
        is drawn as a histogram under the components' densities.
        """
        from occamx._report.plots import mixture

        rows = self._rows(X)
        default = [f"x{j}" for j in range(self.n_features_in_)]
        names = list(getattr(self, "feature_names_in_", default))
        shown = as_positions(range(len(names))[:2] if columns is None else columns, names)
        values, labels = rows[:, shown], [names[j] for j in shown]
        means, held = self.means_[:, shown], self._covariances[:, shown]
        same = np.equal.outer(shown, shown)
        covariances = held[:, :, shown] if held.ndim == 3 else held[:, :, np.newaxis] * same
        if len(shown) == 1:
            return mixture.densities(values, labels[0], self.weights_, means, covariances, ax)
        clusters = self.predict(rows)
        return mixture.clusters(values, labels, clusters, self.weights_, means, covariances, ax)

    def _adopt(
        self, fit: Fit, problem: Problem, candidate: tuple[str, int], *, collapsed: bool = False
    ) -> Self:
        self.weights_, self.means_, self._covariances = fit.weights, fit.means, fit.covariances
        self.log_likelihood_ = fit.log_likelihood
        self.n_parameters_ = problem.count_parameters(candidate)
        self.n_iter_, self.converged_, self.collapsed_ = fit.iterations, fit.converged, collapsed
        record_features(self, problem.table.names, named=problem.table.named)
        self._sample, self._labels = problem.sample, problem.table.names
        doubts = {
            f"constant columns: {list(problem.constant_columns)}": problem.constant_columns,
            f"{fitting.COLLAPSED}. A ridge holds this fit open": collapsed,
            f"did not converge: raise max_iter from {self.max_iter}": self.tol
            and not fit.converged,
        }
        self.flags_ = tuple(flag for flag, raised in doubts.items() if raised)
        return self

    def _likelihood(self) -> Likelihood:
        check_is_fitted(self)
        return Likelihood(
            self.log_likelihood_,
            self.n_parameters_,
            self._sample,
            discrete=False,
            degenerate=self.collapsed_,
            flags=self.flags_,
        )

    def _rows(self, X: Data) -> FloatArray:
        if not hasattr(self, "means_"):  # scikit-learn's check takes longer than a small call
            check_is_fitted(self)
        names = tuple(getattr(self, "feature_names_in_", ())) or None
        width = self.n_features_in_
        X = X if names else in_order(X, self._labels)
        return as_rows(X, vector_ok=width == 1, names=names, width=width).values

    def _score(
        self,
        rows: FloatArray,
        log_densities: FloatArray = fitting.NO_VALUES,
        labels: IntArray = fitting.NO_LABELS,
        posteriors: FloatArray = fitting.NO_VALUES,
    ) -> None:
        mixture = self.weights_, self.means_, self._covariances
        core.mixture.score(rows, *mixture, workers(self.n_jobs), log_densities, labels, posteriors)

    def _criterion(self, by: str, log_densities: FloatArray, sample_weight: Data) -> float:
        total, size = _weighted_sum(log_densities, sample_weight)
        return information_criterion(by, total, self.n_parameters_, size)


def _weighted_sum(values: FloatArray, sample_weight: Data) -> tuple[float, float]:
    weights = as_weights(sample_weight, len(values))
    if weights is None:
        return float(values.sum()), len(values)
    return float(weights @ values), float(weights.sum())
