"""Train the reference policies, score them on the test set, and put both into the package.

    python scripts/shipped_policies.py [--workers 3] [ROW ...]
    python scripts/shipped_policies.py --list
    python scripts/shipped_policies.py --retime [ROW ...]

Each seed ships as soon as it has had the whole budget. A seed that the package holds is skipped, and one that
runs/shipped holds in part goes on from there. To make a row again, delete its files in baselines/agents/shipped and
its references/. Each policy is the last checkpoint of its seed: none is picked.
"""

import argparse
import dataclasses
import shutil
from pathlib import Path

import baselines
from baselines.agents.base import SHIPPED
from baselines.agents.neural.kinds import ModelSpec
from baselines.agents.neural.policy_file import read_policy
from baselines.agents.neural.run_folder import RunFolder
from baselines.agents.neural.shipped import shipped_name, spec_of
from baselines.evaluation.references import FOLDER, GAMES, TEST_SEED, Reference, read_references, write_reference
from baselines.experiments.suites.catalogue import find_benchmark
from baselines.training.config import TrainingConfig
from pursuit_env.files import replacing

WITH_EVERY_SEED = ("ppo", "ppo-lstm", "ppo-belief")  # the others ship their first seed's weights
MEMORY_V0 = find_benchmark("memory-v0")
SEEDS = list(MEMORY_V0.seeds)
SUITE = list(MEMORY_V0.budgets)
NOISY, MURKY, ISLANDS, TWO, FOUR = SUITE
CLASSIC = "Pursuit-v0"
LARGE = "PursuitLarge-v0"
EVASIVE = "PursuitEvasive-v0"
MANY = "PursuitCampaign32-v0"
STEPS = MEMORY_V0.budgets | {CLASSIC: 3_000_000, LARGE: 2_000_000, EVASIVE: 2_000_000, MANY: 8_000_000}
# A step on the exact belief costs several times more, so that ceiling has a smaller budget.
BELIEF_STEPS = {CLASSIC: 1.5e6, LARGE: 1e6, NOISY: 1.5e6, MURKY: 2e6, ISLANDS: 1e6, TWO: 2e6, FOUR: 2e6}
BELIEF_SETTINGS = {"n_envs": 256, "n_steps": 32, "n_epochs": 3, "learning_rate": 0.003, "ent_coef": 0.01}
# With 32 boats a report is about 300 steps old when it is needed.
LONG_ROLLOUTS = {"n_envs": 64, "n_steps": 512, "batch_size": 2048}
# A pretrained row first learns the belief, on a mixture that has short lags too. PPO then leaves its memory alone.
PRETRAINING = {"learner": "belief", "steps": 4_000_000, "env_options": {"at_sea": [2, 4, 8, 16, 32]}}
FROZEN_MEMORY = {"freeze_memory": True}


def row(agent: str, env_id: str, pretrained: bool = False, **options: object) -> tuple[str, dict]:
    """A row's name, and its arguments of `baselines.train`."""
    arguments = {"agent": agent, "env_id": env_id, "steps": STEPS[env_id]}
    if agent == "ppo-belief":
        arguments |= {"steps": BELIEF_STEPS[env_id], "settings": BELIEF_SETTINGS}
    return f"{shipped_name(agent, options.get('auxiliary'), pretrained)}.{env_id}", arguments | options


# In the order in which they are trained.
ROWS = dict(
    [
        *(row(agent, TWO) for agent in ("ppo-mingru", "ppo", "ppo-gru")),
        *(row("ppo", env_id) for env_id in (*SUITE, CLASSIC, LARGE, EVASIVE)),
        *(row("ppo-stateless", env_id) for env_id in (*SUITE, EVASIVE, MANY)),
        row("ppo-mingru", FOUR, auxiliary="state"),
        *(row("ppo-lstm", env_id) for env_id in (NOISY, MURKY, EVASIVE, ISLANDS)),
        *(
            row(agent, env_id)
            for agent in ("ppo-mingru", "ppo-gru", "ppo-stack", "ppo-transformer")
            for env_id in SUITE
        ),
        *(row("ppo-belief", env_id) for env_id in BELIEF_STEPS),
        *(row(agent, MANY) for agent in ("ppo", "ppo-mingru", "ppo-transformer")),
        row("ppo-delta", MANY, settings=LONG_ROLLOUTS),
        row("ppo-delta", MANY, pretrained=True, settings=FROZEN_MEMORY),
        *(row("filter-gru", env_id, steps=2_000_000) for env_id in (NOISY, MURKY)),
    ]
)


