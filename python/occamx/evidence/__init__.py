"""Bayesian evidence, p(data | model), and the comparison of models by it."""

from typing import TYPE_CHECKING

from occamx._lazy import lazy_exports

__all__ = [
    "Comparison",
    "Evidence",
    "bernoulli",
    "bridge",
    "categorical",
    "compare",
    "compare_curves",
    "integrate",
    "laplace",
    "linear",
    "poisson",
]

if TYPE_CHECKING:
    from occamx.evidence.bridge_sampling import bridge
    from occamx.evidence.comparing import compare
    from occamx.evidence.comparison import Comparison
    from occamx.evidence.curves import compare_curves
    from occamx.evidence.exact import bernoulli, categorical, linear, poisson
    from occamx.evidence.integration import integrate
    from occamx.evidence.laplace_approximation import laplace
    from occamx.evidence.result import Evidence
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "bridge_sampling": ["bridge"],
            "comparing": ["compare"],
            "comparison": ["Comparison"],
            "curves": ["compare_curves"],
            "exact": ["bernoulli", "categorical", "linear", "poisson"],
            "integration": ["integrate"],
            "laplace_approximation": ["laplace"],
            "result": ["Evidence"],
        },
    )
