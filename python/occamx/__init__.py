"""Which of these models should I use? Occam's razor on a C++ core."""

from typing import TYPE_CHECKING

from occamx._config import show_config
from occamx._lazy import lazy_exports
from occamx._warnings import OccamWarning

__version__ = "0.1.0"

# Topics load on first use, so that `import occamx` never pays for scipy or scikit-learn.
_MODULES = {
    "evidence": "evidence",
    "impute": "impute",
    "pac": "pac",
    "require": "ranking.require",
    "streams": "streams",
}
_NAMES = {
    "evidence": ["compare", "compare_curves"],
    "families.counts": ["select_counts"],
    "families.curves": ["select_fourier", "select_polynomial"],
    "families.glm": ["GLMClassifier", "GLMRegressor"],
    "families.mixture": ["GaussianMixture", "select_mixture"],
    "ranking": ["OccamSearchCV", "complexity", "detect_shift", "rank", "rank_scores", "simplest"],
    "ranking.selection_bias": ["confidence_set", "luck"],
    "subsets": ["SubsetRegressor", "SubsetSelector", "best_subsets", "select_subsets"],
}

__all__ = ["OccamWarning", "show_config", *_MODULES, *(n for v in _NAMES.values() for n in v)]

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_exports(__name__, _NAMES, _MODULES)
