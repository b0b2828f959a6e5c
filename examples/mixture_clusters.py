"""How many clusters are there, and of what shape? Here, three parallel streaks."""

import matplotlib.pyplot as plt
import numpy as np

import occamx as ox

rng = np.random.default_rng(0)
centres = np.repeat([[0.0, 0.0], [0.0, 3.0], [3.0, 0.0]], [200, 120, 80], axis=0)
X = centres + rng.multivariate_normal([0, 0], [[2.0, 1.8], [1.8, 2.0]], len(centres))

mixtures = ox.select_mixture(X)
print(mixtures)
print("Means:", mixtures.model.means_.round(2).tolist())

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.4), layout="constrained")
mixtures.plot(left)
mixtures.model.plot(X, right)
figure.savefig("mixture_clusters.png", dpi=110)
