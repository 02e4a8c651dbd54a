"""Speed, as ratios to peers that are measured side by side in this run.

    python benchmarks/speed.py [--seconds S] [--only WORD ...]

Actions are uniform and drawn beforehand, resets are included, and every env is checked to be really stepping.
The sides of a ratio take turns, and each keeps its best round. Run it on an idle machine.
"""

import argparse
import functools
import importlib.util
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

import baselines
import pursuit_env
from baselines.evaluation.reports.text import processor

ROUNDS = 7

Work = Callable[[], int]  # does a little work, and says how many steps, games or updates that was


class Row(NamedTuple):
    name: str
    ours: Callable[[], Work]
    peer_name: str
    peer: Callable[[], Work]
    floor: float | None = None
    needs: str = "gymnasium"
    clock: Callable[[], float] = time.process_time


def require_stepping(name: str, observations: list[Any], endings: int) -> None:
    if len({repr(observation) for observation in observations}) < 2 or not endings:
        raise SystemExit(f"{name} is not really stepping: its observations never change, or no game ends")


def single(env_id: str, module: str = "gymnasium") -> Work:
    importlib.import_module(module)
    env = gym.make(env_id)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(2000)]
    env.reset(seed=0)
    seen = []
    for action in actions:
        observation, _, terminated, truncated, _ = env.step(action)
        seen.append((observation, terminated or truncated))
        if terminated or truncated:
            env.reset()
    require_stepping(env_id, [observation for observation, _ in seen[:50]], sum(ended for _, ended in seen))

    def work() -> int:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    return work


def stepping(name: str, envs: Any, choices: int, size: int) -> Work:
    batches = list(np.random.default_rng(0).integers(choices, size=(50, size)))
    steps = [envs.step(actions) for actions in batches]
    endings = sum(step[4].get("_hunt_score", step[2]).sum() for step in steps)
    require_stepping(name, [step[0][0] for step in steps], endings)

    def work() -> int:
        for actions in batches:
            envs.step(actions)
        return len(batches) * size

    return work


def vector(env_id: str, size: int, **options: Any) -> Work:
    """Both sides restart in next-step mode, where a restart takes a step of its own."""
    envs = gym.make_vec(env_id, size, vectorization_mode="vector_entry_point", **options)
    envs.reset(seed=0)
    return stepping(env_id, envs, envs.single_action_space.n, size)


def envpool_cartpole(size: int) -> Work:
    import envpool

    envs = envpool.make_gymnasium("CartPole-v1", num_envs=size, num_threads=1)
    envs.reset()
    return stepping("envpool", envs, 2, size)


def cpfams_games() -> Work:
    def work() -> int:
        return len(baselines.evaluate("cpfams", games=4096, seed=1).scores)

    work()
    return work


def belief_updates(size: int = 16) -> Work:
    """`ExactBelief.update` on recorded games. The observations that begin a game cost time but are not counted."""
    envs = gym.make_vec("Pursuit-v0", size, autoreset_mode="SameStep")
    envs.action_space.seed(0)
    first, _ = envs.reset(seed=0)
    steps = [envs.step(envs.action_space.sample()) for _ in range(100)]
    belief = pursuit_env.ExactBelief(envs)

    def work() -> int:
        belief.reset(first)
        for observations, _, terminated, _, _ in steps:
            belief.update(observations, terminated)
        return sum(int((~step[2]).sum()) for step in steps)

    work()
    require_stepping("ExactBelief", [grid.max() for grid in belief.grid()], sum(step[2].sum() for step in steps))
    return work


def pomcp_simulations(budget: int = 1000) -> Work:
    def work() -> int:
        result = baselines.evaluate("pomcp", games=20, seed=1, agent_options={"simulations": budget})
        return int(result.steps.sum()) * budget

    work()
    return work


def pomdp_py_simulations() -> Work:
    import pomdp_py
    from pomdp_py.problems.tiger.tiger_problem import TigerProblem

    def work() -> int:
        agent = TigerProblem.create().agent
        agent.set_belief(pomdp_py.Particles.from_histogram(agent.belief, num_particles=100), prior=True)
        planner = pomdp_py.POMCP(max_depth=8, num_sims=1000, planning_time=-1, rollout_policy=agent.policy_model)
        planner.plan(agent)
        return int(planner.last_num_sims)

    return work


def ticks(size: int) -> Work:
    """Ticks on one generated map, with nothing sensed, so that each reading costs exactly 5."""
    env = gym.make("PursuitIslands-v0", size=size, map_seeds=(0, 1), fuel=100_000, detection=0.0, collisions=False)
    actions = np.random.default_rng(0).integers(size * size, size=100)

    def work() -> int:
        env.reset(seed=0)
        total = 0
        for action in actions:
            _, reward, terminated, _, _ = env.step(action)
            if terminated:
                break
            total -= int(reward) + 5
        return total

    work()
    return work


def process(code: str) -> Work:
    def work() -> int:
        subprocess.run([sys.executable, "-c", code], check=True)
        return 1

    work()  # warms numba's cache and the disk's
    return work


