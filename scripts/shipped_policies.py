"""Train the shipped policies with `pursuit train`, and copy them into the package.

    python scripts/shipped_policies.py [--workers 3] [AGENT.TASK ...]

It goes on from what runs/shipped holds. Each policy is the last checkpoint of its seed: none is picked.
"""

import argparse
import shutil
import sys
from pathlib import Path

from baselines.agents.neural.agent import SHIPPED
from baselines.cli import main
from baselines.training.runs import Run

BELIEF = "--set n_envs=256 --set n_steps=32 --set n_epochs=3 --set learning_rate=0.003 --set ent_coef=0.01"
RUNS = {
    "ppo.Pursuit-v0": "--steps 3e6",
    "ppo.PursuitLarge-v0": "--steps 2e6",
    "ppo.PursuitNoisy-v0": "--steps 3e6",
    "ppo.PursuitMurky-v0": "--steps 4e6",
    "ppo-lstm.PursuitNoisy-v0": "--steps 3e6",
    "ppo-lstm.PursuitMurky-v0": "--steps 4e6",
    "ppo-belief.Pursuit-v0": f"--steps 1.5e6 {BELIEF}",
    "ppo-belief.PursuitLarge-v0": f"--steps 1e6 {BELIEF}",
    "ppo-belief.PursuitNoisy-v0": f"--steps 1.5e6 {BELIEF}",
    "ppo-belief.PursuitMurky-v0": f"--steps 2e6 {BELIEF}",
    "ppo.PursuitIslands-v0": "--steps 5e6",
    "ppo-belief.PursuitIslands-v0": f"--steps 1e6 {BELIEF}",
    "ppo.PursuitEvasive-v0": "--steps 2e6",
    "ppo-lstm.PursuitEvasive-v0": "--steps 2e6",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", nargs="*", metavar="AGENT.TASK", help=f"default: all of {', '.join(RUNS)}")
    parser.add_argument("--seeds", default="1,2,3")
    parser.add_argument("--workers", default="1")
    parser.add_argument("--folder", type=Path, default=Path("runs/shipped"))
    arguments = parser.parse_args()
    if unknown := set(arguments.runs) - RUNS.keys():
        parser.error(f"unknown runs: {', '.join(unknown)}")
    for name in arguments.runs or RUNS:
        (agent, env_id), folder = name.split("."), arguments.folder / name
        words = ["train", "--agent", agent, "--env", env_id, *RUNS[name].split(), "--games", "0"]
        words += ["--seeds", arguments.seeds, "--workers", arguments.workers]
        if status := main([*words, "--resume" if folder.exists() else "--out", str(folder)]):
            sys.exit(status)
        for seed, file in Run.open(folder).policy_files().items():
            shutil.copyfile(file, SHIPPED / f"{name}.{seed}.npz")
