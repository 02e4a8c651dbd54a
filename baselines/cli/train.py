"""Train a policy with stable-baselines3's PPO, and compare it with CPFAMS and lookahead on the same hunts.
Ctrl-C keeps the work so far, and --resume goes on from there.

perceptron and cpfams-tuned need no torch. For them --out is a .json file, and --set takes games=N and the
agent's own options."""

import argparse
import dataclasses
import itertools
import shlex
import sys
from pathlib import Path
from typing import Any

from pursuit_env.game import checks
from pursuit_env.game.maps import BUILT_IN, GENERATED, load_map, map_text

from ..agents.base import UnfitError
from ..agents.neural.agent import TrainedAgent
from ..agents.neural.inputs import KINDS
from ..agents.registry import build
from ..evaluation.comparison import compare
from ..evaluation.protocol import MAX_GAMES, evaluate
from ..evaluation.results import Result
from ..evaluation.workers import Workers, open_workers
from ..training.config import SETTINGS, TrainingConfig
from ..training.runs import PLAN_NAME, Run
from ..training.tuning.trainers import TRAINERS
from . import train_recipe
from .arguments import add_env_arguments, add_worker_arguments, env_options, key_values, progress_bar
from .tables import results_table

RIVALS = ("cpfams", "lookahead")
_VALIDATION_SEED = 1
_PROGRESS_LINES = 10


