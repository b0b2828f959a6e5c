"""Evidence penalises spread, not the number of parameters.

Each model has one unit of probability to spread over all possible data sets, here the number of
heads in 100 tosses. The two flexible models have one parameter each, and fare very differently.
"""

from math import comb, exp

import matplotlib.pyplot as plt

import occamx as ox

TOSSES, OBSERVED = 100, 63
MODELS = {
    "too simple: a fair coin (no parameter)": {"p": 0.5},
    "just right: nearly fair (one parameter)": {"prior": (12, 12)},
    "too flexible: any bias (one parameter)": {"prior": (1, 1)},
}

print(
    ox.compare({name: ox.evidence.bernoulli(OBSERVED, TOSSES, **m) for name, m in MODELS.items()})
)

figure, ax = plt.subplots(figsize=(9, 4.5), layout="constrained")
for name, model in MODELS.items():
    # The evidence is of one sequence, and many sequences have the same number of heads.
    chances = [
        comb(TOSSES, heads) * exp(ox.evidence.bernoulli(heads, TOSSES, **model).log_z)
        for heads in range(TOSSES + 1)
    ]
    ax.plot(chances, marker="o", markevery=[OBSERVED], label=name)
ax.axvline(OBSERVED, color="grey", linestyle=":", label="the data observed")
ax.set(xlabel=f"possible data sets: heads in {TOSSES} tosses", ylabel="p(data | model)")
ax.legend(frameon=False, loc="upper left")
figure.savefig("evidence_across_data_sets.png")
