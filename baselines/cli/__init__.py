"""The `pursuit` command. Each module here has `add_arguments(parser)` and `run(arguments)`."""

import argparse
import importlib
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from pursuit_env import __version__
from pursuit_env.errors import InputError

COMMANDS = {
    "benchmark": "compare agents on the same hunts",
    "train": "train a policy, and compare it with the classical agents",
    "profile": "measure a memory model's recall, its weighing of evidence and its state tracking",
    "leaderboard": "score every agent on every task, and write the pages",
    "probe": "decode the exact belief from an agent's memory",
    "play": "hunt in a window, or watch an agent",
    "record": "write an agent's hunt as a GIF, or as a figure for a paper",
    "sweep": "play a grid of agents and options from a TOML file",
    "reproduce": "rerun the experiments of the thesis",
}


def _parser(words: Sequence[str]) -> argparse.ArgumentParser:
    """The parser of all the commands, with the flags of the one that `words` begin with."""
    parser = argparse.ArgumentParser(prog="pursuit", description="Agents and experiments for pursuit-env.")
    parser.add_argument("--version", action="version", version=f"pursuit-env {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        if words and words[0] == name:  # import only what this command needs
            module = importlib.import_module(f".{name}", __package__)
            command.description = module.__doc__
            command.set_defaults(run=module.run)
            module.add_arguments(command)
    return parser


class _Terminated(KeyboardInterrupt):
    """SIGTERM, by which a cluster ends a job, is taken as Ctrl-C is."""


def _terminate(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second one must not cut the cleaning up short
    raise _Terminated


@contextmanager
def _as_a_command() -> Iterator[None]:
    """Make output, warnings and SIGTERM behave as a command's should, for the length of a block."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # a user's words may hold letters that its encoding lacks
            stream.reconfigure(errors="backslashreplace")
    with ExitStack() as restore:
        restore.callback(setattr, warnings, "formatwarning", warnings.formatwarning)
        warnings.formatwarning = lambda message, *_, **__: f"pursuit: warning: {message}\n"
        if threading.current_thread() is threading.main_thread():
            earlier_handler = signal.signal(signal.SIGTERM, _terminate)
            restore.callback(signal.signal, signal.SIGTERM, earlier_handler)
        yield


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and give its exit status. After a signal that is 128 plus its number, as in a shell."""
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        with _as_a_command():
            arguments = _parser(words).parse_args(words or ["--help"])
            arguments.run(arguments)
            sys.stdout.flush()
    except KeyboardInterrupt as interrupt:
        print("pursuit: interrupted", file=sys.stderr)
        return 143 if isinstance(interrupt, _Terminated) else 130
    except BrokenPipeError:
        # Python flushes the output once more as it exits, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        is_expected = isinstance(error, InputError | OSError | ImportError)
        if os.environ.get("PURSUIT_TRACEBACK") or not (is_expected or hasattr(error, "users_traceback")):
            raise
        print(f"pursuit: error: {getattr(error, 'users_traceback', error)}", file=sys.stderr)
        return 2
    return 0
