"""An evaluation as jobs, which any worker can play and a store can keep."""

import functools
import hashlib
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from pursuit_env.errors import InputValueError
from pursuit_env.game import checks
from pursuit_env.game.arrays import Floats, Seeds
from pursuit_env.game.leg import OUTCOMES
from pursuit_env.game.random_streams import seed_series
from pursuit_env.observations import checked_kinds, holds_belief
from pursuit_env.vector import env_bytes

from ...agents.fleets.base import Fleet
from ...agents.player import Player, check_one_model, options_of
from ..statistics.results import Result
from .env_games import slot_count
from .loop import Played, Watcher, play
from .store import Store
from .workers import Workers

MAX_GAMES = 100_000_000
_KEPT_BYTES = 76  # for each hunt of a result
_WORKING_BYTES = 40  # for each hunt, while one result is made or summed up
_GAMES_SINCE = "0.2.0"  # the last release that changed any agent's games. Those kept by an earlier one are played again
_JOB_BYTES = 128 << 20
_OUTCOME_NAMES = np.array([name or "" for name in OUTCOMES])

Name = TypeVar("Name")
Progress = Callable[[int], object]  # is called with the number of hunts in each job that finishes


def game_seeds(seed: int, first: int, count: int) -> Seeds:
    """The seeds of some episodes of a series. They have 48 bits, so that a spreadsheet keeps every digit."""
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
    episodes_a_job: int | None = None  # by default as many as suit the agent

    def __post_init__(self) -> None:
        checks.whole_number("games", self.games, 1, MAX_GAMES)
        checks.whole_number("seed", self.seed, 0)
        if self.player.wipe_every is not None:
            checks.whole_number("wipe_every", self.player.wipe_every, 1)
            if self.player.wrap or holds_belief(self.player.observation):
                raise InputValueError("a memory that lies in wrappers, or in the observation's belief, cannot be wiped")
        check_results_fit([self])

    @property
    def hunts_each(self) -> int:
        """The number of hunts in an episode."""
        return self.player.rules.episode_hunts

    @property
    def episodes(self) -> int:
        """The number of episodes to play."""
        return math.ceil(self.games / self.hunts_each)

    @property
    def hunts(self) -> int:
        """The number of hunts in all the episodes."""
        return self.episodes * self.hunts_each

    @functools.cached_property
    def job_size(self) -> int:
        """The number of episodes in a job.

        It does not depend on the workers, since a stochastic policy's games depend on it.
        """
        if self.episodes_a_job:
            return self.episodes_a_job
        if self.player.attackers:
            return 32
        return self._native_job_size() if self.player.is_native else self._env_job_size()

    def _native_job_size(self) -> int:
        """Our agents have a slot for each episode, so a whole job must fit in memory."""
        agent = self.player.agent
        wanted = min(agent.max_batch, max(16, agent.max_batch // self.hunts_each))
        return min(wanted, self._slots_that_fit(agent.bytes_per_game()))

    def _env_job_size(self) -> int:
        """A user's policy plays a job's episodes in turn, so only its slots must fit in memory."""
        player = self.player
        wanted = 128 if player.rules.hunts else 1024
        if player.wipe_every:  # then all the episodes must begin together
            wanted = slot_count(player, wanted)
        fitting = self._slots_that_fit(env_bytes(player.rules, checked_kinds(player.observation)))
        return wanted if fitting >= slot_count(player, wanted) else min(wanted, fitting)

    def _slots_that_fit(self, players_bytes: int) -> int:
        """The most slots that a job has room for, if the player needs so many bytes for each."""
        rules = self.player.rules
        view_bytes = 24 * rules.rows * rules.cols if rules.generated else 0  # a generated map is part of each view
        slot_bytes = 1 + players_bytes + self.watcher_bytes + 2 * rules.sea_bytes() + view_bytes
        return max(1, _JOB_BYTES // slot_bytes)

    @property
    def firsts(self) -> range:
        """The first episode of each job."""
        return range(0, self.episodes, self.job_size)

    def job(self, first: int) -> tuple[Player, Seeds, Watcher | None]:
        """The arguments of `play` for the job that begins at this episode."""
        episodes = min(self.job_size, self.episodes - first)
        return self.player, self.series(self.seed, first, episodes), self.watcher

    def trial(self) -> Played:
        """Play the first few games. That compiles off the clock, and finds a broken agent before the long work."""
        player, seeds, watcher = self.job(0)
        hunts = min(100, max(5, self.games // 100))
        episodes = max(1, hunts // self.hunts_each)
        return player.device.call(play, player, seeds[:episodes], watcher)

    @functools.cached_property
    def key(self) -> str:
        """The evaluation's name in a store. An agent's code may have changed, so it holds a trial's games."""
        player = self.player
        trial = self.trial()
        setup = (_GAMES_SINCE, options_of(player.rules), player.interface, player.identity, player.wipe_every)
        found = (trial.hunts.tolist(), sorted(trial.watched or ()))
        description = repr((setup, self.episodes, self.job_size, self.seed, found))
        if not player.device.is_cpu:  # its rounding can tip a close choice
            description += player.device.name
        return hashlib.sha256(description.encode()).hexdigest()


def check_results_fit(evaluations: Sequence[Evaluation]) -> None:
    """Refuse evaluations whose results would not all fit in memory at once."""
    hunts = [evaluation.hunts for evaluation in evaluations]
    size = _KEPT_BYTES * sum(hunts) + _WORKING_BYTES * max(hunts, default=0)
    checks.fits_in_memory(f"the results of {sum(hunts):,} games", size)


def _joined(jobs: dict[int, Played]) -> Played:
    """All the jobs of an evaluation as one, from a dict by their first episodes."""
    in_order = [jobs[first] for first in sorted(jobs)]
    measure_names = in_order[0].watched or ()
    return Played(
        hunts=np.concatenate([job.hunts for job in in_order]),
        seconds=sum(job.seconds for job in in_order),
        watched={name: np.concatenate([job.watched[name] for job in in_order]) for name in measure_names},
    )


def _result(evaluation: Evaluation, played: Played) -> Result:
    player = evaluation.player
    hunts = played.hunts
    if not (player.is_native or player.attackers):
        episode_scores = hunts["score"].reshape(evaluation.episodes, -1).mean(axis=1)
        _check_forgetting(evaluation, episode_scores)
    episode_seeds = evaluation.series(evaluation.seed, 0, evaluation.episodes).view(np.int64)
    is_ours = player.is_native or isinstance(player.model, Fleet)
    return Result(
        agent=player.name,
        env_id=evaluation.env_id.removeprefix("pursuit_env:"),
        env_options=evaluation.env_options,
        seeds=episode_seeds.repeat(evaluation.hunts_each),
        scores=hunts["score"].astype(np.int64),
        outcomes=_OUTCOME_NAMES[hunts["outcome"]],
        steps=hunts["steps"].astype(np.int64),
        decision_seconds=played.seconds,
        cheats=player.cheats,
        _rules=player.rules,
        _marks=player.marks,
        lags=hunts["lag"].astype(np.int64),
        seed=evaluation.seed,
        training_seed=player.training_seed,
        training=player.training,
        _kind=player.kind,
        _identity=player.identity,
        played_on=None if is_ours else (player.observation, player.actions),
        wipe_every=player.wipe_every,
        n_attackers=player.attackers,
        measures=played.watched,
    )


def _check_forgetting(evaluation: Evaluation, scores: Floats) -> None:
    """Warn if a slot's later episodes score otherwise than its first, since the policy then carried something over."""
    is_first_in_slot = np.zeros(len(scores), np.bool_)
    for first in evaluation.firsts:
        episodes = min(evaluation.job_size, len(scores) - first)
        is_first_in_slot[first : first + slot_count(evaluation.player, episodes)] = True
    firsts = scores[is_first_in_slot]
    laters = scores[~is_first_in_slot]
    if min(len(firsts), len(laters)) < 20:
        return
    standard_error = scores.std() * np.sqrt(1 / len(firsts) + 1 / len(laters))
    if abs(firsts.mean() - laters.mean()) > 5 * standard_error:
        warnings.warn(
            f"{evaluation.player.name} scores {firsts.mean():.1f} in the games that begin a batch, but "
            f"{laters.mean():.1f} in those that follow another. Its predict must forget at episode_start",
            stacklevel=2,
        )


def _finished_jobs(
    evaluations: Iterable[Evaluation], workers: Workers, store: Store | None
) -> Iterator[tuple[Evaluation, int, Played]]:
    """Give every job as it finishes, with its evaluation and its first episode.

    Those that the store holds come first. The others form one stream, so that no worker waits for an agent to end.
    """
    missing = []
    for evaluation in evaluations:
        kept = set()
        if store:
            kept = store.firsts(evaluation.key)
            for first in kept:
                yield evaluation, first, store.get(evaluation.key, first)
        missing += [(evaluation, first) for first in evaluation.firsts if first not in kept]
    jobs = (evaluation.job(first) for evaluation, first in missing)
    for number, played in workers.run(play, jobs):
        evaluation, first = missing[number]
        if store:
            store.put(evaluation.key, first, played)
        yield evaluation, first, played


def play_agents(
    agents: Mapping[Name, Sequence[Evaluation]],
    workers: Workers,
    store: Store | None = None,
    progress: Progress | None = None,
) -> Iterator[tuple[Name, list[Result]]]:
    """Give each agent's results as soon as all its evaluations are finished. `progress` gets each job's hunts."""
    name_of: dict[Evaluation, Name] = {}
    for name, evaluations in agents.items():
        players = [evaluation.player for evaluation in evaluations]
        check_one_model([(player.name, player.kind, player.training) for player in players])
        name_of |= dict.fromkeys(evaluations, name)

    finished: dict[Evaluation, dict[int, Played]] = {evaluation: {} for evaluation in name_of}
    for evaluation, first, played in _finished_jobs(name_of, workers, store):
        finished[evaluation][first] = played
        if progress:
            progress(len(played.hunts))
        name = name_of[evaluation]
        if all(len(finished[each]) == len(each.firsts) for each in agents[name]):
            yield name, [_result(each, _joined(finished.pop(each))) for each in agents[name]]
