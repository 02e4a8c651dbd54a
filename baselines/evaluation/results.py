"""One agent's games, and the CSV that holds them."""

import csv
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pursuit_env.files import replacing
from pursuit_env.game.jit import Array
from pursuit_env.game.rules import Rules
from pursuit_env.version import __version__

from .intervals import Interval, mean_interval, share_interval

CSV_COLUMNS = ("env", "options", "version", "agent", "game", "seed", "outcome", "score", "steps")


@dataclass(frozen=True, eq=False)
class Result:
    """One entry a game in each array. `env.reset(seed=result.seeds[i])` starts game `i` again."""

    agent: str
    env_id: str
    env_options: dict[str, Any]
    seeds: Array
    scores: Array
    outcomes: Array  # "kill", "sunk" or "out_of_fuel"
    steps: Array
    decision_seconds: float  # the processor time that the agent took, over all games
    cheats: bool  # it saw the hidden state
    _rules: Rules = field(repr=False)
    _caveat: str = field(default="", repr=False)

    @property
    def wins(self) -> Array:
        return self.outcomes == "kill"

    @property
    def score(self) -> Interval:
        return mean_interval(self.scores)

    @property
    def win_rate(self) -> Interval:
        return share_interval(self.wins)

    @property
    def sunk_rate(self) -> Interval:
        return share_interval(self.outcomes == "sunk")

    @property
    def label(self) -> str:
        """The agent's name, with any warning that a table should carry."""
        notes = ", ".join(filter(None, ["cheats" * self.cheats, self._caveat]))
        return f"{self.agent} ({notes})" if notes else self.agent

    def __repr__(self) -> str:
        return (
            f"{self.label} on {self.env_id}, {len(self.scores):,} games: score {self.score:.1f}, "
            f"wins {self.win_rate:.1%}, sunk {self.sunk_rate:.1%} (95% intervals)"
        )


def as_text(value: str) -> str:
    """A user's text for a CSV cell, kept from being read as a formula by a spreadsheet."""
    return f"'{value}" if value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n")) else value


def options_text(options: dict[str, Any]) -> str:
    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.generic | np.ndarray) else os.fspath(value)

    return json.dumps(options, sort_keys=True, ensure_ascii=False, default=plain)


def write_csv(path: str | os.PathLike[str], results: Iterable[Result]) -> None:
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(CSV_COLUMNS)
        for result in results:
            shared = (as_text(result.env_id), options_text(result.env_options), __version__, as_text(result.agent))
            games = zip(result.seeds, result.outcomes, result.scores, result.steps, strict=True)
            writer.writerows((*shared, game, *values) for game, values in enumerate(games))
