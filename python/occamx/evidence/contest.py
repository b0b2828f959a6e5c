"""From scores and a model prior to probabilities, a winner and reasons for doubt."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from occamx._convert import check_number
from occamx.evidence.candidates import Candidate

_OUT = -math.inf


class Contest(NamedTuple):
    """The candidates as they were given, and in the same order what each one weighs."""

    entries: tuple[Candidate, ...]
    log_weights: tuple[float, ...]
    """What the data say. An exact fit has +inf; a model that cannot win has -inf."""
    scores: tuple[float, ...]
    """Log posterior probabilities, up to a constant. At least one is finite."""

    @classmethod
    def weigh(
        cls,
        candidates: Sequence[Candidate],
        by: str,
        log_weights: Sequence[float] | None,
        prior: Mapping[Any, float] | None,
    ) -> Contest:
        if log_weights is None:
            factor = 1.0 if by == "evidence" else -0.5
            log_weights = [factor * candidate.criterion for candidate in candidates]
        scores = weights = [
            weight if candidate.status == "ok" and weight == weight else _OUT
            for candidate, weight in zip(candidates, log_weights, strict=True)
        ]
        if prior is not None or math.inf in weights:
            scores = _log_posteriors(candidates, weights, _log_priors(prior, candidates))
        if max(scores) == _OUT:
            raise ValueError(f"no model can be chosen: {_why_none_wins(candidates, by)}")
        return cls(tuple(candidates), tuple(weights), tuple(scores))

    def ranking(self) -> list[int]:
        """Positions, best first. Of equals the simplest leads, and then the earliest."""

        def key(position: int) -> tuple[float, bool, float]:
            entry = _fail_if_unscored(self.entries[position])
            return -self.scores[position], entry.status != "ok", _size(entry)

        return sorted(range(len(self.entries)), key=key)

    def leaders(self) -> tuple[Candidate, list[Candidate]]:
        """The best, and the rivals that tie with it or lie within two numerical errors."""
        top = max(self.scores)
        tied = self.scores.count(top) > 1
        best = self.entries[self.ranking()[0] if tied else self.scores.index(top)]
        if not tied and all(entry.evidence is None for entry in self.entries):
            return best, []
        return best, [
            entry
            for entry, score in zip(self.entries, self.scores, strict=True)
            if entry is not best and top - score <= 2 * math.hypot(best.error, entry.error)
        ]

    def doubts(self, best: Candidate, rivals: Sequence[Candidate], *, of_all: bool) -> list[str]:
        own = [
            flag
            for entry in self.entries
            if entry.flags and (of_all or entry is best or entry.evidence is not None)
            for flag in named_flags(entry)
        ]
        return own + [
            f"too close to call: the gap between {best.name!r} and {rival.name!r} is within "
            "two numerical errors"
            for rival in rivals
            if best.error or rival.error
        ]

    def with_probabilities(self) -> tuple[Candidate, ...]:
        top = max(self.scores)
        weights = [math.exp(score - top) for score in self.scores]
        total = math.fsum(weights)
        return tuple(
            _fail_if_unscored(entry)._replace(probability=weight / total)
            for entry, weight in zip(self.entries, weights, strict=True)
        )

    def log_ratio(self, a: int, b: int) -> float:
        """Of the weights at two positions."""
        weights = [self.log_weights[a], self.log_weights[b]]
        if min(weights) == math.inf:
            weights = _log_posteriors((self.entries[a], self.entries[b]), weights, (0.0, 0.0))
        return weights[0] - weights[1]


def named_flags(candidate: Candidate) -> list[str]:
    return [f"model {candidate.name!r}: {flag}" for flag in candidate.flags]


def describe_exclusion(candidate: Candidate) -> str:
    reasons = f" ({'; '.join(candidate.flags)})" if candidate.flags else ""
    return f"model {candidate.name!r} is marked {candidate.status}{reasons}"


def _fail_if_unscored(candidate: Candidate) -> Candidate:
    if candidate.status == "ok" and math.isnan(candidate.criterion):
        return candidate._replace(status="failed", flags=candidate.flags or ("its score is NaN",))
    return candidate


def _size(candidate: Candidate) -> float:
    return math.inf if candidate.n_parameters is None else candidate.n_parameters


def _log_priors(prior: Mapping[Any, float] | None, candidates: Sequence[Candidate]) -> list[float]:
    names = [candidate.name for candidate in candidates]
    if prior is None:
        return [0.0] * len(names)
    if not isinstance(prior, Mapping):
        raise TypeError(f"prior must map each model's name to its weight, got {prior!r}")
    if set(prior) != set(names):
        raise ValueError(f"prior must name exactly the models {names}, got {list(prior)}")
    weights = [check_number(prior[name], f"prior[{name!r}]", minimum=0) for name in names]
    return [math.log(weight) if weight else _OUT for weight in weights]


def _log_posteriors(
    candidates: Sequence[Candidate], log_weights: Sequence[float], log_priors: Sequence[float]
) -> list[float]:
    """Exact fits have infinite weight: the simplest of them take all."""
    pairs = zip(log_weights, log_priors, strict=True)
    scores = [_OUT if prior == _OUT else prior + weight for weight, prior in pairs]
    exact = {i: _size(candidates[i]) for i, score in enumerate(scores) if score == math.inf}
    if not exact:
        return scores
    fewest = min(exact.values())
    return [prior if exact.get(i) == fewest else _OUT for i, prior in enumerate(log_priors)]


def _why_none_wins(candidates: Sequence[Candidate], by: str) -> str:
    candidates = [_fail_if_unscored(candidate) for candidate in candidates]
    if all(candidate.status != "ok" for candidate in candidates):
        return "; ".join(map(describe_exclusion, candidates[:3]))
    if by == "aicc":
        return "AICc needs at least two more observations than parameters"
    return "each is ruled out by the data or by the prior"
