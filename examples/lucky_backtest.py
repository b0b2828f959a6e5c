"""The best of 3,000 trading rules looks brilliant, though every one of them tosses a coin."""

import matplotlib.pyplot as plt
import numpy as np

import occamx as ox

DAYS, RULES = 1000, 3000
rng = np.random.default_rng(0)
market = rng.normal(0, 0.01, size=(2 * DAYS, 1))
returns = market * rng.choice([-1, 1], size=(2 * DAYS, RULES))
backtest, live = returns[:DAYS], returns[DAYS:]

# A loss is minus a return, and the baseline stays in cash.
result = ox.luck(-backtest, baseline=0)
alone = ox.luck(-backtest[:, result.best], baseline=0)
print(f"{result}\n")
print(f"Reported as if it were the only rule tried, the winner would get p = {alone.p_value:.3f}.")
print(f"Traded for {DAYS:,} more days, it gains {live[:, result.best].mean():.3g} a day.\n")

skilled = backtest.copy()
skilled[:, 7] += 0.002
with_skill = ox.luck(-skilled, baseline=0)
print(
    f"If rule 7 truly gains 0.002 a day, rule {with_skill.best} wins with "
    f"p = {with_skill.p_value:.3f} and a corrected gain of {with_skill.corrected_gain:.4f}."
)

_, (left, right) = plt.subplots(1, 2, figsize=(11, 4.4), layout="constrained")
left.plot(returns[:, :40].cumsum(axis=0), color="lightgrey", linewidth=0.6)
left.plot(returns[:, result.best].cumsum(), color="#D55E00", label="the best backtest")
left.axvline(DAYS, color="black", linestyle=":", label="going live")
left.set(xlabel="day", ylabel="cumulative return")
left.legend(frameon=False)
result.plot(right).figure.savefig("lucky_backtest.png", dpi=150)
