"""An evaluation as jobs, which any worker can play and a store can keep."""

import functools
import hashlib
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from pursuit_env.game import checks
from pursuit_env.game.arrays import Floats, Seeds
from pursuit_env.game.leg import OUTCOMES
from pursuit_env.game.random_streams import seed_series
from pursuit_env.observations import checked_kinds, holds_belief
from pursuit_env.vector import env_bytes
from pursuit_env.version import __version__

from ...agents.player import Player, options_of
from ..statistics.results import Result
from .env_games import slot_count
from .games import HUNT
from .loop import Played, Watcher, play
from .store import Store
from .workers import Workers

MAX_GAMES = 100_000_000
_KEPT_BYTES, _WORKING_BYTES = 76, 40  # for each hunt of a result, and while one result is made or summed up
Name = TypeVar("Name")
_JOB_BYTES = 128 << 20
_OUTCOME_NAMES = np.array([name or "" for name in OUTCOMES])


def game_seeds(seed: int, first: int, count: int) -> Seeds:
    """Seeds of 48 bits, so that a spreadsheet keeps every digit."""
    return seed_series(seed, "benchmark", first, count) >> np.uint64(16)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One player on the first `games` hunts of a series, rounded up to whole episodes."""

    player: Player
    env_id: str
    env_options: dict[str, Any]  # as the user gave them
    games: int
    seed: int
    watcher: Watcher | None = None  # gives a dict of arrays, which are joined job by job into the result's measures
    watcher_bytes: int = 0  # for each slot
    series: Callable[[int, int, int], Seeds] = game_seeds  # tuning has its own, which no benchmark plays

    def __post_init__(self) -> None:
        checks.whole_number("games", self.games, 1, MAX_GAMES)
        checks.whole_number("seed", self.seed, 0)
        if (player := self.player).wipe_every is not None:
            checks.whole_number("wipe_every", player.wipe_every, 1)
            if player.wrap or holds_belief(player.observation):
                raise ValueError("a memory that lies in wrappers, or in the observation's belief, cannot be wiped")
        check_results_fit([self])

    @property
    def hunts_each(self) -> int:
        return self.player.rules.hunts or 1

    @property
    def episodes(self) -> int:
        return -(-self.games // self.hunts_each)

    @property
    def hunts(self) -> int:
        return self.episodes * self.hunts_each

    @functools.cached_property
    def job_size(self) -> int:
        """In episodes. It does not depend on the workers, since a stochastic policy's games depend on it."""
        player, rules = self.player, self.player.rules
        if player.attackers:
            return 32
        if player.is_native:
            own, most = player.model.bytes_per_game(), player.model.max_batch
            most = min(most, max(16, most // self.hunts_each))
        else:
            own, most = env_bytes(rules, checked_kinds(player.observation)), 128 if rules.hunts else 1024
            most = slot_count(player, most) if player.wipe_every else most
        views = 24 * rules.rows * rules.cols * rules.generated
        fitting = max(1, _JOB_BYTES // (1 + own + self.watcher_bytes + 2 * rules.sea_bytes() + views))
        return most if not player.is_native and fitting >= slot_count(player, most) else min(most, fitting)

    @property
    def firsts(self) -> range:
        """The first episode of each job."""
        return range(0, self.episodes, self.job_size)

    def job(self, first: int) -> tuple[Player, Seeds, Watcher | None]:
        return self.player, self.series(self.seed, first, min(self.job_size, self.episodes - first)), self.watcher

    @functools.cached_property
    def key(self) -> str:
        """Its name in a store. An agent's code may have changed, so the key holds a trial of its first games.

        The trial also compiles off the clock, and finds a broken agent before the long work.
        """
        player, seeds, watcher = self.job(0)
        trial = play(player, seeds[: min(100, max(5, self.games // 100)) // self.hunts_each or 1], watcher)
        decisive = __version__, options_of(player.rules), player.interface, player.identity, player.wipe_every
        found = trial.hunts.tolist(), sorted(trial.watched or ())
        return hashlib.sha256(repr((decisive, self.episodes, self.job_size, self.seed, found)).encode()).hexdigest()


def result_bytes(evaluations: Sequence[Evaluation]) -> int:
    hunts = [evaluation.hunts for evaluation in evaluations]
    return _KEPT_BYTES * sum(hunts) + _WORKING_BYTES * max(hunts, default=0)


def check_results_fit(evaluations: Sequence[Evaluation]) -> None:
    """For results that are all held at once."""
    hunts = sum(evaluation.hunts for evaluation in evaluations)
    checks.fits_in_memory(f"the results of {hunts:,} games", result_bytes(evaluations))


@dataclass
class _Tally:
    evaluation: Evaluation
    hunts: Any
    watched: dict[int, dict[str, Any]] = field(default_factory=dict)  # by job
    seconds: float = 0.0
    done: int = 0

    def add(self, first: int, played: Played) -> None:
        place = slice(start := first * self.evaluation.hunts_each, start + len(played.hunts))
        self.hunts[place] = played.hunts
        self.watched[first] = played.watched or {}
        self.seconds += played.seconds
        self.done += len(played.hunts)

    def result(self) -> Result:
        evaluation, player = self.evaluation, self.evaluation.player
        if not (player.is_native or player.attackers):
            _check_forgetting(evaluation, self.hunts["score"].reshape(evaluation.episodes, -1).mean(1))
        seeds = evaluation.series(evaluation.seed, 0, evaluation.episodes).view(np.int64)
        return Result(
            agent=player.name,
            env_id=evaluation.env_id.removeprefix("pursuit_env:"),
            env_options=evaluation.env_options,
            seeds=seeds if evaluation.hunts_each == 1 else seeds.repeat(evaluation.hunts_each),
            scores=self.hunts["score"].astype(np.int64),
            outcomes=_OUTCOME_NAMES[self.hunts["outcome"]],
            steps=self.hunts["steps"].astype(np.int64),
            decision_seconds=self.seconds,
            cheats=player.cheats,
            _rules=player.rules,
            _caveat=player.caveat,
            lags=self.hunts["lag"].astype(np.int64) if player.rules.hunts else np.zeros(len(self.hunts), np.int64),
            seed=evaluation.seed,
            training_seed=player.training_seed,
            wipe_every=player.wipe_every,
            n_attackers=player.attackers,
            measures={
                name: np.concatenate([self.watched[first][name] for first in evaluation.firsts])
                for name in self.watched[0]
            },
        )


def _check_forgetting(evaluation: Evaluation, scores: Floats) -> None:
    """A slot plays many episodes in turn. If the later ones score otherwise, something was carried over."""
    is_first = np.zeros(len(scores), np.bool_)
    for first in evaluation.firsts:
        is_first[first:][: slot_count(evaluation.player, min(evaluation.job_size, len(scores) - first))] = True
    firsts, laters = scores[is_first], scores[~is_first]
    if min(len(firsts), len(laters)) >= 20:
        error = scores.std() * np.sqrt(1 / len(firsts) + 1 / len(laters))
        if abs(firsts.mean() - laters.mean()) > 5 * error:
            warnings.warn(
                f"{evaluation.player.name} scores {firsts.mean():.1f} in the games that begin a batch, but "
                f"{laters.mean():.1f} in those that follow another. Its predict must forget at episode_start",
                stacklevel=2,
            )


def _play_all(
    evaluations: Sequence[Evaluation],
    workers: Workers,
    store: Store | None = None,
    progress: Callable[[int], Any] | None = None,
) -> Iterator[tuple[int, Result]]:
    """Give each evaluation's number and result as it finishes, first those that the store holds whole.

    Their jobs form one stream, so that no worker waits for an evaluation to end. `progress` is called with each
    job's hunts. Only the evaluations that are being played hold their games in memory.
    """
    tallies: dict[int, _Tally] = {}
    in_flight: list[tuple[int, int]] = []

    def add(number: int, first: int, played: Played) -> bool:
        if number not in tallies:
            tallies[number] = _Tally(evaluations[number], np.empty(evaluations[number].hunts, HUNT))
        tallies[number].add(first, played)
        if progress:
            progress(len(played.hunts))
        return tallies[number].done == evaluations[number].hunts

    kept = [store.firsts(evaluation.key) if store else set() for evaluation in evaluations]
    for number, evaluation in enumerate(evaluations):
        for first in sorted(kept[number]):
            if store and add(number, first, store.get(evaluation.key, first)):
                yield number, tallies.pop(number).result()

    def jobs() -> Iterator[tuple[Any, ...]]:
        for number, evaluation in enumerate(evaluations):
            for first in evaluation.firsts:
                if first not in kept[number]:
                    in_flight.append((number, first))
                    yield evaluation.job(first)

    for place, played in workers.run(play, jobs()):
        number, first = in_flight[place]
        if store:
            store.put(evaluations[number].key, first, played)
        if add(number, first, played):
            yield number, tallies.pop(number).result()


def play_agents(
    agents: Mapping[Name, Sequence[Evaluation]],
    workers: Workers,
    store: Store | None = None,
    progress: Callable[[int], Any] | None = None,
) -> Iterator[tuple[Name, list[Result]]]:
    """Give each agent's results, one for each of its evaluations, as soon as they are all finished."""
    places = [(name, place) for name, evaluations in agents.items() for place in range(len(evaluations))]
    finished: dict[Name, dict[int, Result]] = {}
    for number, result in _play_all([agents[name][place] for name, place in places], workers, store, progress):
        name, place = places[number]
        finished.setdefault(name, {})[place] = result
        if len(finished[name]) == len(agents[name]):
            yield name, [result for _, result in sorted(finished.pop(name).items())]
