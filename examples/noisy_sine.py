"""Thirty noisy points of a sine: degree 1 underfits, 4 is about right and 14 chases the noise."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import train_test_split

import occamx as ox

random = np.random.RandomState(0)
x = np.sort(random.rand(30))
y = np.sin(2 * np.pi * x) + 0.1 * random.randn(30)
x_train, x_test, y_train, y_test = train_test_split(x, y, test_size=12, random_state=0)

comparison = ox.select_polynomial(x_train, y_train, degrees=[1, 4, 14])
print(comparison, end="\n\n")

grid = np.linspace(0, 1, 400)
figure, axes = plt.subplots(1, 3, figsize=(12, 4), sharey=True, layout="constrained")
for ax, degree in zip(axes, comparison, strict=True):
    model = comparison[degree].model
    title = f"degree {degree}: test error {np.mean((model.predict(x_test) - y_test) ** 2):.6g}"
    print(title)
    ax.plot(grid, np.sin(2 * np.pi * grid), ":", color="grey", label="truth")
    ax.plot(grid, model.predict(grid), label="fit")
    ax.plot(x_train, y_train, "o", color="black", markersize=4, label="training points")
    ax.plot(x_test, y_test, "x", label="test points")
    ax.set(title=title, xlabel="x", ylim=(-2, 2))
axes[0].legend(frameon=False)
figure.savefig("noisy_sine.png")
