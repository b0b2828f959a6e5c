"""Choosing among models by their held-out scores."""

from typing import TYPE_CHECKING

from occamx._lazy import lazy_exports

__all__ = [
    "Candidate",
    "OccamSearchCV",
    "Ranking",
    "Shift",
    "Timeline",
    "complexity",
    "detect_shift",
    "rank",
    "rank_scores",
    "simplest",
]

if TYPE_CHECKING:
    from occamx.ranking.holdout import rank
    from occamx.ranking.measures import complexity
    from occamx.ranking.refit import simplest
    from occamx.ranking.result import Candidate, Ranking
    from occamx.ranking.scores import rank_scores
    from occamx.ranking.search import OccamSearchCV
    from occamx.ranking.shift import detect_shift
    from occamx.ranking.shift.result import Shift
    from occamx.ranking.timeline import Timeline
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "holdout": ["rank"],
            "measures": ["complexity"],
            "refit": ["simplest"],
            "result": ["Candidate", "Ranking"],
            "scores": ["rank_scores"],
            "search": ["OccamSearchCV"],
            "shift": ["detect_shift"],
            "shift.result": ["Shift"],
            "timeline": ["Timeline"],
        },
    )
