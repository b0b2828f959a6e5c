"""Choosing among models by their held-out scores."""

from typing import TYPE_CHECKING

from occamx._lazy import lazy_exports

__all__ = ["Candidate", "Ranking", "rank_scores"]

if TYPE_CHECKING:
    from occamx.ranking.result import Candidate, Ranking
    from occamx.ranking.scores import rank_scores
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "result": ["Candidate", "Ranking"],
            "scores": ["rank_scores"],
        },
    )
