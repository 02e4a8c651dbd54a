"""What each part of the evasive target contributes, and what its thinking costs on maps of each size.

python scripts/evasive_ablation.py
"""

import argparse
import dataclasses
import time

import numpy as np

from baselines.agents.player import Player
from baselines.agents.registry import build
from baselines.evaluation.playing.jobs import Evaluation, game_seeds
from baselines.evaluation.protocol import results_of
from baselines.evaluation.reports.text import aligned, percent
from baselines.evaluation.statistics.results import estimate
from pursuit_env.game.batch import Batch
from pursuit_env.game.evasive.character import GOALS, Character
from pursuit_env.game.rules import Rules
from pursuit_env.game.stepping import SKIP
from pursuit_env.tasks import task_rules

TASK = "PursuitEvasive-v0"


def evasive(**changes: object) -> Rules:
    return dataclasses.replace(task_rules(TASK), character=Character()._replace(**changes))


TARGETS = {
    "evasive": evasive(),
    "no network": evasive(network=False),
    "crisp rules": evasive(fuzzy=False),
    "no rules": evasive(graded=False),
    **{f"no {goal}": evasive(allowed=tuple(other != goal for other in GOALS)) for goal in GOALS},
    "patrol only": evasive(allowed=tuple(goal == "patrol" for goal in GOALS)),
    "roaming": task_rules(TASK, target="roaming"),
    "stationary": task_rules(TASK, target="stationary"),
}


def ablation(name: str, games: int, seed: int) -> str:
    rows, whole = [[name, "wins %", "sunk %", "score", "wins, minus evasive", "score, minus evasive"]], None
    for label, rules in TARGETS.items():
        (result,) = results_of([Evaluation(Player(build(name, rules), rules), TASK, {}, games, seed)])
        wins, sunk, scores, paired = 100 * result.wins, 100 * (result.outcomes == "sunk"), result.scores, ["", ""]
        if whole:
            paired = [percent(estimate("win_rate", result, whole), "+"), f"{estimate('score', result, whole):+.1f}"]
        whole = whole or result
        rows.append([label, *(f"{column.mean():.1f}" for column in (wins, sunk, scores)), *paired])
    return aligned(rows)


def microseconds_a_leg(side: int, games: int = 16, legs: int = 500) -> float:
    """On open water, where blind sensors never alert the target and every reading is within its earshot."""
    rules = task_rules(TASK, layout=("." * side + "\n") * side, detection=0.0, sonar_range=side, fuel=100_000)
    batch, middle = Batch(rules, games, when_over=SKIP), (side // 2, side // 2)
    batch.start(np.arange(games), game_seeds(1, 0, games), {"target": middle, "waypoint": middle})
    hold = np.zeros(games, np.int64)
    batch.step(hold)
    played, began = batch.games["legs"].sum(), time.process_time()
    for _ in range(legs):
        batch.step(hold)
    return 1e6 * (time.process_time() - began) / (batch.games["legs"].sum() - played)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", nargs="+", default=["cpfams", "reflex"])
    parser.add_argument("--games", type=int, default=40_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in arguments.agents:
        print(ablation(name, arguments.games, arguments.seed), end="\n\n", flush=True)
    costs = [[f"{side}×{side}", f"{microseconds_a_leg(side):.1f}"] for side in (20, 64, 256)]
    print(aligned([["map", "µs a heard leg"], *costs]))
