"""The rule: of the candidates that the scores cannot tell from the best, take the simplest.

Scores are finite, candidates by folds, and higher is better.
"""

from dataclasses import dataclass

import numpy as np

from occamx._types import BoolArray, FloatArray, IntArray

_RESAMPLES = 1000
_MAX_RESAMPLED_COLUMNS = 256
_ROUNDING = 16 * np.finfo(np.float64).eps
# A gap this far below the best's own error is rounding, however steady it is from fold to fold.
_NEGLIGIBLE = 1e-6


@dataclass(frozen=True)
class Gaps:
    """How far each candidate is behind the top scorer, and how far it may be."""

    top: int
    gap: FloatArray
    gap_se: FloatArray
    tolerance: FloatArray

    @property
    def good_enough(self) -> BoolArray:
        return self.gap <= self.tolerance


@dataclass(frozen=True)
class Rule:
    """`repeats` is how often a row was tested; a gap within `resolution` is rounding noise."""

    margin: float | None = None
    repeats: float = 1.0
    resolution: float = 0.0

    def gaps(self, scores: FloatArray) -> Gaps:
        top = int(scores.mean(axis=1).argmax())
        behind = scores[top] - scores
        gap, gap_se = np.maximum(behind.mean(axis=1), 0.0), self.standard_error(behind)
        top_se = self.standard_error(scores[top])
        return Gaps(top, gap, gap_se, self._tolerance(gap, gap_se, top_se, scores[top].mean()))

    def standard_error(self, scores: FloatArray) -> FloatArray:
        """Of the mean along the last axis. Folds that test the same rows again do not shrink it."""
        independent = scores.shape[-1] / self.repeats
        scale = 1 / np.sqrt(independent - 1) if independent > 1 else np.nan
        unit = _unit(scores)
        return np.asarray((scores / unit).std(axis=-1) * unit[..., 0] * scale)

    def pick(self, scores: FloatArray, sizes: FloatArray) -> int:
        gaps = self.gaps(scores)
        return int(_simplest(gaps.gap, gaps.good_enough, sizes))

    def resampled_picks(self, scores: FloatArray, sizes: FloatArray, seed: int) -> IntArray:
        """The pick in each bootstrap resample of the folds."""
        rng = np.random.default_rng(seed)
        level = scores.mean(axis=1).max()
        draws = max(2, min(round(scores.shape[1] / self.repeats), _MAX_RESAMPLED_COLUMNS))
        if scores.shape[1] / self.repeats > _MAX_RESAMPLED_COLUMNS:
            scores = _pooled(scores, self.repeats, rng)
        columns = scores.shape[1]
        shares = rng.multinomial(draws, np.full(columns, 1 / columns), _RESAMPLES) / draws

        tops = (shares @ (scores - level).T).argmax(axis=1)
        picks = np.empty(_RESAMPLES, dtype=np.int64)
        for top in np.unique(tops):
            rows = tops == top
            gap, gap_se = _resampled_moments(scores[top] - scores, shares[rows], draws)
            _, top_se = _resampled_moments(scores[[top]], shares[rows], draws)
            picks[rows] = _simplest(gap, gap <= self._tolerance(gap, gap_se, top_se, level), sizes)
        return picks

    def _tolerance(
        self, gap: FloatArray, gap_se: FloatArray, top_se: FloatArray, top_score: float
    ) -> FloatArray:
        # The paired error keeps the test sharp; the best's own stops a noisy model from passing.
        allowed = np.minimum(gap_se, top_se)
        if self.margin is not None:
            allowed = np.full_like(allowed, self.margin)
        rounding = np.fmax(_NEGLIGIBLE * top_se, max(self.resolution, _ROUNDING * abs(top_score)))
        return np.where(gap <= rounding, np.fmax(allowed, gap), allowed)


def _simplest(gap: FloatArray, good_enough: BoolArray, sizes: FloatArray) -> IntArray:
    """Along the last axis: the smallest good-enough candidate, then the best, then the first."""
    least = np.where(good_enough, sizes, np.inf).min(axis=-1, keepdims=True)
    return np.asarray(np.where(good_enough & (sizes == least), gap, np.inf).argmin(axis=-1))


def _unit(values: FloatArray) -> FloatArray:
    """For each row, a power of two in whose units no square overflows or vanishes."""
    return np.asarray(np.ldexp(0.5, np.frexp(np.abs(values).max(axis=-1, keepdims=True))[1]))


def _resampled_moments(
    values: FloatArray, shares: FloatArray, draws: int
) -> tuple[FloatArray, FloatArray]:
    """Means and standard errors, resamples by rows of `values`."""
    centre = values.mean(axis=1)
    unit = _unit(values)[:, 0]
    centred = (values.T - centre) / unit
    shift = shares @ centred
    variance = np.maximum(shares @ centred**2 - shift**2, 0.0)
    return centre + unit * shift, unit * np.sqrt(variance / (draws - 1))


def _pooled(scores: FloatArray, repeats: float, rng: np.random.Generator) -> FloatArray:
    """A few columns with the same means and, near enough, the same errors as very many."""
    means = scores.mean(axis=1, keepdims=True)
    batch = rng.permutation(scores.shape[1]) % _MAX_RESAMPLED_COLUMNS
    sums = np.array([np.bincount(batch, row) for row in scores - means])
    return np.asarray(means + sums * (np.sqrt(repeats) * _MAX_RESAMPLED_COLUMNS / scores.shape[1]))
