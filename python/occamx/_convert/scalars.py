"""Checks on single arguments. Each returns the value as a plain Python type."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

_Choice = TypeVar("_Choice")


def check_int(
    value: Any, name: str, *, minimum: int | None = 0, maximum: int | None = 2**63 - 1
) -> int:
    """A whole number within the bounds. `1e6` counts as one; `True` does not."""
    if type(value) is not int:
        if isinstance(value, bool) or not isinstance(value, Real):
            raise TypeError(f"{name} must be a whole number, got {value!r}")
        if not isinstance(value, Integral) and not float(value).is_integer():
            raise ValueError(f"{name} must be a whole number, got {value}")
    number = int(value)
    if minimum is not None and number < minimum:
        raise ValueError(f"{name} must be at least {minimum}, got {value}")
    if maximum is not None and number > maximum:
        raise ValueError(f"{name} must be at most {maximum:,}, got {value}")
    return number


def check_number(value: Any, name: str, *, minimum: float = -math.inf) -> float:
    """A finite real number, at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, float | int | Real):
        raise TypeError(f"{name} must be a number, got {value!r}")
    number = float(value)
    if not math.isfinite(number):
        raise ValueError(f"{name} must be finite, got {number}")
    if number < minimum:
        raise ValueError(f"{name} must be at least {minimum:g}, got {value}")
    return number


def check_positive(value: Any, name: str) -> float:
    """A finite number above zero."""
    number = check_number(value, name)
    if number <= 0:
        raise ValueError(f"{name} must be positive, got {value}")
    return number


def check_probability(value: Any, name: str, *, strict: bool = False) -> float:
    """A number in [0, 1], or in (0, 1) if `strict`."""
    number = check_number(value, name)
    if not (0 < number < 1 if strict else 0 <= number <= 1):
        raise ValueError(f"{name} must be {'strictly ' * strict}between 0 and 1, got {value}")
    return number


def check_bool(value: Any, name: str) -> bool:
    """True or False, and nothing that merely converts to one."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def check_choice(value: Any, name: str, choices: Collection[_Choice]) -> _Choice:
    """One of a few named options."""
    for choice in choices:
        if isinstance(value, type(choice)) and value == choice:
            return choice
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")
