"""How many examples make a hypothesis that fits them trustworthy."""

import math
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from occamx._convert import check_int, check_number, check_probability

_LN2 = math.log(2)


def sample_size(
    n_hypotheses: float | None = None, *, bits: float | None = None, epsilon: float, delta: float
) -> int:
    """Examples enough that, with probability 1 - `delta`, every hypothesis that fits them all has
    an error of at most `epsilon`: ceil((ln N + ln(1/delta)) / epsilon).

    Give the size of the class as `n_hypotheses`, an integer of any size, or as `bits` = log2 N.

    >>> ox.pac.sample_size(26**100, epsilon=0.1, delta=0.05)
    3289
    """
    epsilon, delta = _check_goal(epsilon, delta)
    return _examples(_log_class_size(n_hypotheses, bits) - math.log(delta), epsilon)


def error_bound(
    n_examples: int,
    n_hypotheses: float | None = None,
    *,
    bits: float | None = None,
    delta: float,
    mistakes: int = 0,
) -> float:
    """With probability 1 - `delta`, no hypothesis that makes at most `mistakes` on `n_examples`
    has a larger true error than this.

    It is the error at which the exact binomial tail equals delta / N. The class is given as in
    `sample_size`.

    >>> round(ox.pac.error_bound(27, 3141, delta=0.2), 4)
    0.3008
    """
    n_examples = check_int(n_examples, "n_examples")
    mistakes = check_int(mistakes, "mistakes", maximum=n_examples)
    log_level = math.log(check_probability(delta, "delta", strict=True))
    log_level -= _log_class_size(n_hypotheses, bits)
    if mistakes == n_examples:
        return 1.0
    if mistakes == 0:
        return -math.expm1(log_level / n_examples)

    from scipy.optimize import brentq

    def excess(error: float) -> float:
        return _log_binomial_tail(mistakes, n_examples, error) - log_level

    almost_one = math.nextafter(1.0, 0.0)
    if excess(almost_one) >= 0:
        return 1.0
    return float(brentq(excess, 0.0, almost_one, xtol=1e-300, rtol=1e-15, maxiter=500))


def max_bits(n_examples: int, *, epsilon: float, delta: float) -> int:
    """The largest size, in bits, that `SequentialOccam` accepts after `n_examples`; 0 if none.

    >>> ox.pac.max_bits(1000, epsilon=0.1, delta=0.1)
    125
    """
    n_examples = check_int(n_examples, "n_examples")
    rule = SequentialOccam(epsilon, delta)
    accepted, refused = 0, 2 * n_examples + 1
    while refused - accepted > 1:
        size = (accepted + refused) // 2
        accepted, refused = (size, refused) if rule.accepts(size, n_examples) else (accepted, size)
    return accepted


@dataclass(frozen=True)
class SequentialOccam:
    """A stopping rule: keep drawing examples until a small enough hypothesis fits them all.

    Size s gets delta / (2 s^2) of the risk, so however often it is asked, the chance that it ever
    accepts a hypothesis with an error above `epsilon` is below `delta`. A size is
    max(1, ceil(bits)), under a code fixed before seeing the data.

    >>> rule = ox.pac.SequentialOccam(epsilon=0.1, delta=0.1)
    >>> rule.examples_needed(100), rule.accepts(100, 815), rule.accepts(100, 816)
    (816, False, True)
    """

    epsilon: float
    delta: float

    def __post_init__(self) -> None:
        epsilon, delta = _check_goal(self.epsilon, self.delta)
        vars(self).update(epsilon=epsilon, delta=delta)

    def examples_needed(self, bits: float) -> int:
        """The fewest examples at which a hypothesis of this size is accepted."""
        size = max(1, math.ceil(check_number(bits, "bits", minimum=0)))
        log_risk = math.log(self.delta) - math.log(2 * size**2)
        return _examples(size * _LN2 - log_risk, self.epsilon)

    def accepts(self, bits: float, n_examples: int) -> bool:
        """Whether to trust a hypothesis of `bits` that fits all of the `n_examples` so far."""
        return self.examples_needed(bits) <= check_int(n_examples, "n_examples")


def log_count(n_hypotheses: float) -> float:
    """ln N, for an integer too large for a float as well."""
    if isinstance(n_hypotheses, int | Integral):
        return math.log(check_int(n_hypotheses, "n_hypotheses", minimum=1, maximum=None))
    return math.log(check_number(n_hypotheses, "n_hypotheses", minimum=1))


def _examples(nats: float, epsilon: float) -> int:
    if math.isinf(examples := nats / epsilon):
        raise ValueError(f"at epsilon={epsilon:g}, so many bits would need over 1e308 examples")
    return math.ceil(examples)


def _log_class_size(n_hypotheses: float | None, bits: float | None) -> float:
    if (n_hypotheses is None) == (bits is None):
        raise ValueError("give the size of the class as exactly one of n_hypotheses and bits")
    if n_hypotheses is None:
        return check_number(bits, "bits", minimum=0) * _LN2
    return log_count(n_hypotheses)


def _check_goal(epsilon: float, delta: float) -> tuple[float, float]:
    return (
        check_probability(epsilon, "epsilon", strict=True),
        check_probability(delta, "delta", strict=True),
    )


def _log_binomial_tail(k: int, n: int, p: float) -> float:
    """ln P(at most k of n), also where the probability underflows, as it does for large classes."""
    from scipy.special import betaincc, betaln

    if (tail := betaincc(k + 1, n - k, p)) > 1e-200:
        return math.log(tail)
    # So far out, the terms below k fall at least geometrically; that bounds the ones left out.
    counts = k - np.arange(min(k, 1000) + 1, dtype=np.float64)
    ratios = counts * (1 - p) / ((n - counts + 1) * p)
    terms = np.cumprod(ratios)
    series = 1 + terms[:-1].sum() + terms[-1] / (1 - ratios[-1])
    log_choose = -math.log(n + 1) - betaln(k + 1, n - k + 1)
    return float(log_choose + k * math.log(p) + (n - k) * math.log1p(-p) + math.log(series))
