"""Flags that several commands share."""

import argparse
import json
import os
from pathlib import Path
from typing import Any

from tqdm import tqdm

from pursuit_env.game.maps import BUILT_IN, GENERATED
from pursuit_env.game.rules import DEFAULTS
from pursuit_env.tasks import TASKS


def add_env_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--env", default="Pursuit-v0", metavar="ID", help=f"{', '.join(TASKS)} (default: %(default)s)")
    parser.add_argument(
        "--layout", metavar="FILE", help=f"a map of '.' and '#', or one of {', '.join([*BUILT_IN, GENERATED])}"
    )
    parser.add_argument(
        "--option",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help=f"an option of the env; may be repeated: {', '.join(DEFAULTS)}",
    )


def add_worker_arguments(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--workers", type=int, default=1, metavar="N", help="processes to use (default: %(default)s)")
    where.add_argument("--scheduler", dest="workers", metavar="ADDRESS", help="use the Dask cluster at tcp://HOST:PORT")


def key_values(flag: str, items: list[str]) -> dict[str, Any]:
    """KEY=VALUE items. A value is a number, true or false, a [list], or else text."""
    values = {}
    for item in items:
        key, equals, text = (part.strip() for part in item.partition("="))
        if not key or not equals:
            raise ValueError(f"{flag} takes KEY=VALUE, not {item!r}")
        values[key] = text if key == "layout" else _value(text)
    return values


def _value(text: str) -> Any:
    for parse in int, float, lambda text: json.loads(text.lower().replace("(", "[").replace(")", "]")):
        try:
            return parse(text)
        except ValueError:
            continue
    return text


def env_options(arguments: argparse.Namespace) -> dict[str, Any]:
    options = key_values("--option", arguments.option)
    if arguments.layout is not None:
        if "layout" in options:
            raise ValueError("give the map by --layout or by --option layout=, not both")
        options["layout"] = arguments.layout
    return options


def check_writable(flag: str, path: str) -> None:
    """Refuse an output file now, not after the work."""
    folder = Path(path).absolute().parent
    if Path(path).exists() and not Path(path).is_file():
        raise ValueError(f"{flag} {path!r} is not an ordinary file")
    if not folder.is_dir():
        raise FileNotFoundError(f"{flag} {path!r}: its folder does not exist")
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"{flag} {path!r}: its folder is not writable")


def progress_bar(total: int, unit: str) -> tqdm:
    """Drawn on a terminal only, and gone when it is done."""
    return tqdm(total=total, unit=f" {unit}", leave=False, disable=None, dynamic_ncols=True)
