"""JAX steps under `scan`, as ratios to gymnax's FourRooms in this run. gymnax needs a venv of its own:

    pip install ".[jax]" gymnax && taskset -c 0 python benchmarks/jax_speed.py

Actions are uniform and drawn beforehand. Each side hands every observation to a sum, so that none is optimised away.
"""

import time
from typing import Any

import gymnax
import jax
import numpy as np
from speed import ROUNDS, Work, hardware, rate, require_stepping

import pursuit_env.jax

ROWS = [  # id, observation, envs, steps of a scan
    ("Pursuit-v0", "sensors", 4096, 100),
    ("Pursuit-v0", "features", 4096, 100),
    ("Pursuit-v0", "sensors", 256, 100),
    ("PursuitCampaign32-v0", "sensors", 4096, 100),
    ("PursuitIslands-v0", "sensors", 256, 20),
    ("Pursuit-v0", "belief", 256, 20),
]


def scanned(env: Any, params: Any, size: int, steps: int) -> Work:
    def step(state: Any, drawn: Any) -> tuple[Any, Any]:
        keys, actions = drawn
        observations, state, rewards, ended, _, info = jax.vmap(env.step, (0, 0, 0, None))(keys, state, actions, params)
        return state, (observations.sum(), rewards.sum(), (info.get("hunt_outcome", ended) > 0).sum())

    key = jax.random.key(0)
    drawn = jax.random.split(key, (steps, size)), jax.random.randint(key, (steps, size), 0, env.num_actions)
    state = jax.vmap(env.reset, (0, None))(jax.random.split(key, size), params)[1]
    run = jax.jit(lambda state, drawn: jax.lax.scan(step, state, drawn))
    _, (sums, _, endings) = run(state, drawn)
    require_stepping(env.name, np.asarray(sums).tolist(), endings.sum())

    def work() -> int:
        jax.block_until_ready(run(state, drawn))
        return size * steps

    return work


def main() -> None:
    print(f"{hardware()}, jax {jax.__version__}\n\n| steps | envs | a second | FourRooms | ratio |\n|" + " --- |" * 5)
    rooms = {size: scanned(*gymnax.make("FourRooms-misc"), size, 100) for size in {row[2] for row in ROWS}}
    for env_id, observation, size, steps in ROWS:
        ours = scanned(*pursuit_env.jax.make(env_id, observation=observation), size, steps)
        rates = [rate(work, 0.15, time.process_time) for work in (ours, rooms[size]) * ROUNDS]
        mine, peer = max(rates[0::2]), max(rates[1::2])
        print(f"| {env_id}, {observation} | {size:,} | {mine:,.0f} | {peer:,.0f} | {mine / peer:.2g}× |", flush=True)


if __name__ == "__main__":
    main()
