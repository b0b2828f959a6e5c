"""Finds the pipelines that start with the same steps, so that a fold fits those steps once."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from joblib import hash as content_hash
from sklearn.pipeline import Pipeline


@dataclass(frozen=True)
class Entry:
    """A candidate. `prefix` numbers those of its leading steps that another candidate has too."""

    name: Hashable
    estimator: Any
    prefix: tuple[int, ...] = ()


def group_by_prefix(
    estimators: Mapping[Hashable, Any], fit_params: Mapping[Hashable, Mapping[str, Any]]
) -> list[list[Entry]]:
    """Candidates with the same first step, in an order that keeps equal prefixes together."""
    numbers: dict[Hashable, int] = {}
    paths = {
        name: tuple(
            numbers.setdefault(fingerprint(step), len(numbers))
            for step in _shareable_steps(estimator, fit_params.get(name, {}))
        )
        for name, estimator in estimators.items()
    }
    users = Counter(path[: end + 1] for path in paths.values() for end in range(len(path)))
    groups = defaultdict(list)
    for index, (name, path) in enumerate(paths.items()):
        prefix = path[: sum(users[path[: end + 1]] > 1 for end in range(len(path)))]
        groups[prefix[:1] or index].append(Entry(name, estimators[name], prefix))
    return [sorted(group, key=lambda entry: entry.prefix) for group in groups.values()]


def _shareable_steps(estimator: Any, fit_params: Mapping[str, Any]) -> list[Any]:
    # A subclass may resample rows, and a fit parameter may be meant for a leading step.
    if type(estimator) is not Pipeline or not estimator.steps:
        return []
    if not all(key.startswith(f"{estimator.steps[-1][0]}__") for key in fit_params):
        return []
    return [step for _, step in estimator.steps[:-1]]


def fingerprint(value: Any) -> Any:
    """Equal only for settings that are sure to fit alike."""
    if isinstance(value, type | FunctionType):
        return value
    if value is None or isinstance(value, str | int | float):
        return type(value), value
    if isinstance(value, list | tuple):
        return type(value), *map(fingerprint, value)
    if isinstance(value, dict):
        return dict, *map(fingerprint, value.items())
    if hasattr(value, "get_params"):
        return type(value), fingerprint(vars(value))
    try:
        return str(content_hash(value))
    except Exception:  # whatever cannot be pickled is only equal to itself
        return id(value)
