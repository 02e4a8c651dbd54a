"""Tuning CPFAMS's brackets by PEGASUS."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pursuit_env.game import checks
from pursuit_env.game.rules import Rules

from ...agents.filters.agent import FilterAgent
from ...agents.filters.selection import BRACKETS
from .games import tuning_result
from .pegasus import pegasus

GAMES, STEPS, TEMPERATURE = 2000, 300, 2.0
MAX_GAMES, MAX_STEPS = 1_000_000, 1_000_000

Brackets = tuple[float, ...]


def neighbour(brackets: Brackets, rng: np.random.Generator, particles: int) -> Brackets:
    """Add, remove or move a bracket's start. Moves are in proportion, since low counts matter most."""
    starts = list(brackets[1:])
    move = rng.choice(["add", "remove", "move"]) if starts else "add"
    if move == "add":
        starts.append(round(particles ** rng.random()))
    else:
        start = starts.pop(rng.integers(len(starts)))
        if move == "move":
            shift = max(1, round(start * rng.exponential(0.25)))
            starts.append(min(max(start + int(rng.choice([-shift, shift])), 1), particles))
    return (0, *sorted(set(starts)))


def tune_brackets(
    rules: Rules, options: dict[str, Any], *, games: int, steps: int, seed: int, on_step: Callable[[], object]
) -> dict[str, Any]:
    """The given options of `cpfams`, with the best brackets found. No seed here plays the benchmark's games."""
    games, steps = checks.whole_number("games", games, 1, MAX_GAMES), checks.whole_number("steps", steps, 1, MAX_STEPS)
    options = {"brackets": BRACKETS} | options
    particles = FilterAgent(rules, **options).filter.particles
    scores: dict[Brackets, float] = {}  # fixed scenarios make a second visit free

    def simulate(brackets: Brackets, scenario_seed: int) -> float:
        if brackets not in scores:
            tried: dict[str, Any] = options | {"brackets": brackets}
            scores[brackets] = tuning_result(
                FilterAgent(rules, **tried), "bracket search", scenario_seed, games
            ).scores.mean()
        return scores[brackets]

    search = pegasus(
        simulate,
        tuple(options["brackets"]),
        lambda brackets, rng: neighbour(brackets, rng, particles),
        steps=steps,
        temperature=TEMPERATURE,
        seed=checks.whole_number("seed", seed, 0),
        on_step=on_step,
    )
    return options | {"brackets": list(search.best)}
