"""How a doubtful answer is announced."""

import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_LIBRARIES = ("occamx.", "sklearn.")  # scikit-learn wraps and calls our estimators
_FILTERS = threading.RLock()


class OccamWarning(UserWarning):
    """The answer is doubtful. A result object carries the same message in its `flags`."""

    __module__ = "occamx"


def warn(*messages: str) -> None:
    """Raise an OccamWarning for each message, pointing at the user's own line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_LIBRARIES):
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(message, OccamWarning, stacklevel=level)


@contextmanager
def quietly() -> Iterator[None]:
    """Ignore warnings. Threads take turns, or one could restore another's filters for good."""
    with _FILTERS, warnings.catch_warnings(action="ignore"):
        yield
