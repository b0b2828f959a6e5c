"""Does an enzyme's rate saturate as Michaelis and Menten say, or exponentially?

The data are the treated cells of Treloar (1974), as in R's `Puromycin`.
"""

import numpy as np
from matplotlib import pyplot as plt
from scipy import stats

import occamx as ox

concentration = np.repeat([0.02, 0.06, 0.11, 0.22, 0.56, 1.10], 2)
rate = [76, 47, 97, 107, 123, 139, 159, 152, 191, 201, 207, 200]


def michaelis_menten(x, top, k):
    return top * x / (k + x)


def exponential_rise(x, top, k):
    return top * (1 - np.exp(-x / k))


prior = {"top": stats.uniform(100, 200), "k": stats.uniform(0.001, 0.499)}  # start and width
comparison = ox.compare_curves(
    {"Michaelis-Menten": (michaelis_menten, prior), "exponential": (exponential_rise, prior)},
    concentration,
    rate,
    sigma=stats.uniform(1, 49),
)
print(comparison, comparison.model, sep="\n\n")

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
comparison.plot(left).set(xlabel="substrate (ppm)", ylabel="rate (counts/min²)")
comparison.plot(right, kind="occam")
figure.savefig("puromycin.png", dpi=150)
