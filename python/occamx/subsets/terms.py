"""Turns `keep`, `groups`, `heredity`, `model_prior` and `max_size` into a space of models."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate, chain, compress
from numbers import Integral, Real
from typing import Any

import numpy as np

from occamx._convert import check_choice, check_int, check_probability
from occamx._convert.design import Encoder
from occamx._native import core
from occamx._types import BoolArray, FloatArray, IntArray

MODEL_PRIORS = ("beta-binomial", "uniform")
_BOOLS = (bool, np.bool_)


@dataclass(frozen=True)
class Terms:
    """A feature is a column of the user's table; a term is features that enter together.

    Kernels see the design's columns in `order`: the kept ones, then those of each free term.
    """

    features: tuple[str, ...]
    kept: tuple[int, ...]
    free: tuple[tuple[int, ...], ...]
    columns: tuple[tuple[int, ...], ...]
    """For each feature, its columns in the design, constant and redundant ones left out."""
    links: tuple[tuple[int, int], ...]
    """(child, parent), as positions in `free`."""
    model_prior: str | tuple[float, ...]
    kept_count: int
    max_size: int | None

    @cached_property
    def order(self) -> IntArray:
        return np.array(self.columns_of(self.kept, *self.free), dtype=np.int64)

    @cached_property
    def starts(self) -> IntArray:
        """Where each free term begins in `order`, and where the last one ends."""
        widths = (len(self.columns_of(term)) for term in (self.kept, *self.free))
        return np.fromiter(accumulate(widths), np.int64)

    @cached_property
    def _companions(self) -> list[tuple[int, ...]]:
        """For each of the kernels' columns, the features that are in whenever it is."""
        return [term for term in (self.kept, *self.free) for _ in self.columns_of(term)]

    def columns_of(self, *terms: tuple[int, ...]) -> list[int]:
        return [j for term in terms for feature in term for j in self.columns[feature]]

    def names(self, columns: Iterable[int]) -> tuple[str, ...]:
        """The features of the model with these of the kernels' columns, in the table's order."""
        chosen = {feature for j in columns for feature in self._companions[j]}
        return tuple(self.features[f] for f in sorted(chosen))

    def label(self, term: int) -> str:
        return " + ".join(self.features[f] for f in self.free[term])

    def by_feature(self, values: FloatArray, *, kept: float) -> FloatArray:
        """Spreads one value a free term over the features; those that are never in get 0."""
        out = np.zeros(len(self.features))
        out[list(self.kept)] = kept
        out[list(chain(*self.free))] = np.repeat(values, list(map(len, self.free)))
        return out

    def space(self, max_columns: int) -> core.subsets.Space:
        """`max_columns` is the most slopes that the rows can support."""
        count, kept_columns = len(self.free), int(self.starts[0])
        if kept_columns > max_columns:
            raise ValueError(
                f"keep has {kept_columns} columns, but the rows allow at most {max_columns}"
            )
        most = min(count, max_columns - kept_columns)
        if self.max_size is not None:
            most = min(most, self.max_size - self.kept_count)
        log_odds, by_count = np.zeros(count), np.zeros(most + 1)
        if self.model_prior == "beta-binomial":
            sizes = np.arange(1, most + 1)
            by_count[1:] = np.cumsum(np.log(sizes / (count + 1 - sizes)))
        elif self.model_prior != "uniform":
            chances = np.array(self.model_prior, dtype=np.float64)
            log_odds = np.log(chances) - np.log1p(-chances)
        links = np.array(self.links, dtype=np.int64)
        largest = min(max_columns, len(self.order))
        return core.subsets.Space(self.starts, log_odds, by_count, largest, links)


def resolve_terms(
    encoder: Encoder,
    constant: BoolArray,
    *,
    keep: Any = (),
    groups: Any = None,
    heredity: Any = None,
    model_prior: Any = "uniform",
    max_size: int | None = None,
) -> Terms:
    """`constant` marks the design's columns that no model may hold."""
    index = _Index(encoder, groups)
    columns = tuple(tuple(j for j in group if not constant[j]) for group in encoder.groups)
    members = {
        term: varying
        for term, features in index.members.items()
        if (varying := tuple(f for f in features if columns[f]))
    }
    parents = _parents(heredity, index)
    chances = _chances(model_prior, index)
    kept = set(index.terms(keep, "keep")) | {t for t, chance in chances.items() if chance == 1}
    barred = {term for term, chance in chances.items() if chance == 0}
    ancestors_first = _ancestors_first(parents, index)
    for term in reversed(ancestors_first):
        if term in kept:
            kept |= parents.get(term, set())
    for term in ancestors_first:
        if barred & parents.get(term, set()):
            barred.add(term)
    if clash := kept & barred:
        name = encoder.sources[min(clash)]
        raise ValueError(f"{name!r} must be in every model, but model_prior rules it out")

    free = {t: i for i, t in enumerate(t for t in members if t not in kept and t not in barred)}
    always = [members[term] for term in members if term in kept]
    if max_size is not None and (max_size := check_int(max_size, "max_size")) < len(always):
        raise ValueError(f"max_size is {max_size}, but it counts the {len(always)} kept terms too")
    links = [(child, parent) for child in parents for parent in sorted(parents[child])]
    return Terms(
        features=encoder.sources,
        kept=tuple(feature for term in always for feature in term),
        free=tuple(members[term] for term in free),
        columns=columns,
        links=tuple((free[c], free[p]) for c, p in links if c in free and p in free),
        model_prior=(
            model_prior
            if isinstance(model_prior, str)
            else tuple(chances.get(term, 0.5) for term in free)
        ),
        kept_count=len(always),
        max_size=max_size,
    )


