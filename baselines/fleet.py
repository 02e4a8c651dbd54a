"""Baselines for `pursuit_env.fleet`, and their evaluation. Needs the `fleet` extra."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from pursuit_env.fleet import FleetEnv
from pursuit_env.game import checks

from .agents.fleets.base import Fleet
from .agents.fleets.registry import FLEETS, check_defaults, make
from .agents.loader import users_model
from .agents.player import Player
from .agents.registry import USERS_AGENTS
from .evaluation.playing.jobs import Evaluation
from .evaluation.protocol import results_of
from .evaluation.statistics.results import Result

__all__ = ["evaluate", "make"]


def evaluate(
    fleet: Any,
    n_attackers: int = 4,
    *,
    games: int = 1000,
    seed: int = 0,
    env_options: Mapping[str, Any] | None = None,
    fleet_options: Mapping[str, Any] | None = None,
    deterministic: bool = True,
    wrap: Callable[[Any], Any] | None = None,
    workers: int | str = 1,
    progress: Callable[[int], Any] | None = None,
    name: str | None = None,
) -> Result:
    """Play a named fleet, or one policy with stable-baselines3's `predict` that all attackers share.

    The arguments are those of `baselines.evaluate`. A policy may be an object, a `.zip` or "file.py:object", and
    `wrap` is for a PettingZoo parallel env, or for an SB3 `VecEnv` with an env for each attacker.
    """
    env_options, fleet = dict(env_options or {}), os.fspath(fleet) if isinstance(fleet, os.PathLike) else fleet
    env = FleetEnv(n_attackers, **env_options)
    if isinstance(fleet, str) and (fleet in FLEETS or not (fleet in USERS_AGENTS or {".", ":"} & set(fleet))):
        model = make(fleet, env, **(fleet_options or {}))
    else:
        model, _ = users_model(fleet, lambda: env, fleet_options or {}, wrap is not None)
    if isinstance(model, Fleet):
        check_defaults(env)
        if differences := env.fleet_rules.differences(model.rules):
            raise ValueError(f"this fleet was made for a game with another {', '.join(differences)}")
    player = Player(
        model,
        env.fleet_rules,
        name or (fleet if isinstance(fleet, str) else type(model).__name__),
        {"observation": env.observation_kind, "actions": env.action_kind},
        wrap,
        checks.flag("deterministic", deterministic),
        attackers=n_attackers,
    )
    return results_of([Evaluation(player, "Pursuit-v0", env_options, games, seed)], workers, progress)[0]
