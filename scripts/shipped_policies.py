"""Train the reference policies, score them on the test set, and put both into the package.

    python scripts/shipped_policies.py [--workers 3] [ROW ...]
    python scripts/shipped_policies.py --list
    python scripts/shipped_policies.py --freeze memory-v0

A row that the package holds is skipped, and one that runs/shipped holds in part goes on from there. To make a row
again, delete its files in baselines/agents/shipped and its references/. A row ships once all three seeds have had the
whole budget. Each policy is the last checkpoint of its seed: none is picked.
"""

import argparse
import json
import shutil
from pathlib import Path

import baselines
from baselines.agents.base import SHIPPED
from baselines.agents.neural.agent import shipped_files, shipped_name
from baselines.agents.neural.policy_file import read_policy
from baselines.evaluation.references import FOLDER, GAMES, TEST_SEED, write_reference
from baselines.experiments.suites import BUDGETS, CEILING, FLOOR, scale_file
from pursuit_env import __version__

SEEDS = [1, 2, 3]
WITH_EVERY_SEED = ("ppo", "ppo-lstm", "ppo-belief")  # the others ship their first seed's weights
NOISY, MURKY, ISLANDS, TWO, FOUR = SUITE = list(BUDGETS["memory-v0"])
CLASSIC, LARGE, EVASIVE, MANY = "Pursuit-v0", "PursuitLarge-v0", "PursuitEvasive-v0", "PursuitCampaign32-v0"
STEPS = BUDGETS["memory-v0"] | {CLASSIC: 3_000_000, LARGE: 2_000_000, EVASIVE: 2_000_000, MANY: 8_000_000}
# A step on the exact belief costs several times more, so that ceiling has a smaller budget.
BELIEF_STEPS = {CLASSIC: 1.5e6, LARGE: 1e6, NOISY: 1.5e6, MURKY: 2e6, ISLANDS: 1e6, TWO: 2e6, FOUR: 2e6}
BELIEF_SETTINGS = {"n_envs": 256, "n_steps": 32, "n_epochs": 3, "learning_rate": 0.003, "ent_coef": 0.01}


def row(agent: str, env_id: str, **options: object) -> tuple[str, dict]:
    """A row's name, and its arguments of `baselines.train`."""
    arguments = {"agent": agent, "env_id": env_id, "steps": STEPS[env_id]}
    if agent == "ppo-belief":
        arguments |= {"steps": BELIEF_STEPS[env_id], "settings": BELIEF_SETTINGS}
    return f"{shipped_name(agent, options.get('auxiliary'))}.{env_id}", arguments | options


# In the order in which they are trained.
ROWS = dict(
    [
        *(row(agent, TWO) for agent in ("ppo-mingru", "ppo", "ppo-gru")),
        *(row("ppo", env_id) for env_id in (*SUITE, CLASSIC, LARGE, EVASIVE)),
        row("ppo-mingru", FOUR, auxiliary="state"),
        *(row("ppo-lstm", env_id) for env_id in (NOISY, MURKY, EVASIVE, ISLANDS)),
        *(
            row(agent, env_id)
            for agent in ("ppo-mingru", "ppo-gru", "ppo-stack", "ppo-transformer")
            for env_id in SUITE
        ),
        *(row("ppo-belief", env_id) for env_id in BELIEF_STEPS),
        *(row(agent, MANY) for agent in ("ppo", "ppo-mingru", "ppo-transformer")),
    ]
)


def shipped_seeds(name: str) -> dict[int, Path]:
    return shipped_files(*name.split("."))


def ship(name: str, folder: Path, workers: int) -> None:
    arguments, files = ROWS[name], shipped_seeds(name)
    if list(files) != SEEDS:
        for first in range(0, len(SEEDS), workers):  # a seed is finished before the next begins
            seeds, begun = SEEDS[first : first + workers], (folder / "run.json").exists()
            baselines.train(**arguments, seeds=seeds, out=folder, resume=begun, workers=workers)
        files = {seed: folder / f"seed-{seed}" / "policy.npz" for seed in SEEDS}
        for seed in SEEDS if arguments["agent"] in WITH_EVERY_SEED else SEEDS[:1]:
            shutil.copyfile(files[seed], SHIPPED / f"{name}.{seed}.npz")
    spec = arguments["agent"] + f"(auxiliary={arguments.get('auxiliary')})" * ("auxiliary" in arguments)
    hunts = {"games": GAMES, "seed": TEST_SEED, "workers": workers, "name": spec}
    runs = [baselines.evaluate(file, arguments["env_id"], **hunts) for file in files.values()]
    write_reference(FOLDER / f"{name}.npz", spec, runs, [read_policy(file) for file in files.values()])
    print(baselines.table([runs]), flush=True)


def freeze(suite: str, workers: int) -> None:
    """Fix a suite's scale, once."""
    if scale_file(suite).exists():
        raise SystemExit(f"{suite} is frozen. Other references need another suite's name")
    floors = {env_id: baselines.references(env_id).get(FLOOR) for env_id in BUDGETS[suite]}
    if missing := [f"{FLOOR}.{env_id}" for env_id, runs in floors.items() if not runs]:
        raise SystemExit(f"ship {' '.join(missing)} first")
    scale = {
        env_id: [
            sum(run.score.mean for run in runs) / len(runs),
            baselines.evaluate(CEILING, env_id, games=GAMES, seed=TEST_SEED, workers=workers).score.mean,
        ]
        for env_id, runs in floors.items()
    }
    about = {"version": __version__, "at 0": FLOOR, "at 1": CEILING, "games": GAMES, "seed": TEST_SEED, "scale": scale}
    scale_file(suite).write_text(json.dumps(about, indent=2) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help="such as ppo-gru.PursuitNoisy-v0 (default: all)")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--folder", type=Path, default=Path("runs/shipped"))
    parser.add_argument("--list", action="store_true", help="print the rows that are still to do")
    parser.add_argument("--freeze", choices=BUDGETS, help="fix that suite's scale")
    given = parser.parse_args()
    if unknown := set(given.rows) - ROWS.keys():
        parser.error(f"unknown rows: {', '.join(unknown)}")
    if given.freeze:
        freeze(given.freeze, given.workers)
    for name in [] if given.freeze else given.rows or ROWS:
        if not (FOLDER / f"{name}.npz").exists():
            print(name, *[ROWS[name]] * given.list, flush=True)
            if not given.list:
                ship(name, given.folder / name, given.workers)