class _Index:
    """Finds features by name or position. A term goes by the position of its first feature.

    As in pandas, an integer is a label where the columns have integer labels of their own.
    """

    def __init__(self, encoder: Encoder, groups: Any) -> None:
        self.features = features = encoder.sources
        self._has_integer_labels = (
            not encoder.named
            and all(name.lstrip("-").isdigit() for name in features)
            and features != tuple(map(str, range(len(features))))
        )
        self._positions = {name: position for position, name in enumerate(features)}
        self._term_of = list(range(len(features)))
        self._named_groups: dict[str, int] = {}
        grouped: set[int] = set()
        for name, listed in self._list_groups(groups):
            group = sorted({self._feature(item, "groups") for item in listed})
            if twice := grouped.intersection(group):
                raise ValueError(f"groups has {features[min(twice)]!r} in more than one group")
            grouped.update(group)
            for feature in group:
                self._term_of[feature] = group[0]
            if group and isinstance(name, str):
                self._named_groups[name] = group[0]
        self.members: dict[int, list[int]] = {}
        for feature, term in enumerate(self._term_of):
            self.members.setdefault(term, []).append(feature)

    def term(self, item: Any, argument: str) -> int:
        if isinstance(item, str) and item not in self._positions and item in self._named_groups:
            return self._named_groups[item]
        return self._term_of[self._feature(item, argument)]

    def terms(self, items: Any, argument: str) -> list[int]:
        listed = as_list(items)
        if len(listed) == len(self.features) and all(isinstance(x, _BOOLS) for x in listed):
            listed = list(compress(self.features, listed))
        return [self.term(item, argument) for item in listed]

    def _feature(self, item: Any, argument: str) -> int:
        if isinstance(item, str) or self._has_integer_labels:
            if str(item) not in self._positions:
                raise ValueError(f"{argument} names {item!r}, which is not a column of X")
            return self._positions[str(item)]
        if isinstance(item, bool) or not isinstance(item, Integral):
            raise TypeError(f"{argument} must hold column names or positions, but holds {item!r}")
        if not -len(self.features) <= int(item) < len(self.features):
            raise ValueError(
                f"{argument} has position {item}, but X has {len(self.features)} columns"
            )
        return int(item) % len(self.features)

    def _list_groups(self, groups: Any) -> list[tuple[Any, list[Any]]]:
        if isinstance(groups, Mapping):
            return [(name, as_list(group)) for name, group in groups.items()]
        items = as_list(groups)
        if all(map(_is_collection, items)):
            return [(None, list(group)) for group in items]
        if len(items) != len(self.features) or any(map(_is_collection, items)):
            raise ValueError(
                "groups must be lists of columns, a mapping from names to such lists, "
                f"or a label for each of the {len(self.features)} columns of X"
            )
        by_label: dict[Any, list[Any]] = {}
        for feature, label in zip(self.features, items, strict=True):
            if label is not None and label == label:
                by_label.setdefault(label, []).append(feature)
        return list(by_label.items())


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if _is_collection(value) else [value]


def _parents(heredity: Any, index: _Index) -> dict[int, set[int]]:
    if heredity is None or heredity is False:
        return {}
    if heredity is True or (isinstance(heredity, str) and heredity == "strong"):
        heredity = _parents_by_name(index.features)
    if not isinstance(heredity, Mapping):
        raise TypeError(
            f"heredity must map columns to the columns they need, or be 'strong'; got {heredity!r}"
        )
    parents: dict[int, set[int]] = {}
    for child, needed in heredity.items():
        term = index.term(child, "heredity")
        parents.setdefault(term, set()).update(set(index.terms(needed, "heredity")) - {term})
    return parents


def _parents_by_name(features: Sequence[str]) -> dict[str, list[str]]:
    """The column a:b:c needs a, b and c, and whichever of a:b, a:c and b:c there are."""
    products = {name: frozenset(name.split(":")) for name in features if ":" in name}
    if not products:
        raise ValueError("heredity='strong' found no column named like 'a:b'; give a mapping")
    return {
        name: [*sorted(parts), *(other for other in products if products[other] < parts)]
        for name, parts in products.items()
    }


def _ancestors_first(parents: dict[int, set[int]], index: _Index) -> list[int]:
    try:
        return list(TopologicalSorter(parents).static_order())
    except CycleError as error:
        names = ", ".join(repr(index.features[term]) for term in error.args[1][1:])
        raise ValueError(f"heredity is circular among {names}; make them a group") from None


def _chances(model_prior: Any, index: _Index) -> dict[int, float]:
    """The prior inclusion probability of each term for which one is given."""
    if isinstance(model_prior, str):
        check_choice(model_prior, "model_prior", MODEL_PRIORS)
        return {}
    if isinstance(model_prior, Real) or not _is_collection(model_prior):
        return dict.fromkeys(index.members, check_probability(model_prior, "model_prior"))
    if hasattr(model_prior, "items"):
        given = list(model_prior.items())
    elif len(values := list(model_prior)) == len(index.features):
        given = list(zip(index.features, values, strict=True))
    else:
        raise ValueError(
            f"model_prior has {len(values)} probabilities, but X has {len(index.features)} columns"
        )
    chances: dict[int, float] = {}
    for item, value in given:
        term = index.term(item, "model_prior")
        name = index.features[term]
        chance = check_probability(value, f"model_prior for {name!r}")
        if not math.isclose(chances.setdefault(term, chance), chance):
            raise ValueError(f"model_prior differs within the group of {name!r}")
    return chances
