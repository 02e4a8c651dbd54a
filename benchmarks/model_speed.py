"""The speed of the batched `Model`, and of the example planner on it, as ratios to peers in this run.

    python benchmarks/model_speed.py

The older planner is the one that commit 96ea72d had, on that commit's package, so this needs a git checkout.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from speed import ROUNDS, Work, hardware, rate, vector

import pursuit_env

ROOT, OLD_COMMIT, SIZE = Path(__file__).resolve().parents[1], "96ea72d", 1024

TIME_THE_EXAMPLE = """
import runpy, sys, time
for games in "2", sys.argv[1]:  # the first run loads or compiles the kernels
    sys.argv[1:], began = [games], time.process_time()
    runpy.run_path("examples/own_planner.py", run_name="__main__")
print(int(games) / (time.process_time() - began))
"""


def model_steps(env_id: str) -> Work:
    """Uniform actions, on running states from the first three legs of their games."""
    env, random = gym.make(env_id), np.random.default_rng(0)
    model = pursuit_env.Model(env, seed=0)
    states, legs = model.start(n=SIZE), []
    for _ in range(3):
        legs += [(states, actions) for actions in random.integers(env.action_space.n, size=(16, SIZE))]
        states, _, _, ended = model.step(*legs[-1])
        states = states[random.choice(np.flatnonzero(~ended), SIZE)]

    def work() -> int:
        for states, actions in legs:
            model.step(states, actions)
        return len(legs) * SIZE

    return work


def example_games(checkout: Path | str, games: int) -> tuple[float, str]:
    """Games a second, and their mean score."""
    command = [sys.executable, "-c", TIME_THE_EXAMPLE, str(games)]
    printed = subprocess.check_output(command, cwd=checkout, env=os.environ | {"PYTHONPATH": str(checkout)}, text=True)
    score, speed = printed.split()[-2:]
    return float(speed), score


def main() -> None:
    print(f"{hardware()}\n\n| ours | a second | peer | a second | ratio |\n|" + " --- |" * 5)
    for env_id in "Pursuit-v0", "PursuitEvasive-v0", "PursuitIslands-v0", "PursuitCampaign32-v0":
        rates = [rate(work, 0.25, time.process_time) for work in (model_steps(env_id), vector(env_id, SIZE)) * ROUNDS]
        ours, peer = max(rates[0::2]), max(rates[1::2])
        print(
            f"| Model.step, {SIZE:,} states of {env_id} | {ours:,.0f} "
            f"| make_vec steps | {peer:,.0f} | {ours / peer:.2f}× |"
        )
    with tempfile.TemporaryDirectory() as old:
        archive = subprocess.check_output(["git", "archive", OLD_COMMIT, "pursuit_env", "examples"], cwd=ROOT)
        subprocess.run(["tar", "-xC", old], input=archive, check=True)
        (ours, score), (peer, old_score) = example_games(ROOT, 2000), example_games(old, 30)
    print(
        f"| the example planner's games (mean score {score} in 2,000) | {ours:,.0f} "
        f"| those of {OLD_COMMIT} ({old_score} in 30) | {peer:.2f} | {ours / peer:.0f}× |"
    )


if __name__ == "__main__":
    main()
