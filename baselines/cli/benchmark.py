"""Play every agent on the same hunts. Print its wins, sinkings and mean score with 95% intervals,
and its paired difference in score from CPFAMS."""

import argparse
import dataclasses
import sys
from typing import Any

from pursuit_env.tasks import ADAPTER_OPTIONS, task_rules

from ..agents.base import UnfitError
from ..agents.registry import AGENTS, build
from ..benchmark.evaluation import evaluate
from ..benchmark.results import options_text, write_csv
from ..benchmark.workers import open_workers
from .arguments import add_env_arguments, add_worker_arguments, check_writable, env_options, progress_bar
from .tables import results_table

REFERENCE = "cpfams"
DEFAULT_AGENTS = (REFERENCE, "mean-of-cloud", "random-best", "lookahead")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_env_arguments(parser)
    parser.add_argument("--agents", metavar="A,B", help=f"see the list below (default: {','.join(DEFAULT_AGENTS)})")
    parser.add_argument("--games", type=int, default=10_000, metavar="N", help="for each agent (default: %(default)s)")
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="0, the default, is the test set: tune on others"
    )
    parser.add_argument("--csv", metavar="FILE", help="also write a row for each game")
    add_worker_arguments(parser)
    parser.epilog = "\n".join(
        [
            "agents:",
            *(f"  {name:15}{entry.summary}" for name, entry in AGENTS.items()),
            "",
            "example:",
            "  pursuit benchmark --env PursuitNoisy-v0 --agents cpfams,reflex --option sonar_range=4 --csv games.csv",
        ]
    )


def _agents(arguments: argparse.Namespace, options: dict[str, Any]) -> dict[str, Any]:
    """Make every agent before any plays, so that a mistake costs no time."""
    rules = task_rules(arguments.env, **options)
    chosen = arguments.agents is not None
    agents = {}
    for name in (name.strip() for name in arguments.agents.split(",")) if chosen else DEFAULT_AGENTS:
        try:
            agents[name] = build(name, rules)
        except UnfitError as error:
            if chosen:
                raise
            print(f"Note: {name} is left out: {error}", file=sys.stderr)
    return agents


def run(arguments: argparse.Namespace) -> None:
    options = env_options(arguments)
    agents = _agents(arguments, options)
    if arguments.csv is not None:
        check_writable("--csv", arguments.csv)
    rules_only = {name: value for name, value in options.items() if name not in ADAPTER_OPTIONS}
    everyone = {REFERENCE: REFERENCE} | agents
    results = {}
    with open_workers(arguments.workers) as workers, progress_bar(arguments.games * len(everyone), "games") as bar:
        for name, agent in everyone.items():
            bar.set_description(name)
            result = evaluate(
                agent,
                arguments.env,
                games=arguments.games,
                seed=arguments.seed,
                env_options=rules_only,
                workers=workers,
                progress=bar.update,
            )
            results[name] = dataclasses.replace(result, agent=name)
    shown = [results[name] for name in agents]
    if arguments.csv is not None:
        write_csv(arguments.csv, shown)
    task = f"{arguments.env} {options_text(options)}" if options else arguments.env
    print(f"{task}: {arguments.games:,} games each, seed {arguments.seed}, [95% intervals]\n")
    print(results_table(shown, results[REFERENCE]))
