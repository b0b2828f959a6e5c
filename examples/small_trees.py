"""Among the decision trees that fit a sample perfectly, only the large ones can be badly wrong.

Six Boolean features have 64 combinations, so a tree is a 64-bit truth table and its true error is
a count of bits.
"""

import matplotlib.pyplot as plt
import numpy as np

import occamx as ox

FEATURES, MAX_SPLITS, EXAMPLES, DELTA = 6, 5, 30, 0.05
bits = np.uint64(1) << np.arange(2**FEATURES, dtype=np.uint64)
features = [bits[np.arange(len(bits)) >> j & 1 == 1].sum() for j in range(FEATURES)]

# trees[s] holds every function whose smallest tree has s splits.
trees = [np.array([0, bits.sum()], dtype=np.uint64)]
for splits in range(1, MAX_SPLITS + 1):
    grown = [
        (feature & trees[left][:, None] | ~feature & trees[splits - 1 - left]).ravel()
        for feature in features
        for left in range(splits)
    ]
    trees.append(np.setdiff1d(np.concatenate(grown), np.concatenate(trees)))

truth = features[0] & features[1] | ~features[0] & features[2]
sample = np.bitwise_or.reduce(np.random.default_rng(0).choice(bits, EXAMPLES))

sizes = range(MAX_SPLITS + 1)
# The six sizes share DELTA, so that their bounds hold together.
bounds = [ox.pac.error_bound(EXAMPLES, len(trees[s]), delta=DELTA / len(sizes)) for s in sizes]
mistakes = [trees[s] ^ truth for s in sizes]
errors = [np.bitwise_count(wrong[wrong & sample == 0]) / len(bits) for wrong in mistakes]

print("splits    trees  consistent  mean error  worst error  bound")
_, ax = plt.subplots(figsize=(7, 4.4), layout="constrained")
for s in sizes:
    found = f"{errors[s].mean():10.3f}  {errors[s].max():11.3f}" if len(errors[s]) else " " * 23
    print(f"{s:6}  {len(trees[s]):7,}  {len(errors[s]):10}  {found}  {bounds[s]:5.3f}")
    levels, counts = np.unique(errors[s], return_counts=True)
    dots = ax.scatter(np.full(len(levels), s), levels, s=20 * counts, color="#0072B2", alpha=0.5)
(line,) = ax.plot(sizes, bounds, color="#D55E00")
labels = [
    f"PAC bound at {1 - DELTA:.0%}",
    f"trees that fit all {EXAMPLES} examples (area: how many)",
]
ax.legend([line, dots], labels, frameon=False)
ax.set(xlabel="splits", ylabel="true error")
ax.figure.savefig("small_trees.png", dpi=150)
