"""The fleet's cycles a second, beside PettingZoo's own pursuit env in the same run. Both have 8 hunters.

    python benchmarks/fleet_speed.py [--seconds S]

Actions are uniform and drawn beforehand, and resets are included. The two take turns, and each keeps its best round.
PettingZoo's env needs pygame-ce and scipy.
"""

import argparse
import time
from typing import Any

import pettingzoo
from pettingzoo.sisl.pursuit.pursuit import parallel_env as their_parallel_env
from speed import ROUNDS, Work, hardware, rate, require_stepping

from pursuit_env.fleet import parallel_env

HUNTERS, FLOOR = 8, 50


def cycles(name: str, env: Any) -> Work:
    for seed, agent in enumerate(env.possible_agents):
        env.action_space(agent).seed(seed)
    plan = [{agent: env.action_space(agent).sample() for agent in env.possible_agents} for _ in range(500)]
    env.reset(seed=0)
    seen, endings = [], 0
    for actions in plan:
        seen.append(env.step(actions)[0][env.possible_agents[0]].tolist())
        if not env.agents:
            endings += 1
            env.reset()
    require_stepping(name, seen, endings)

    def work() -> int:
        for actions in plan:
            env.step(actions)
            if not env.agents:
                env.reset()
        return len(plan)

    return work


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=0.25, help="of each round (default: %(default)s)")
    seconds = parser.parse_args().seconds
    sides = cycles("the fleet", parallel_env(HUNTERS)), cycles("pursuit", their_parallel_env(n_pursuers=HUNTERS))
    rates = [rate(work, seconds, time.process_time) for work in sides * ROUNDS]
    ours, theirs = max(rates[0::2]), max(rates[1::2])
    print(f"{hardware()}, pettingzoo {pettingzoo.__version__}")
    print(f"fleet: {ours:,.0f} cycles/s\nPettingZoo's pursuit: {theirs:,.0f} cycles/s")
    print(f"ratio: {ours / theirs:.0f}× (floor {FLOOR}×{', MISSED' * (ours < FLOOR * theirs)})")


if __name__ == "__main__":
    main()
