"""The `pursuit` command. Each module here has `add_arguments(parser)` and `run(arguments)`."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from pursuit_env import __version__

COMMANDS = {
    "benchmark": "compare agents on the same hunts",
    "train": "train a policy, and compare it with the classical agents",
    "leaderboard": "score every agent on every task, and write the page",
    "play": "hunt in a window, or watch an agent",
    "record": "write an agent's hunt as a GIF",
    "sweep": "play a grid of agents and options from a TOML file",
    "reproduce": "rerun the experiments of the thesis",
}


def _parser(words: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pursuit", description="Agents and experiments for pursuit-env.")
    parser.add_argument("--version", action="version", version=f"pursuit-env {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        if name in words[:1]:  # import only what this command needs
            module = importlib.import_module(f".{name}", __package__)
            command.description = module.__doc__
            command.set_defaults(run=module.run)
            module.add_arguments(command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        arguments = _parser(words).parse_args(words or ["--help"])
        arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("pursuit: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, TypeError, OSError, ImportError) as error:
        if os.environ.get("PURSUIT_TRACEBACK"):
            raise
        print(f"pursuit: error: {error}", file=sys.stderr)
        return 2
    return 0
