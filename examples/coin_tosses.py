"""There is no law of averages: heads and tails even out in ratio while their gap keeps growing."""

import occamx as ox

runs = ox.streams.simulate(trials=50_000, repeats=50, random_state=0)
print(runs)
runs.plot().figure.savefig("coin_tosses.png", dpi=150)
