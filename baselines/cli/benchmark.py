"""Play every agent on the same hunts. Print its wins, sinkings and mean score with 95% intervals,
and its paired difference in score from CPFAMS."""

import argparse
import dataclasses
import sys
from typing import Any

from ..agents.base import UnfitError
from ..agents.registry import AGENTS
from ..evaluation.comparison import compare
from ..evaluation.protocol import evaluate
from ..evaluation.results import options_text, write_csv
from ..evaluation.workers import open_workers
from ..experiments.entrants import Entrant, load_entrants
from .arguments import add_env_arguments, add_worker_arguments, check_writable, env_options, progress_bar
from .tables import results_table

REFERENCE = "cpfams"
DEFAULT_AGENTS = (REFERENCE, "mean-of-cloud", "random-best", "lookahead", "ppo")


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
            "or your own:",
            "  FOLDER, FILE   what `pursuit train` wrote",
            "  MODEL.zip      a stable-baselines3 model. Loading one runs its code, so use only those that you trust",
            "  MODULE:OBJECT  an object with predict, or a class or function that makes one from an env",
            "",
            "example:",
            "  pursuit benchmark --env PursuitNoisy-v0 --agents cpfams,reflex --option sonar_range=4 --csv games.csv",
        ]
    )


def _entrants(arguments: argparse.Namespace, options: dict[str, Any]) -> dict[str, list[Entrant]]:
    """Make every agent before any plays, so that a mistake costs no time."""
    chosen = arguments.agents is not None
    entrants = {}
    for word in (word.strip() for word in arguments.agents.split(",")) if chosen else DEFAULT_AGENTS:
        try:
            entrants[word] = load_entrants(word, arguments.env, options)
        except UnfitError as error:
            if chosen:
                raise
            print(f"Note: {word} is left out: {error}", file=sys.stderr)
    return entrants


def run(arguments: argparse.Namespace) -> None:
    options = env_options(arguments)
    groups = _entrants(arguments, options)
    if arguments.csv is not None:
        check_writable("--csv", arguments.csv)
    listed = [entrant for group in groups.values() for entrant in group]
    everyone = listed if REFERENCE in groups else load_entrants(REFERENCE, arguments.env, options) + listed
    results = {}
    with open_workers(arguments.workers) as workers, progress_bar(arguments.games * len(everyone), "games") as bar:
        for entrant in everyone:
            bar.set_description(entrant.name)
            result = evaluate(
                entrant.agent,
                arguments.env,
                games=arguments.games,
                seed=arguments.seed,
                env_options=entrant.env_options,
                workers=workers,
                progress=bar.update,
            )
            results[entrant.name] = dataclasses.replace(result, agent=entrant.name)
    shown = [results[entrant.name] for entrant in listed]
    if arguments.csv is not None:
        write_csv(arguments.csv, shown)
    task = f"{arguments.env} {options_text(options)}" if options else arguments.env
    print(f"{task}: {arguments.games:,} games each, seed {arguments.seed}, [95% intervals]\n")
    print(results_table(shown, results[REFERENCE]))
    for word, group in groups.items():
        if len(group) > 1:
            seeds = [dataclasses.replace(results[entrant.name], agent=word) for entrant in group]
            print(f"\n{compare(seeds, results[REFERENCE])}")