class _Default(str):
    """A value that the user did not give."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--agent", metavar="NAME", help=f"{', '.join([*KINDS, *TRAINERS])} (default: {TrainingConfig.agent})"
    )
    add_env_arguments(parser)
    parser.set_defaults(env=_Default(TrainingConfig.env_id))
    parser.add_argument(
        "--steps", type=count, metavar="N", help=f"for each seed, such as 3e6 (default: {TrainingConfig.steps})"
    )
    parser.add_argument("--seeds", "--seed", type=seed_list, metavar="A,B", help="training seeds (default: 1)")
    parser.add_argument("--out", metavar="FOLDER", help="for the run's files (default: a new one in runs/)")
    parser.add_argument("--resume", metavar="FOLDER", help="go on with a run; --steps and --seeds may add to it")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a setting of PPO; may be repeated: " + ", ".join(f"{name}={row[0]}" for name, row in SETTINGS.items()),
    )
    parser.add_argument("--tensorboard", action="store_true", help="also log there, in each seed's folder")
    parser.add_argument(
        "--games", type=count, default=2000, metavar="N", help="of the closing comparison; 0 skips it (default: 2000)"
    )
    add_worker_arguments(parser)
    parser.epilog = (
        "example:\n"
        "  pursuit train --agent ppo-lstm --env PursuitNoisy-v0 --steps 3e6 --seeds 1,2,3 --workers 3 --out runs/lstm\n"
        "  pursuit benchmark --env PursuitNoisy-v0 --agents runs/lstm,ppo,lookahead"
    )


def count(text: str) -> int:
    if not float(text).is_integer():
        raise ValueError(text)
    return int(float(text))


def seed_list(text: str) -> list[int]:
    return [int(word) for word in text.split(",")]


def _plan_fields(arguments: argparse.Namespace) -> dict[str, Any]:
    """Those that were given. A map file is read now, so that the run does not depend on it later."""
    options = env_options(arguments)
    if options.get("layout", GENERATED) not in (*BUILT_IN, GENERATED):
        options["layout"] = map_text(load_map(options["layout"]))
    given = {"agent": arguments.agent, "env_id": arguments.env, "steps": arguments.steps, "env_options": options}
    given["settings"] = key_values("--set", arguments.set)
    return {name: value for name, value in given.items() if value not in (None, {}) and not isinstance(value, _Default)}


def _resumed_run(arguments: argparse.Namespace) -> Run:
    run = Run.open(arguments.resume)
    if arguments.out is not None and Path(arguments.out).resolve() != run.folder.resolve():
        raise ValueError("a resumed run stays in its folder: leave out --out")
    given = _plan_fields(arguments)
    for name in given.keys() & {"env_options", "settings"}:
        given[name] = getattr(run.plan, name) | given[name]
    plan = dataclasses.replace(run.plan, **given)
    for name in given.keys() - {"steps"}:
        if getattr(plan, name) != getattr(run.plan, name):
            raise ValueError(f"a resumed run keeps its {name}, {getattr(run.plan, name)}: only steps and seeds change")
    return Run(run.folder, plan, list(dict.fromkeys(run.seeds + (arguments.seeds or []))))


def _new_run(arguments: argparse.Namespace) -> Run:
    plan = TrainingConfig(**_plan_fields(arguments))
    if arguments.out is None:
        stem = f"{plan.agent}-{plan.env_id.rpartition(':')[2]}"
        folders = (Path("runs", f"{stem}-{number}") for number in itertools.count(1))
        folder = next(folder for folder in folders if not folder.exists())
    elif (folder := Path(arguments.out)).joinpath(PLAN_NAME).exists():
        raise ValueError(f"{arguments.out!r} holds a run already: go on with --resume, or give another --out")
    elif folder.exists() and (not folder.is_dir() or any(folder.glob("seed-*")) or (folder / "curve.png").exists()):
        raise ValueError(f"--out {arguments.out!r} is in use: give a new or empty folder")
    return Run(folder, plan, arguments.seeds or [1])


def _train(run: Run, workers: Workers, tensorboard: bool) -> None:
    total = run.plan.last_step * len(run.seeds)
    with progress_bar(total, "steps") as bar:
        shown = 0

        def progress(steps: int, score: float) -> None:
            nonlocal shown
            bar.set_postfix_str(f"score {score:.1f}", refresh=False)
            bar.update(steps - bar.n)
            if bar.disable and (line := _PROGRESS_LINES * steps // total) > shown:  # a log file shows no bar
                shown = line
                print(f"{steps:,} of {total:,} steps, score {score:.1f}", file=sys.stderr, flush=True)

        run.train(workers, tensorboard, progress)


def _compare(run: Run, games: int, workers: Workers) -> dict[str, float]:
    """Print the table, and give the rivals' scores. Users tune on this, so it keeps off the test set."""
    plan, rules = run.plan, run.plan.rules
    agents: dict[str, Any] = {
        f"{plan.agent}, seed {seed}": TrainedAgent(rules, policy=file) for seed, file in run.policy_files().items()
    }
    for name in RIVALS:
        try:
            agents[name] = build(name, rules)
        except UnfitError as error:
            print(f"Note: {name} is left out: {error}", file=sys.stderr)
    with progress_bar(games * len(agents), "games") as bar:
        hunts: dict[str, Any] = {"games": games, "seed": _VALIDATION_SEED, "env_options": plan.env_options}
        results: list[Result] = [
            evaluate(agent, plan.env_id, **hunts, workers=workers, progress=bar.update) for agent in agents.values()
        ]
    learned, rivals = results[: len(run.seeds)], results[len(run.seeds) :]
    named = [dataclasses.replace(result, agent=name) for name, result in zip(agents, results, strict=True)]
    print(f"\n{plan.env_id}: {games:,} games each, seed {_VALIDATION_SEED}, [95% intervals]\n")
    print(results_table(named, named[len(learned)]), end="\n\n")
    for rival in rivals:
        print(compare(learned, rival))
    return {rival.agent: rival.score.mean for rival in rivals}


def run(arguments: argparse.Namespace) -> None:
    checks.whole_number("--games", arguments.games, 0, MAX_GAMES)
    if arguments.agent is not None and checks.one_of("agent", arguments.agent, [*KINDS, *TRAINERS]) in TRAINERS:
        return train_recipe.run(arguments, _VALIDATION_SEED)
    training = _new_run(arguments) if arguments.resume is None else _resumed_run(arguments)
    plan, folder, levels = training.plan, shlex.quote(str(training.folder)), {}
    print(f"Training {plan.agent} on {plan.env_id} for {plan.last_step:,} steps, in {folder}", flush=True)
    try:
        with open_workers(arguments.workers) as workers:
            _train(training, workers, arguments.tensorboard)
            if arguments.games:
                levels = _compare(training, arguments.games, workers)
    except KeyboardInterrupt:
        if (training.folder / PLAN_NAME).exists():
            print(f"The finished stages are kept. Go on with: pursuit train --resume {folder}", file=sys.stderr)
        training.draw({})
        raise
    training.draw(levels)
    options = (f"--option={name}={value}" for name, value in (plan.env_options | env_options(arguments)).items())
    flags = shlex.join(["--env", plan.env_id, *options])
    print(f"\nScore it on the test set with: pursuit benchmark {flags} --agents {folder}")
