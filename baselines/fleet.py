"""Baselines for `pursuit_env.fleet`, and their evaluation. Needs the `fleet` extra."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pursuit_env.fleet import FleetEnv
from pursuit_env.game import checks
from pursuit_env.game.jit import Array

from .agents.fleets.base import Fleet
from .agents.fleets.registry import check_defaults, make
from .evaluation.intervals import Interval, mean_interval, share_interval
from .evaluation.protocol import game_seeds
from .evaluation.text import percent

__all__ = ["FleetResult", "evaluate", "make"]

MAX_GAMES = 1_000_000


@dataclass(frozen=True, eq=False)
class FleetResult:
    """One entry a game. Intervals are at 95%."""

    seeds: Array
    scores: Array
    outcomes: Array
    cycles: Array

    @property
    def score(self) -> Interval:
        return mean_interval(self.scores)

    @property
    def win_rate(self) -> Interval:
        return share_interval(self.outcomes == "kill")

    def minus(self, other: "FleetResult") -> Interval:
        """The paired difference in score."""
        if not np.array_equal(self.seeds, other.seeds):
            raise ValueError("these results are from different hunts: give both the same games and seed")
        return mean_interval(self.scores, other.scores)

    def __str__(self) -> str:
        return f"wins {percent(self.win_rate)}%, score {self.score:.1f}"


def _play(policy: Any, env: FleetEnv, seed: int, deterministic: bool) -> tuple[int, str, int]:
    if isinstance(policy, Fleet):
        policy.reseed(seed)
    observations, infos = env.reset(seed=seed)
    state, cycles = None, 0
    while names := env.agents:
        rows, starts = np.array(list(observations.values())), np.full(len(names), not cycles)
        actions, state = policy.predict(rows, state=state, episode_start=starts, deterministic=deterministic)
        observations, _, _, _, infos = env.step(dict(zip(names, np.asarray(actions).tolist(), strict=True)))
        cycles += 1
    info = infos[env.possible_agents[0]]
    return info["score"], info["outcome"], cycles


def evaluate(
    fleet: Any,
    n_attackers: int = 4,
    *,
    games: int = 1000,
    seed: int = 0,
    env_options: Mapping[str, Any] | None = None,
    fleet_options: Mapping[str, Any] | None = None,
    deterministic: bool = True,
) -> FleetResult:
    """Play a named fleet, or one policy with stable-baselines3's `predict` that all attackers share.

    Game `i` is the same hunt for every fleet with the same `seed`. Seed 0 is the test set: tune on others.
    """
    seeds = game_seeds(seed, 0, checks.whole_number("games", games, 1, MAX_GAMES))
    env = FleetEnv(n_attackers, **(env_options or {}))
    if isinstance(fleet, str):
        fleet = make(fleet, env, **(fleet_options or {}))
    elif fleet_options:
        raise ValueError("fleet_options are for a fleet that is given by name")
    elif not callable(getattr(fleet, "predict", None)):
        raise TypeError(f"fleet must be a name or an object with a predict method, not {fleet!r}")
    elif isinstance(fleet, Fleet):
        check_defaults(env)
        if differences := env.fleet_rules.differences(fleet.rules):
            raise ValueError(f"this fleet was made for a game with another {', '.join(differences)}")
    space = env.action_space(env.possible_agents[0])
    if getattr(fleet, "action_space", space) != space:  # offsets would otherwise be played as cells, in silence
        raise ValueError(
            f"the policy's actions are {fleet.action_space}, but the env's are {space}: "
            "give the env options that it was trained with"
        )
    played = [_play(fleet, env, game_seed, deterministic) for game_seed in seeds.tolist()]
    env.close()
    return FleetResult(seeds.view(np.int64), *map(np.array, zip(*played, strict=True)))
