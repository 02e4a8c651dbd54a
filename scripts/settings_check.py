"""Would other PPO settings close the same-learner gap? One search, at the full budgets, with a memory and without.

    python scripts/settings_check.py [--agents ppo] [--tasks PursuitNoisy-v0]

Each cell is one training seed, scored on seed 1 and so off the test set. A stopped search goes on from its folder.
"""

import argparse
from pathlib import Path

import baselines
from baselines.agents.neural.run_folder import RunFolder
from baselines.evaluation.reports.text import markdown
from baselines.experiments.suites import BUDGETS
from baselines.training.config import checked_settings
from pursuit_env.tasks import task_rules

AGENTS = ("ppo", "ppo-mingru")
TASKS = ("PursuitNoisy-v0", "PursuitMurky-v0", "PursuitIslands-v0", "PursuitCampaign2-v0")
CHANGES = (("learning_rate", 0.5), ("learning_rate", 2), ("ent_coef", 0.25), ("gae_lambda", 1.3))  # times the default
HUNTS = {"games": 10_000, "seed": 1}


def line(agent: str, env_id: str, folder: Path) -> list[str]:
    """The shipped first seed's score, and what each change adds to it."""
    defaults, shipped = checked_settings({}, task_rules(env_id)), baselines.evaluate(agent, env_id, **HUNTS)
    cells = [f"`{env_id}`", f"`{agent}`", f"{shipped.score.mean:.1f}"]
    for name, factor in CHANGES:
        out = folder / f"{agent}.{env_id}.{name}-{factor}"
        run = baselines.train(
            agent=agent,
            env_id=env_id,
            steps=BUDGETS["memory-v0"][env_id],
            settings={name: defaults[name] * factor},
            seeds=[1],
            out=out,
            resume=RunFolder(out).holds_a_run,
        )
        cells.append(f"{baselines.evaluate(run, env_id, **HUNTS).score.mean - shipped.score.mean:+.1f}")
    return cells


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--agents", nargs="+", default=AGENTS)
    parser.add_argument("--tasks", nargs="+", default=TASKS, choices=BUDGETS["memory-v0"])
    parser.add_argument("--folder", type=Path, default=Path("runs/settings"))
    given = parser.parse_args()
    header = ["task", "agent", "defaults", *(f"`{name}` × {factor}" for name, factor in CHANGES)]
    print(markdown(header, [line(agent, env_id, given.folder) for env_id in given.tasks for agent in given.agents]))