def stored(name: str) -> Reference:
    policy, _, env_id = name.partition(".")
    return read_references(env_id).get(spec_of(policy), Reference([], [], 0))


def missing_seeds(name: str) -> list[int]:
    """The training seeds of a row whose results the package lacks."""
    return SEEDS[len(stored(name).runs) :]


def finished_policy(name: str, arguments: dict, seed: int, folder: Path) -> Path | None:
    files = SHIPPED / f"{name}.{seed}.npz", RunFolder(folder).policy(seed)
    others = {key: value for key, value in arguments.items() if key != "agent"}
    last_step = TrainingConfig(ModelSpec.of_kind(arguments["agent"]), **others).last_step
    return next((file for file in files if file.exists() and read_policy(file).steps == last_step), None)


def train(arguments: dict, seeds: list[int], folder: Path, workers: int, **options: object) -> Path:
    begun = RunFolder(folder).holds_a_run
    return baselines.train(**arguments, **options, seeds=seeds, out=folder, resume=begun, workers=workers)


def ship(name: str, arguments: dict, folder: Path, workers: int, trains: bool) -> None:
    spec = spec_of(name.partition(".")[0])
    while missing_seeds(name):
        missing = missing_seeds(name)
        seed = missing[0]
        file = finished_policy(name, arguments, seed, folder)
        if file is None:
            if not trains:
                return
            init = None
            if "+pretrained" in name:
                first = PRETRAINING | {
                    "memory": ModelSpec.of_kind(arguments["agent"]).memory,
                    "env_id": arguments["env_id"],
                }
                init = train(first, missing, folder.with_name(f"{name}-belief"), workers)
            train(arguments, missing[:workers], folder, workers, init=init)
            continue
        if file.parent != SHIPPED and (seed == SEEDS[0] or arguments["agent"] in WITH_EVERY_SEED):
            with replacing(SHIPPED / f"{name}.{seed}.npz") as scratch:
                shutil.copyfile(file, scratch)
        hunts = {"games": GAMES, "seed": TEST_SEED, "workers": workers, "name": spec}
        result = baselines.evaluate(file, arguments["env_id"], **hunts)
        policy = read_policy(file)
        reference = stored(name)
        longer = Reference([*reference.runs, result], [*reference.curves, policy.curve], policy.steps)
        write_reference(FOLDER / f"{name}.npz", longer)
        print(f"seed {seed}: {result}", flush=True)


def retime(name: str) -> None:
    """Give every seed the first one's time a decision on this machine: they differ in their weights alone."""
    reference = stored(name)
    first = reference.runs[0]
    played = baselines.evaluate(first.agent, first.env_id, games=GAMES, seed=TEST_SEED)
    seconds = played.decision_seconds / played.steps.sum()
    runs = [dataclasses.replace(run, decision_seconds=seconds * run.steps.sum()) for run in reference.runs]
    write_reference(FOLDER / f"{name}.npz", reference._replace(runs=runs))
    gain = played.score.mean - first.score.mean
    print(f"{name}: {1e6 * seconds:.1f} µs a decision, and {gain:+z.2f} points on its stored score", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help="such as ppo-gru.PursuitNoisy-v0 (default: all)")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--folder", type=Path, default=Path("runs/shipped"))
    parser.add_argument("--list", action="store_true", help="print the rows that are still to do")
    parser.add_argument("--finished", action="store_true", help="train nothing, and ship the seeds that have finished")
    parser.add_argument("--retime", action="store_true", help="train nothing, and time the stored results again")
    given = parser.parse_args()
    # The stored rows include those of memory-v1, which shipped_scores.py trains.
    known = sorted(path.stem for path in FOLDER.glob("*.npz")) if given.retime else list(ROWS)
    unknown = set(given.rows) - set(known)
    if unknown:
        parser.error(f"unknown rows: {', '.join(unknown)}")
    for name in given.rows or known:
        if given.retime:
            retime(name)
        elif not given.list:
            ship(name, ROWS[name], given.folder / name, given.workers, not given.finished)
        elif missing_seeds(name):
            print(f"{name}: seeds {missing_seeds(name)} of {ROWS[name]}")
