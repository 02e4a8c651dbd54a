"""Play every agent on the test set of every task, and write the leaderboard's two pages.
A part of it, from --envs, --agents or --games, has only the page by task.
Each agent's games are kept in --cache, so a second run goes on where the first stopped. Kept games are
played again in full if a sample of them now comes out differently."""

import argparse
import shlex
from pathlib import Path

from pursuit_env.errors import InputValueError
from pursuit_env.game import checks
from pursuit_env.tasks import TASKS

from ..agents.registry import AGENTS
from ..agents.spec_text import split_specs
from ..evaluation.playing.jobs import MAX_GAMES
from ..evaluation.playing.workers import open_workers
from ..experiments.benchmark import STORE_NAME
from ..experiments.leaderboard.board import play_board
from ..experiments.leaderboard.front_page import tasks_page_beside, write_front_page
from ..experiments.leaderboard.tasks_page import write_tasks_page
from .arguments import add_worker_arguments, count
from .output import check_writable, note, progress_bar

PAGE = "docs/leaderboard.md"
GAMES = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="FILE", help=f"its pictures go in images/ beside it (default: {PAGE})")
    parser.add_argument("--envs", metavar="A,B", help="only these tasks")
    parser.add_argument("--agents", metavar="A,B", help="only these agents, which may be your own")
    parser.add_argument("--games", type=count, metavar="N", help=f"for each agent (default: {GAMES})")
    parser.add_argument("--cache", default="runs/leaderboard", metavar="FOLDER", help="(default: %(default)s)")
    add_worker_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    tasks = list(TASKS) if arguments.envs is None else split_specs(arguments.envs)
    specs = list(AGENTS) if arguments.agents is None else split_specs(arguments.agents)
    games = GAMES if arguments.games is None else checks.whole_number("--games", arguments.games, 2, MAX_GAMES)
    limiting_flags = {"--envs": arguments.envs, "--agents": arguments.agents, "--games": arguments.games}
    limits = [f"{flag}={value}" for flag, value in limiting_flags.items() if value]
    if limits and arguments.out is None:
        raise InputValueError(f"a part of the leaderboard would replace the whole in {PAGE}: give --out")
    out = PAGE if arguments.out is None else arguments.out
    inputs = [Path(arguments.cache, STORE_NAME)]
    check_writable("--out", out, inputs=inputs)
    page = Path(out)
    tasks_page = page if limits else tasks_page_beside(page)
    check_writable("--out", tasks_page, inputs=inputs)
    command = shlex.join(["pursuit", "leaderboard", *limits])
    try:
        with open_workers(arguments.workers) as workers, progress_bar(len(tasks) * len(specs), "rows") as bar:
            board = play_board(tasks, specs, games, Path(arguments.cache), workers, bar.update)
    except KeyboardInterrupt:
        note("The finished games are kept. Run the same command again to go on.")
        raise
    if not limits:
        write_front_page(page, command)
        print(f"Wrote {page}")
    write_tasks_page(tasks_page, board, games, command)
    print(f"Wrote {tasks_page}")
