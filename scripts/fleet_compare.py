"""Compare the three fleets, then rerun the swarm paper's grid of inertia against the size of the swarm.

python scripts/fleet_compare.py [--games N] [--grid-games N] [--plot FILE] [--workers N]
"""

import argparse

import gymnasium as gym
import numpy as np

import baselines
import pursuit_env
from baselines import fleet
from baselines.evaluation.playing.workers import open_workers
from baselines.evaluation.reports.plots import figure
from baselines.evaluation.statistics.intervals import mean_interval

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--games", type=int, default=500, help="for each fleet in each setting")
parser.add_argument("--grid-games", type=int, default=60, help="at each point of the grid")
parser.add_argument("--plot", default="fleet-grid.png")
parser.add_argument("--workers", type=int, default=1, help="for the grid")
arguments = parser.parse_args()

# Like the paper, use one large map. This is the first of the generated ones, as text.
land = pursuit_env.Model(gym.make("PursuitIslands-v0", size=64, map_seeds=(0, 1))).land
murky = {"sonar_range": 3, "detection_decay": 0.1}
wide = {"layout": "\n".join(map("".join, np.where(land, "#", "."))), **murky}
alone = baselines.evaluate("cpfams", games=arguments.games, env_options=wide)
print(f"One CPFAMS attacker on 64×64 wins {100 * alone.win_rate.mean:.0f}% and scores {alone.score:.0f}\n")

print("| setting | fleet | wins, % | score | paired, minus random |\n| --- | --- | --- | --- | --- |")
for setting, size, options in [
    ("classic, 4 from the corner", 4, {}),
    ("classic, 8 from the corner", 8, {}),
    ("64×64, 12 from the corner", 12, wide),
    ("64×64, 48 spread", 48, wide | {"start": "random"}),
]:
    results = {
        name: fleet.evaluate(name, size, games=arguments.games, env_options=options)
        for name in ("random", "swarm", "shared-filter")
    }
    for name, result in results.items():
        gain = "" if name == "random" else f"{result.minus(results['random']):+.0f}"
        print(f"| {setting} | `{name}` | {100 * result.win_rate.mean:.1f} | {result.score:.0f} | {gain} |", flush=True)

STARTS, INERTIAS, SIZES = ("corner", "random"), (0.2, 0.4, 0.6, 0.8, 1.0, 1.2), range(12, 97, 12)


def swarm_scores(start, inertia, size):
    """Each size has its own hunts, which every inertia and both starts share."""
    options = {"env_options": wide | {"start": start}, "fleet_options": {"inertia": inertia}}
    return fleet.evaluate("swarm", size, games=arguments.grid_games, seed=size, **options).scores


points = [(start, inertia, size) for start in STARTS for inertia in INERTIAS for size in SIZES]
with open_workers(arguments.workers) as workers:
    played = dict(workers.run(swarm_scores, points))
scores = np.reshape([played[number] for number in range(len(points))], (len(STARTS), len(INERTIAS), len(SIZES), -1))

print("\n| inertia | corner | minus inertia 1.0 | spread | minus inertia 1.0 | spread minus corner |")
print("| --- " * 6 + "|")
corner, spread = scores.reshape(len(STARTS), len(INERTIAS), -1)
reference = INERTIAS.index(1.0)
for row, inertia in enumerate(INERTIAS):
    cells = [
        f"{side[row].mean():.0f} | " + f"{mean_interval(side[row], side[reference]):+.0f}" * (row != reference)
        for side in (corner, spread)
    ]
    print(f"| {inertia} | {' | '.join(cells)} | {mean_interval(spread[row], corner[row]):+.0f} |")

with figure(arguments.plot, 1, 2, sharey=True) as axes:
    for plot, title, grid in zip(axes, ("All from one corner", "Spread at random"), scores, strict=True):
        for inertia, by_size, marker in zip(INERTIAS, grid, "ov^sDP", strict=True):
            plot.plot(SIZES, by_size.mean(1), marker=marker, label=f"{inertia}")
        plot.set(title=title, xlabel="attackers", xticks=SIZES)
    axes[0].set_ylabel("mean score")
    axes[1].legend(title="inertia", ncols=2, loc="lower right")
