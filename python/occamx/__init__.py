"""Which of these models should I use? Occam's razor on a C++ core."""

from typing import TYPE_CHECKING

from occamx._config import show_config
from occamx._lazy import lazy_exports
from occamx._warnings import OccamWarning

__version__ = "0.1.0"

__all__ = [
    "GLMClassifier",
    "GLMRegressor",
    "GaussianMixture",
    "OccamSearchCV",
    "OccamWarning",
    "SubsetRegressor",
    "SubsetSelector",
    "best_subsets",
    "compare",
    "compare_curves",
    "complexity",
    "confidence_set",
    "detect_shift",
    "evidence",
    "impute",
    "luck",
    "pac",
    "rank",
    "rank_scores",
    "require",
    "select_counts",
    "select_fourier",
    "select_mixture",
    "select_polynomial",
    "select_subsets",
    "show_config",
    "simplest",
    "streams",
]

# Topics load on first use, so that `import occamx` never pays for scipy or scikit-learn.
if TYPE_CHECKING:
    from occamx import evidence, impute, pac, streams
    from occamx.evidence import compare, compare_curves
    from occamx.families.counts import select_counts
    from occamx.families.curves import select_fourier, select_polynomial
    from occamx.families.glm import GLMClassifier, GLMRegressor
    from occamx.families.mixture import GaussianMixture, select_mixture
    from occamx.ranking import (
        OccamSearchCV,
        complexity,
        detect_shift,
        rank,
        rank_scores,
        require,
        simplest,
    )
    from occamx.ranking.selection_bias import confidence_set, luck
    from occamx.subsets import SubsetRegressor, SubsetSelector, best_subsets, select_subsets
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "evidence": ["compare", "compare_curves"],
            "families.counts": ["select_counts"],
            "families.curves": ["select_fourier", "select_polynomial"],
            "families.glm": ["GLMClassifier", "GLMRegressor"],
            "families.mixture": ["GaussianMixture", "select_mixture"],
            "ranking": [
                "OccamSearchCV",
                "complexity",
                "detect_shift",
                "rank",
                "rank_scores",
                "simplest",
            ],
            "ranking.selection_bias": ["confidence_set", "luck"],
            "subsets": ["SubsetRegressor", "SubsetSelector", "best_subsets", "select_subsets"],
        },
        {name: name for name in ("evidence", "impute", "pac", "streams")}
        | {"require": "ranking.require"},
    )
