"""Is the coin fair, two-headed or merely bent? The boldest hypothesis gains most, until a tail."""

import matplotlib.pyplot as plt

import occamx as ox

CHANCE_OF_HEADS = {"fair": 0.5, "two-headed": 1.0, "any bias": None}

figure, axes = plt.subplots(1, 2, figsize=(10, 3), layout="constrained")
for ax, (title, tosses) in zip(axes, [("Five heads", 5), ("Then one tail", 6)], strict=True):
    coins = {name: ox.evidence.bernoulli(5, tosses, p=p) for name, p in CHANCE_OF_HEADS.items()}
    comparison = ox.compare(coins)
    print(f"{title}:\n{comparison}\n")
    comparison.plot(ax).set_title(title)
figure.savefig("two_headed_coin.png")
