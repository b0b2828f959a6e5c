"""Of 3,141 US counties, one voted for the winner of 27 presidential elections in a row.

Is it an oracle? With that many candidates, ordinary accuracy and luck leave about one.
"""

import matplotlib.pyplot as plt
import numpy as np

import occamx as ox

COUNTIES, ELECTIONS, ERROR = 3141, 27, 0.25
SEEN = {23: 4, 25: 2, 27: 1}  # counties never wrong, by the number of elections

for elections, seen in SEEN.items():
    expected = ox.pac.expected_survivors(COUNTIES, elections, ERROR)
    print(f"After {elections} elections chance leaves {expected:.2f}; seen: {seen}.")

# Two readings of the record. Neither is a confidence interval for this county.
low = 1 - ox.pac.error_bound(
    ELECTIONS, COUNTIES, delta=0.2
)  # any lower leaves a survivor under 20%
high = COUNTIES ** (-1 / ELECTIONS)  # the accuracy at which exactly one survivor is expected
print(f"Its likely accuracy next time, as a heuristic: {low:.2f} to {high:.2f}.")

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
ox.pac.simulate_survival(COUNTIES, ELECTIONS, ERROR, random_state=0).plot(left)
left.plot(list(SEEN), list(SEEN.values()), "ko", label="seen")
left.set(title="Luck alone explains the record", xlabel="elections", ylabel="counties never wrong")
left.legend(frameon=False)

correlations = np.linspace(0, 0.9, 10)
chances = [
    ox.pac.simulate_survival(COUNTIES, ELECTIONS, ERROR, correlation=c, random_state=0).p_any[-1]
    for c in correlations
]
right.plot(correlations, chances, "o-")
right.set(
    title="Counties that vote alike have fewer lucky survivors",
    xlabel="correlation within an election",
    ylabel=f"chance that any county calls all {ELECTIONS}",
    ylim=(0, 1),
)
figure.savefig("bellwether_county.png", dpi=150)
