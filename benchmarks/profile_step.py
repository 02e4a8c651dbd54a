"""Where the time of a vector step goes, in median microseconds.

python benchmarks/profile_step.py
"""

import time
from typing import Any

import gymnasium as gym
import numpy as np

from pursuit_env.game import stepping

kernel, calls = stepping.step_games, []


def timed_kernel(*arguments: Any) -> int:
    began = time.perf_counter()
    endings = kernel(*arguments)
    calls.append((began, time.perf_counter()))
    return endings


stepping.step_games = timed_kernel
print("| envs | threads | a step | kernel, summed over threads | until the last thread starts | after the last ends |")
print("| --- " * 6 + "|")
for size, threads in (1024, 1), (16_384, 1), (16_384, 2):
    envs = gym.make_vec("Pursuit-v0", size, threads=threads)
    envs.reset(seed=0)
    rows = []
    for actions in list(np.random.default_rng(0).integers(240, size=(50, size))) * 20:
        calls.clear()
        began = time.perf_counter()
        envs.step(actions)
        ended, (starts, ends) = time.perf_counter(), np.array(calls).T
        rows.append((ended - began, (ends - starts).sum(), starts.max() - began, ended - ends.max()))
    print(f"| {size:,} | {threads} |", " | ".join(f"{1e6 * value:,.0f}" for value in np.median(rows, 0)), "|")
