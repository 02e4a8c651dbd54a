"""The evaluation protocol: every agent meets the same hunts."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pursuit_env import PursuitEnv
from pursuit_env.game import checks
from pursuit_env.game.belief import belief_bytes
from pursuit_env.game.jit import Array
from pursuit_env.game.leg import OUTCOMES
from pursuit_env.game.maps import map_text
from pursuit_env.game.random_streams import seed_series
from pursuit_env.game.rules import Rules
from pursuit_env.tasks import task_options

from ..agents.base import Agent
from ..agents.registry import build
from .loop import PLAYED, Policy, play_named, play_policy
from .results import Result
from .workers import Workers, open_workers

MAX_GAMES = 100_000_000
_BATCH_BYTES = 128 << 20
_POLICY_BATCH = 512
_OUTCOME_NAMES = np.array([name or "" for name in OUTCOMES])


def game_seeds(seed: int, first: int, count: int) -> Array:
    """Seeds of 48 bits, so that a spreadsheet keeps every digit."""
    return seed_series(seed, "benchmark", first, count) >> np.uint64(16)


def batch_size(rules: Rules, bytes_per_game: int, most: int) -> int:
    views = 24 * rules.rows * rules.cols * rules.generated
    return max(1, min(most, _BATCH_BYTES // (1 + bytes_per_game + 2 * rules.sea_bytes() + views)))


def _named_agent(agent: str | Agent, env: PursuitEnv, options: Mapping[str, Any], wrap: Any) -> Agent:
    if isinstance(agent, str):
        agent = build(agent, env.rules, **options)
    elif differences := env.rules.differences(agent.rules):
        raise ValueError(f"this {agent.name} agent was made for a game with another {', '.join(differences)}")
    if wrap is not None or env.action_kind != "cell" or env.observation_kind not in ("sensors", agent.observation):
        raise ValueError(
            f"{agent.name} picks its own observation and actions: leave them and wrap out. "
            "Its result still compares with that of a policy that used others"
        )
    return agent


def evaluate(
    agent: Any,
    env_id: str = "Pursuit-v0",
    *,
    games: int = 10_000,
    seed: int = 0,
    env_options: Mapping[str, Any] | None = None,
    agent_options: Mapping[str, Any] | None = None,
    wrap: Callable[[Any], Any] | None = None,
    deterministic: bool = True,
    workers: int | str | Workers = 1,
    progress: Callable[[int], Any] | None = None,
) -> Result:
    """Play `games` hunts with a named agent, or with any object that has stable-baselines3's `predict`.

    Game `i` is the same hunt for every agent with the same `seed`. Seed 0 is the test set: tune on others.

    Args:
        env_options: Options of `gym.make`, such as the `observation` and `actions` that a policy was trained on.
        agent_options: Options of a named agent.
        wrap: Applies the wrappers that a policy was trained behind, to a single env, a vector env or an SB3 one.
        deterministic: Passed to `predict`.
        workers: The number of processes, or the address of a Dask scheduler. The results are the same.
        progress: Called with the number of games in each batch that finishes.
    """
    games = checks.whole_number("games", games, 1, MAX_GAMES)
    checks.fits_in_memory(f"the results of {games:,} games", 80 * games)
    for name, given in ("env_options", env_options), ("agent_options", agent_options):
        if not isinstance(given, Mapping | None):
            raise TypeError(f"{name} must be a dict, not {given!r}")
    if agent_options and not isinstance(agent, str):
        raise ValueError("agent_options are for an agent that is given by name")
    options = task_options(env_id, **(env_options or {}))
    env = PursuitEnv(**options)
    rules = env.rules

    play: Callable[..., Any]
    if isinstance(agent, str | Agent):
        player: Any = _named_agent(agent, env, agent_options or {}, wrap)
        play, size = play_named, batch_size(rules, player.bytes_per_game(), player.max_batch)
        name, cheats, caveat = player.name, player.cheats, player.caveat
    elif callable(getattr(agent, "predict", None)):
        if not rules.generated:  # a worker elsewhere may not have the map's file
            options["layout"] = map_text(rules.land)
        player = Policy(agent, options, wrap, checks.flag("deterministic", deterministic))
        observing = belief_bytes(rules) if env.observation_kind == "belief" else 0
        play, size = play_policy, batch_size(rules, observing, _POLICY_BATCH)
        name, cheats, caveat = type(agent).__name__, env.observation_kind == "state", ""
    else:
        raise TypeError(f"agent must be a name or an object with a predict method, not {agent!r}")

    seeds, played, seconds = game_seeds(seed, 0, games), np.empty(games, PLAYED), 0.0
    with open_workers(workers) as pool:
        jobs = ((player, seeds[first : first + size]) for first in range(0, games, size))
        for number, (batch, taken) in pool.run(play, jobs):
            played[number * size :][: len(batch)] = batch
            seconds += taken
            if progress:
                progress(len(batch))
    return Result(
        agent=name,
        env_id=env_id.removeprefix("pursuit_env:"),
        env_options=dict(env_options or {}),
        seeds=seeds.view(np.int64),
        scores=played["pool"].astype(np.int64),
        outcomes=_OUTCOME_NAMES[played["outcome"]],
        steps=played["legs"].astype(np.int64),
        decision_seconds=seconds,
        cheats=cheats,
        _rules=rules,
        _caveat=caveat,
    )
