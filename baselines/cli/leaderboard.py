"""Play every agent on the test set of every task, and write the leaderboard with its learning curves.
Each agent's games are kept in --cache, so a second run goes on where the first stopped. Kept games are
played again in full if a sample of them now comes out differently."""

import argparse
import shlex
from pathlib import Path

from pursuit_env.game import checks
from pursuit_env.tasks import TASKS

from ..agents.registry import AGENTS
from ..evaluation.protocol import MAX_GAMES
from ..evaluation.workers import open_workers
from ..experiments.leaderboard import write_leaderboard
from ..experiments.standings import standings
from .arguments import add_worker_arguments, check_writable, progress_bar

PAGE = "docs/leaderboard.md"
GAMES = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="FILE", help=f"its picture goes in images/ beside it (default: {PAGE})")
    parser.add_argument("--envs", metavar="A,B", help="only these tasks")
    parser.add_argument("--agents", metavar="A,B", help="only these agents")
    parser.add_argument("--games", type=int, metavar="N", help=f"for each agent (default: {GAMES})")
    parser.add_argument("--cache", default="runs/leaderboard", metavar="FOLDER", help="(default: %(default)s)")
    add_worker_arguments(parser)


def _chosen(what: str, words: str | None, known: list[str]) -> list[str]:
    if words is None:
        return known
    return list(dict.fromkeys(checks.one_of(what, word.strip(), known) for word in words.split(",")))


def run(arguments: argparse.Namespace) -> None:
    tasks, names = _chosen("env id", arguments.envs, list(TASKS)), _chosen("agent", arguments.agents, list(AGENTS))
    games = GAMES if arguments.games is None else checks.whole_number("--games", arguments.games, 2, MAX_GAMES)
    limits = [f"--{name}={value}" for name in ("envs", "agents", "games") if (value := getattr(arguments, name))]
    if limits and arguments.out is None:
        raise ValueError(f"a part of the leaderboard would replace the whole in {PAGE}: give --out")
    page = PAGE if arguments.out is None else arguments.out
    check_writable("--out", page)
    with open_workers(arguments.workers) as workers, progress_bar(len(tasks) * len(names), "rows") as bar:

        def progress(row: str) -> None:
            bar.set_description(row)
            bar.update()

        board = {task: standings(task, names, games, Path(arguments.cache), workers, progress) for task in tasks}
    write_leaderboard(Path(page), board, games, shlex.join(["pursuit", "leaderboard", *limits]))
    print(f"Wrote {page}")
