"""Try other settings for the new tasks of memory-v1, and the delta rule with one head, off the test set.

    python scripts/check_suite.py [TRIAL ...]

Each trial is one training seed at the suite's budget. It prints the table of docs/studies/rewards.md. The work is kept,
so the same command goes on from where it stopped.
"""

import argparse
from pathlib import Path

import baselines
from baselines.evaluation.reports.text import markdown
from baselines.evaluation.statistics.results import estimate
from baselines.experiments.profiling.questions import QUESTIONS
from baselines.experiments.suites.folder import trained_on
from baselines.experiments.suites.named import SUITES
from baselines.training.closing import VALIDATION_SEED

LEVELS, HUNTS = 3, 20_000  # the first levels of a question, and the hunts at each
LONGER = {"settings": {"n_envs": 128, "n_steps": 64}}
# By folder: the question, the model, what differs, and its arguments. A default's folder is shipped_suite.py's too.
TRIALS: dict[str, tuple[str, str, str, dict]] = {
    "ppo-delta": ("load", "delta", "the defaults", {}),
    "longer-load": ("load", "delta", "rollouts of 64 steps", LONGER),
    "one-head": ("load", "delta", "one head", {"memory_options": {"heads": 1}}),
    "ppo-gru": ("evidence", "gru", "the defaults", {}),
    "longer-evidence": ("evidence", "gru", "rollouts of 64 steps", LONGER),
}


def row_of(trial: str, root: Path) -> list[str]:
    key, model, change, arguments = TRIALS[trial]
    question, folder, cells = QUESTIONS[key], root / trial, []
    where = {"tasks": [question.env_id], "seeds": [1], "out": folder, "resume": bool(trained_on(folder))}
    SUITES["memory-v1"].train(memory=model, **arguments, **where)
    for level in question.levels[:LEVELS]:
        result = baselines.evaluate(
            folder / question.env_id / "seed-1",
            question.env_id,
            env_options=question.test_options(level),
            agent_options={"transfer": True},
            games=HUNTS,
            seed=VALIDATION_SEED,
        )
        cells.append(f"{estimate('score', result, where=result.lags >= 2).mean:.0f}")
    levels = ", ".join(map(str, question.levels[:LEVELS]))
    return [f"`{key}`", f"`{model}`", change, f"`{question.dial}` of {levels}", ", ".join(cells)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trials", nargs="*", metavar="TRIAL", help=f"some of {', '.join(TRIALS)} (default: all)")
    parser.add_argument("--folder", type=Path, default=Path("runs/memory-v1"))
    given = parser.parse_args()
    if unknown := set(given.trials) - TRIALS.keys():
        parser.error(f"unknown trials: {', '.join(unknown)}")
    rows = [row_of(trial, given.folder) for trial in given.trials or TRIALS]
    print(markdown(["question", "model", "training", "levels", "points"], rows))
