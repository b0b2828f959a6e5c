"""The size of a model's parts: how many learned numbers, and how many bits to write them down.

Every length is written too, so the bits are those of a prefix code, as Occam bounds require.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

_REAL_BITS = 64
_THRESHOLD_BITS = 32  # scikit-learn's trees compare features in single precision


@dataclass(frozen=True)
class Size:
    numbers: int = 0
    bits: int = 0

    def __add__(self, other: "Size") -> "Size":
        return Size(self.numbers + other.numbers, self.bits + other.bits)


def length(count: int) -> Size:
    """A count of what follows, in Elias's gamma code."""
    return Size(0, 2 * (int(count) + 1).bit_length() - 1)


def reals(count: int) -> Size:
    return length(count) + Size(int(count), _REAL_BITS * int(count))


def choices(count: int, options: int) -> Size:
    return Size(int(count), int(count) * (int(options) - 1).bit_length())


def nonzero_reals(values: Any) -> Size:
    """Zeros are not learned numbers; a mask of a bit each says where they are."""
    dense = values.toarray() if hasattr(values, "toarray") else np.asarray(values)
    return Size(0, dense.size) + reals(int(np.count_nonzero(dense)))


def branches(splits: int, leaves: int, features: int) -> Size:
    """A bit a node for the shape; for a split, its feature and the side for missing values."""
    return Size(0, int(2 * splits + leaves)) + choices(splits, features)


def boosted_trees(splits: int, leaves: int, features: int) -> Size:
    """Trees with a real threshold in each split and a real value in each leaf."""
    return branches(splits, leaves, features) + reals(splits + leaves)


def decision_tree(model: Any, *, votes: bool = False) -> Size:
    """A tree that `votes` in an ensemble needs its class shares; one alone, only its labels."""
    tree = model.tree_
    leaves = int(tree.n_leaves)
    splits = int(tree.node_count) - leaves
    # One bit marks the threshold 0.5, so that trees on Boolean features are short.
    general = splits - int(np.count_nonzero(tree.threshold == 0.5))
    size = branches(splits, leaves, tree.n_features)
    size += Size(splits, splits + _THRESHOLD_BITS * general)
    for classes in tree.n_classes.tolist():
        values = leaves * max(classes - 1, 1)
        labels_only = classes > 1 and not votes
        size += Size(values, choices(leaves, classes).bits if labels_only else _REAL_BITS * values)
    return size
