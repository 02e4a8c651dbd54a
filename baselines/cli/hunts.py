"""Flags that `play` and `record` share."""

import argparse
from typing import Any

from pursuit_env.game import checks
from pursuit_env.game.rules import DEFAULTS
from pursuit_env.tasks import rule_options, task_options

from ..agents.registry import AGENTS
from ..viewing.watched_game import BELIEF_VIEWS
from .arguments import add_env_arguments, env_options


def add_hunt_arguments(parser: argparse.ArgumentParser, belief: str, example: str) -> None:
    parser.add_argument(
        "--agent-option",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="such as particles=100; may be repeated",
    )
    add_env_arguments(parser)
    parser.add_argument("--stationary", action="store_true", help="the target never moves")
    parser.add_argument(
        "--belief", choices=BELIEF_VIEWS, default=belief, help="the belief drawn (default: %(default)s)"
    )
    agents = [f"  {name:15}{entry.summary}" for name, entry in AGENTS.items()]
    parser.epilog = "\n".join(["agents:", *agents, "", "example:", f"  {example}"])


def hunt_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options of the rules, with the id's own filled in."""
    given = env_options(arguments)
    for name in given:
        checks.one_of("option", name, DEFAULTS)
    if arguments.stationary and given.setdefault("target", "stationary") != "stationary":
        raise ValueError(f"--stationary contradicts --option target={given['target']}")
    return rule_options(task_options(arguments.env, **given))