def rows() -> Iterator[Row]:
    make = functools.partial
    pursuit, islands = make(single, "Pursuit-v0"), make(single, "PursuitIslands-v0")
    cartpole = "CartPole-v1 steps", make(single, "CartPole-v1")
    rooms = "MiniGrid-FourRooms-v0 steps", make(single, "MiniGrid-FourRooms-v0", "minigrid")
    yield Row("gym.make steps", pursuit, *cartpole, 2.3)
    for size, floor in (64, 5.0), (1024, 1.3):
        ours, theirs = make(vector, "Pursuit-v0", size), make(vector, "CartPole-v1", size)
        yield Row(f"make_vec steps, {size:,} envs", ours, "native vector CartPole steps", theirs, floor)
    features = make(vector, "Pursuit-v0", 1024, observation="features", actions="offset")
    yield Row("make_vec steps, features and offsets, 1,024 envs", features, "native vector CartPole steps", theirs, 1.5)
    one, two = (make(vector, "Pursuit-v0", 16_384, threads=threads) for threads in (1, 2))
    yield Row("steps on two threads, 16,384 envs", two, "steps on one", one, clock=time.perf_counter)
    one, two = (make(vector, "Pursuit-v0", 1024, observation="belief", threads=threads) for threads in (1, 2))
    yield Row("belief steps on two threads, 1,024 envs", two, "belief steps on one", one, 1.6, clock=time.perf_counter)
    murky = "Murky make_vec steps", make(vector, "PursuitMurky-v0", 1024)
    for name, floor in ("Campaign32", 0.6), ("Load", 0.5), ("Evidence", 0.5):
        yield Row(f"{name} make_vec steps, 1,024 envs", make(vector, f"Pursuit{name}-v0", 1024), *murky, floor)
    yield Row("CPFAMS games", cpfams_games, *cartpole, 0.1)
    yield Row("exact belief updates", belief_updates, *cartpole, 0.35)
    start = "import gymnasium as g, pursuit_env; e = g.make('Pursuit-v0'); e.reset(seed=0); e.step(0)"
    imports = "imports of gymnasium and numba", make(process, "import gymnasium, numba")
    yield Row("starts: import, make and step", make(process, start), *imports, 1 / 3, clock=time.perf_counter)
    yield Row("Islands gym.make steps", islands, *rooms, 3.0, "minigrid")
    yield Row("Islands make_vec steps, 256 envs", make(vector, "PursuitIslands-v0", 256), *rooms, 20.0, "minigrid")
    yield Row("ticks at 256×256", make(ticks, 256), "ticks at 64×64", make(ticks, 64), 1 / 16)
    # These peers are different games, and set no floor.
    yield Row("gym.make steps", pursuit, *rooms, needs="minigrid")
    battleship = make(single, "popgym-BattleshipEasy-v0", "popgym")
    yield Row("gym.make steps", pursuit, "POPGym BattleshipEasy steps", battleship, needs="popgym")
    ours, theirs = make(vector, "Pursuit-v0", 1024), make(envpool_cartpole, 1024)
    envpool = "envpool CartPole steps, one thread"
    yield Row("make_vec steps, 1,024 envs", ours, envpool, theirs, needs="envpool", clock=time.perf_counter)
    tiger = "pomdp-py POMCP simulations on Tiger"
    yield Row("pomcp simulations", pomcp_simulations, tiger, pomdp_py_simulations, needs="pomdp_py")


def rate(work: Work, seconds: float, clock: Callable[[], float]) -> float:
    began, done = clock(), 0
    while not done or clock() - began < seconds:
        done += work()
    return done / (clock() - began)


def hardware() -> str:
    return f"{processor()}, {os.cpu_count()} cores, Python {platform.python_version()}, gymnasium {gym.__version__}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=0.25, help="of each round (default: %(default)s)")
    parser.add_argument("--only", nargs="*", default=[""], metavar="WORD", help="just the rows that hold a word")
    arguments = parser.parse_args()
    print(f"{hardware()}\n\n| ours | a second | peer | a second | ratio | floor |\n|" + " --- |" * 6)
    for row in rows():
        if not any(word in f"{row.name} {row.peer_name}" for word in arguments.only):
            continue
        if importlib.util.find_spec(row.needs) is None:
            print(f"| {row.name} | | {row.peer_name} | {row.needs} is not installed | | |")
            continue
        rates = [rate(work, arguments.seconds, row.clock) for work in (row.ours(), row.peer()) * ROUNDS]
        ours, peer = max(rates[0::2]), max(rates[1::2])
        floor = "" if row.floor is None else f"{row.floor:.3g}×" + " MISSED" * (ours / peer < row.floor)
        mine, theirs = (f"{value:,.0f}" if value >= 100 else f"{value:.2f}" for value in (ours, peer))
        ratio = f"{ours / peer:,.0f}" if ours >= 100 * peer else f"{ours / peer:.3g}"
        print(f"| {row.name} | {mine} | {row.peer_name} | {theirs} | {ratio}× | {floor} |", flush=True)


if __name__ == "__main__":
    main()
