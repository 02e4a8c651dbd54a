"""The one loop that plays games, for benchmarks, sweeps, tuning, fleets and the window."""

import copy
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from itertools import count, islice
from typing import Any, NamedTuple, cast

import numpy as np

from pursuit_env.errors import InputTypeError, InputValueError
from pursuit_env.game.arrays import Records, Seeds

from ...agents.fleets.base import Fleet
from ...agents.importing import blaming
from ...agents.player import Player
from ...agents.policy import Actions, Policy, PolicyState
from ...agents.sb3_models import takes_masks
from ...agents.users_modules import switch_to
from .env_games import EnvGames
from .games import Games, NativeGames
from .randomness import seeded_globals
from .threads import one_thread

_warmed_up: set[str] = set()  # the kinds of agent whose kernels this process has loaded


class Decision(NamedTuple):
    """The moment when the agent has chosen, and the games have not moved yet.

    Only the slots in `games.counted` matter.
    """

    games: Games
    state: PolicyState  # the agent's, once it has taken the observations
    actions: Actions


# Goes through all the decisions of a job, and gives what it found.
Watcher = Callable[[Player, Iterator[Decision]], Any]


class Played(NamedTuple):
    """What one job gives back."""

    hunts: Records  # HUNT records, episode by episode
    seconds: float  # the processor time that the agent took
    watched: Any = None  # what the job's watcher gave


def open_games(player: Player, seeds: Seeds) -> Games:
    """Start an episode for each seed, in the form that the player plays."""
    if player.is_native:
        return NativeGames(player.rules, seeds, full_view=player.observation == "state")
    games = EnvGames(player, seeds)
    _check_spaces(player, games)
    return games


def _check_spaces(player: Player, games: Games) -> None:
    """Refuse a policy whose spaces are not the env's. One with 121 offsets would play them as cells, and just lose."""
    hint = (
        f"Here observation={player.observation!r} and actions={player.actions!r}: "
        "give the env options that it was trained with, and any wrap"
    )
    env_actions = getattr(games.action_space, "n", 0)
    policy_actions = getattr(getattr(player.model, "action_space", None), "n", env_actions)
    if policy_actions != env_actions:
        raise InputValueError(f"the policy has {policy_actions} actions, but the env has {env_actions}. {hint}")

    space = getattr(player.model, "observation_space", None)
    shape = getattr(space, "shape", None)
    given = games.observation_space
    if not shape or not given.shape:
        return
    if sorted(shape) != sorted(given.shape):  # SB3 moves an image's channels by itself
        raise InputValueError(
            f"the policy takes observations of shape {shape}, but the env gives {given.shape}. {hint}"
        )
    if shape == given.shape and space != given:
        warnings.warn(f"the policy is for observations in {space}, but the env gives {given}. {hint}", stacklevel=2)


def _is_wiped(player: Player, step: int) -> bool:
    """Whether the memory is wiped before a decision. A job with wipes begins all its episodes together."""
    return player.wipe_every is not None and step > 0 and step % player.wipe_every == 0


def _native_decisions(player: Player, games: Games) -> Iterator[Decision]:
    """The decisions of one of our agents. Its draws in an episode come from that episode's seed, whatever the batch."""
    agent = player.agent
    state = agent.begin(games.seeds)
    clock = agent.device.clock
    for step in count():
        began = clock()
        if _is_wiped(player, step):
            actions = agent.act_afresh(state, games.observations, games.counted)
        else:
            actions = agent.act(state, games.observations, games.starts, games.counted)
        games.decision_seconds += clock() - began
        yield Decision(games, state, actions)


def _model_for_job(player: Player, first_seed: int) -> Policy:
    """The object whose `predict` plays one job, which is a copy wherever playing would change it."""
    model = player.model
    if player.copied:
        with suppress(TypeError, RuntimeError):  # one that holds an open file or a session, say, plays as it is
            model = copy.deepcopy(model)
    if hasattr(model, "exploration_rate"):  # DQN explores by the generator of its action space
        dqn: Any = copy.copy(model)
        dqn.action_space = copy.deepcopy(dqn.action_space)
        dqn.action_space.seed(first_seed)
        model = dqn
    return model


def _predicted_decisions(player: Player, games: EnvGames) -> Iterator[Decision]:
    """The decisions of a user's policy or of a fleet, through its `predict`."""
    model = _model_for_job(player, int(games.seeds[0]))
    is_masked = takes_masks(model) and not player.attackers
    state = None
    for step in count():
        if _is_wiped(player, step):
            state = None
            games.starts = np.ones_like(games.starts)
        if player.attackers and games.starts[0]:  # a fleet plays one game at a time
            state = None
            if isinstance(model, Fleet):
                model.reseed(int(games.seeds[games.entries[0]]))
        masks = {"action_masks": games.masks()} if is_masked else {}
        began = time.process_time()
        answer = model.predict(
            games.observations, state=state, episode_start=games.starts, deterministic=player.deterministic, **masks
        )
        games.decision_seconds += (time.process_time() - began) * games.counted.mean()
        if not isinstance(answer, tuple) or len(answer) != 2:
            raise InputTypeError(f"predict must return (actions, state), not {type(answer).__name__}")
        actions, state = answer
        yield Decision(games, state, actions)


def decisions(player: Player, games: Games) -> Iterator[Decision]:
    """Play the games to their ends, pausing at each decision."""
    choices = (
        _native_decisions(player, games) if player.is_native else _predicted_decisions(player, cast(EnvGames, games))
    )
    while not games.is_over:
        decision = next(choices)
        yield decision
        games.step(decision.actions)


def _warm_up(player: Player, seeds: Seeds) -> None:
    """Make two decisions off the clock, once in each process, since loading kernels is no part of a decision's time."""
    agent = player.agent
    key = repr((type(agent), agent.name, agent.options))
    if key not in _warmed_up:
        _warmed_up.add(key)
        one_game = open_games(player, seeds[:1])
        list(islice(decisions(player, one_game), 2))


def play(player: Player, seeds: Seeds, watcher: Watcher | None = None) -> Played:
    """Play one job. What it gives depends on nothing but its arguments."""
    with ExitStack() as context:
        if player.is_native:
            context.enter_context(one_thread())
            _warm_up(player, seeds)
        else:
            context.enter_context(blaming(f"the agent {player.name!r}"))
            context.enter_context(seeded_globals(int(seeds[0])))
            if player.home:
                switch_to(player.home)
        games = open_games(player, seeds)
        context.callback(games.close)
        job_decisions = decisions(player, games)
        watched = watcher(player, job_decisions) if watcher else None
        for _ in job_decisions:  # any that no watcher has gone through
            pass
    return Played(games.hunts, games.decision_seconds, watched)
