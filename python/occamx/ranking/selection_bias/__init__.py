"""Is the winner just lucky? Tests on a rows x models matrix of losses."""

from occamx.ranking.selection_bias.confidence import ConfidenceSet, confidence_set
from occamx.ranking.selection_bias.winner import Luck, luck

__all__ = ["ConfidenceSet", "Luck", "confidence_set", "luck"]
