"""Every agent's games on the test set of a task, kept on disk so that a leaderboard can be resumed."""

import contextlib
import dataclasses
import zipfile
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pursuit_env.files import replacing
from pursuit_env.tasks import task_rules

from ..agents.base import Agent, UnfitError
from ..agents.neural.agent import TrainedAgent, shipped_files
from ..agents.neural.inputs import KINDS
from ..agents.neural.policy_file import SavedPolicy
from ..agents.registry import build
from ..evaluation.intervals import Interval, mean_interval
from ..evaluation.protocol import evaluate
from ..evaluation.results import Result
from ..evaluation.workers import Workers

FORMAT = 1
SLOW_AGENTS = {"pomcp": 5}  # each plays one in so many of the games
_REPLAYED = 100  # one in so many kept games is played again, to see that the agent has not changed
_BY_GAME = ("seeds", "scores", "outcomes", "steps")


@dataclass(frozen=True)
class Standing:
    """An agent on a task. A trained one has a result and a policy for each training seed."""

    results: list[Result]
    policies: list[SavedPolicy]

    @property
    def name(self) -> str:
        return self.results[0].agent

    @property
    def games(self) -> int:
        return len(self.results[0].scores)

    @property
    def score(self) -> Interval:
        return mean_interval(np.array([result.scores for result in self.results]))

    @property
    def win_rate(self) -> Interval:
        if len(self.results) == 1:
            return self.results[0].win_rate
        return Interval(*np.clip(mean_interval(np.array([result.wins for result in self.results])), 0, 1))

    @property
    def legs(self) -> float:
        return float(np.mean([result.steps for result in self.results]))

    @property
    def seconds_per_decision(self) -> float:
        return float(np.mean([result.decision_seconds for result in self.results])) / self.games / self.legs

    def minus(self, other: "Standing") -> Interval:
        """The paired difference in score, over the games that both played."""
        games = min(self.games, other.games)
        return mean_interval(*(np.array([result.scores[:games] for result in side.results]) for side in (self, other)))


def _kept(path: Path, replay: Result, games: int) -> Result | None:
    with contextlib.suppress(OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error):
        with np.load(path) as stored:
            by_game: dict[str, Any] = {name: stored[name] for name in _BY_GAME}
            seconds, version = float(stored["seconds"]), stored["format"]
        same = all(np.array_equal(by_game[name][: len(replay.seeds)], getattr(replay, name)) for name in _BY_GAME)
        if same and version == FORMAT and len(by_game["seeds"]) == games:
            return dataclasses.replace(replay, **by_game, decision_seconds=seconds)
    return None


def _result(agent: Agent, env_id: str, games: int, path: Path, workers: Workers) -> Result:
    replay = evaluate(agent, env_id, games=min(games, max(5, games // _REPLAYED)))  # it also compiles, off the clock
    if kept := _kept(path, replay, games):
        return kept
    result = evaluate(agent, env_id, games=games, workers=workers)
    by_game = {name: getattr(result, name) for name in _BY_GAME}
    with replacing(path) as scratch:
        np.savez_compressed(scratch, format=FORMAT, seconds=result.decision_seconds, **by_game)
    return result


def standings(
    env_id: str, names: Iterable[str], games: int, cache: Path, workers: Workers, progress: Callable[[str], Any]
) -> list[Standing]:
    """Those of the named agents that can play the task, best first."""
    rules, found = task_rules(env_id), []
    cache.mkdir(parents=True, exist_ok=True)
    for name in names:
        progress(f"{name} on {env_id}")
        seeds = shipped_files(name, env_id) if name in KINDS else {}
        try:
            agents = {f"{name}.{env_id}.{seed}": build(name, rules, training_seed=seed) for seed in seeds}
            agents = agents or {f"{name}.{env_id}": build(name, rules)}
        except UnfitError:
            continue
        count = min(games, max(2, games // SLOW_AGENTS.get(name, 1)))
        results = [_result(agent, env_id, count, cache / f"{key}.npz", workers) for key, agent in agents.items()]
        found.append(Standing(results, [agent.policy for agent in agents.values() if isinstance(agent, TrainedAgent)]))
    return sorted(found, key=lambda standing: -standing.score.mean)
