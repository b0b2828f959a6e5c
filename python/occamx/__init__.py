"""Which of these models should I use? Occam's razor on a C++ core."""

from importlib import import_module
from typing import TYPE_CHECKING

from occamx._config import show_config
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
_HOME = {name: module for module, names in _NAMES.items() for name in names}

__all__ = ["OccamWarning", "show_config", *_MODULES, *_HOME]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            value = import_module(f"occamx.{_MODULES[name]}")
        elif name in _HOME:
            value = getattr(import_module(f"occamx.{_HOME[name]}"), name)
        else:
            raise AttributeError(f"module 'occamx' has no attribute {name!r}")
        globals()[name] = value
        return value

    def __dir__() -> list[str]:
        return __all__
