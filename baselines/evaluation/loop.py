"""Playing one batch of games to their ends."""

import inspect
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pursuit_env.game.batch import Batch
from pursuit_env.game.jit import Array
from pursuit_env.game.leg import RUNNING
from pursuit_env.game.stepping import SKIP

from ..agents.base import Agent
from .wrapping import wrapped_games

PLAYED = np.dtype([("outcome", np.int8), ("pool", np.int32), ("legs", np.int32)])

# The games as PLAYED records, and the processor time that the agent took.
Played = tuple[Array, float]


def _played(games: Array) -> Array:
    return games[list(PLAYED.names or ())].astype(PLAYED)


def play_named(agent: Agent, seeds: Array) -> Played:
    """The agent's random draws in each game come from that game's seed, so the batches do not matter."""
    batch = Batch(agent.rules, len(seeds), full_view=agent.observation == "state", when_over=SKIP)
    batch.start(np.arange(len(seeds)), seeds)
    memory, views = agent.begin(seeds), batch.views()
    fresh, seconds = np.zeros(len(seeds), np.bool_), 0.0
    while (active := batch.games["outcome"] == RUNNING).any():
        began = time.thread_time()
        actions = agent.act(memory, views, fresh, active)
        seconds += time.thread_time() - began
        views = batch.step(actions)[1]
    return _played(batch.games), seconds


@dataclass(frozen=True)
class Policy:
    """Any object with stable-baselines3's `predict`, and the env that it expects."""

    model: Any
    env_options: dict[str, Any]
    wrap: Callable[[Any], Any] | None
    deterministic: bool


def play_policy(policy: Policy, seeds: Array) -> Played:
    """Finished games restart and are ignored, so that a recurrent state keeps its shape."""
    games = wrapped_games(policy.env_options, policy.wrap, seeds)
    takes_masks = "action_masks" in inspect.signature(policy.model.predict).parameters
    played, legs = np.zeros(len(seeds), PLAYED), 0
    state, starts, seconds = None, np.ones(len(seeds), np.bool_), 0.0
    try:
        observations = games.reset()
        _check_fit(policy.model, observations, games.action_count, policy.env_options)
        while (running := played["outcome"] == RUNNING).any():
            masks = {"action_masks": games.masks()} if takes_masks else {}
            began = time.process_time()
            answer = policy.model.predict(
                observations, state=state, episode_start=starts, deterministic=policy.deterministic, **masks
            )
            seconds += (time.process_time() - began) * running.mean()
            if not isinstance(answer, tuple) or len(answer) != 2:
                raise TypeError(f"predict must return (actions, state), not {type(answer).__name__}")
            actions, state = answer
            observations, starts, ended, outcomes, scores = games.step(actions)
            legs += 1
            ended = running & ended
            if (outcomes[ended] == RUNNING).any():
                raise ValueError("a wrapper cut a game short, so it has no score: leave time limits out of wrap")
            played["outcome"][ended], played["pool"][ended], played["legs"][ended] = (
                outcomes[ended],
                scores[ended],
                legs,
            )
    finally:
        games.close()
    return played, seconds


def _check_fit(model: Any, observations: Any, action_count: int, env_options: dict[str, Any]) -> None:
    """A policy with 121 offsets would otherwise play them as cells, and lose in silence."""
    hint = (
        f"Here observation={env_options.get('observation', 'sensors')!r} "
        f"and actions={env_options.get('actions', 'cell')!r}: "
        "give the env options, and any wrap, that it was trained with"
    )
    actions = getattr(getattr(model, "action_space", None), "n", action_count)
    if actions != action_count:
        raise ValueError(f"the policy has {actions} actions, but the env has {action_count}. {hint}")
    shape = getattr(getattr(model, "observation_space", None), "shape", None)
    if shape and isinstance(observations, np.ndarray) and sorted(shape) != sorted(observations.shape[1:]):
        raise ValueError(
            f"the policy takes observations of shape {shape}, but the env gives {observations.shape[1:]}. {hint}"
        )
