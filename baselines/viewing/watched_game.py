"""One game, with all that a picture of it needs: its wakes, its readings and the beliefs."""

import dataclasses
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from pursuit_env import ExactBelief, PursuitEnv
from pursuit_env.drawing.scene import (
    Heat,
    Mark,
    Scene,
    Square,
    ending_text,
    particle_heat,
    posterior_heat,
    reading_text,
)
from pursuit_env.game.belief import MAX_BELIEF_CELLS
from pursuit_env.game.jit import Array
from pursuit_env.game.queries import land_of, route_squares
from pursuit_env.game.tracker import Tracker
from pursuit_env.game.view import COL, FULL_WIDTH, POOL, READING, ROW, SENSOR_WIDTH

from ..agents.base import Agent
from ..agents.filters.agent import FilterAgent
from ..agents.filters.selection import BRACKETS
from ..agents.registry import build

BELIEF_VIEWS = ("off", "particles", "exact")
_LEGS_SHOWN = 8


class Leg(NamedTuple):
    """A leg as it is watched. The game has already played it."""

    before: Scene
    course: list[Square]  # from the start to where the attacker stopped
    target_course: list[Square]
    plan: list[Square]

    def scene(self, progress: float) -> Scene:
        """The leg part of the way through, from 0 to 1."""
        moves, target_moves = (round(progress * (len(course) - 1)) for course in (self.course, self.target_course))
        before = self.before
        return dataclasses.replace(
            before,
            attackers=[Mark(self.course[moves])],
            target=before.target and self.target_course[target_moves],
            pool=before.pool - moves,
            status="Running blind",
            readings=[*before.readings, *before.attackers],
            wakes=[*before.wakes, self.course[: moves + 1]],
            plans=[self.plan[moves:]],
        )


class _Mind:
    """An agent and its memory of one game."""

    def __init__(self, agent: Agent, seed: int) -> None:
        agent.reseed(seed)  # as in a benchmark, so that its seeds replay its games
        self.agent, self.action = agent, 0
        self.memory: Any = None

    def see(self, observation: Array) -> None:
        action, self.memory = self.agent.predict(observation, self.memory)
        self.action = int(action)


class WatchedGame:
    """The game of a seed, played by an agent or, with none, by calls to `go`."""

    def __init__(self, options: dict[str, Any], seed: int, agent: Agent | None = None) -> None:
        self.seed, self.agent = seed, agent
        self._env = PursuitEnv(**options | {"observation": "state"})
        self.rules = self._env.rules
        self._player = agent and _Mind(agent, seed)
        # Where the player keeps no particles, CPFAMS's filter looks over its shoulder.
        own_filter = self._player if isinstance(agent, FilterAgent) else None
        self._filter = own_filter or _Mind(build("cpfams", self.rules), seed)
        self._exact: ExactBelief | None = None
        try:
            self._exact = ExactBelief(self._env)
        except ValueError:
            too_large = self.rules.water > MAX_BELIEF_CELLS
            cause = f"over {MAX_BELIEF_CELLS:,} water cells" if too_large else f"the {self.rules.target} target"
            self._no_exact = f"There is no exact belief for {cause}"
        self._chart = Tracker(self.rules, 1)
        self._wakes: deque[list[Square]] = deque(maxlen=_LEGS_SHOWN)
        self._readings: deque[Mark] = deque(maxlen=_LEGS_SHOWN)
        self.legs = 0
        self.outcome: str | None = None
        self._see(self._env.reset(seed=seed)[0])
        self.land = land_of(self._chart.atlas, 0)

    def _see(self, view: Array) -> None:
        self.pool = int(view[POOL])
        self.mark = Mark((int(view[ROW]), int(view[COL])), int(view[READING]) if self.legs else None)
        self._target = self._env.get_state().target
        if self.outcome:
            self.mark = Mark(self.mark.square)
            return
        sensors = np.delete(view, slice(SENSOR_WIDTH, FULL_WIDTH))
        self._chart.update(sensors[None], np.array([not self.legs]))
        if self._exact:
            (self._exact.update if self.legs else self._exact.reset)(sensors)
        if self._filter is not self._player:
            self._filter.see(sensors)
        if self._player:
            self._player.see(view if self._player.agent.observation == "state" else sensors)

    @property
    def choice(self) -> Square | None:
        """Where the agent will go next."""
        return divmod(self._player.action, self.rules.cols) if self._player and not self.outcome else None

    def route(self, destination: Square, start: Square | None = None) -> list[Square]:
        """From the attacker's square, which comes first, to the water that a destination means."""
        start, nearest = start or self.mark.square, self._chart.atlas[1][0]
        return [start, *route_squares(self._chart.atlas, 0, int(nearest[start]), int(nearest[destination]))]

    def go(self, destination: Square, before: Scene | None = None) -> Leg:
        """Play a leg. `before` is the scene that the run starts from, if not the plain one."""
        before, plan, target = before or self.scene(), self.route(destination), self._target
        self._readings.append(self.mark)
        view, _, _, _, info = self._env.step(destination[0] * self.rules.cols + destination[1])
        self.legs, self.outcome = self.legs + 1, info.get("outcome")
        self._see(view)
        self.pool = info.get("score", self.pool)
        self._wakes.append(plan[: plan.index(self.mark.square) + 1])
        return Leg(before, self._wakes[-1], self.route(self._target, target), plan)

    def play_out(self) -> None:
        while (choice := self.choice) is not None:
            self.go(choice)

    def _heat(self, belief: str) -> Heat | None:
        if belief == "exact":
            return posterior_heat(self._exact.grid()) if self._exact else Heat(self._no_exact)
        if belief == "off":
            return None
        counts, agent = np.zeros(self.land.shape), self._filter.agent
        assert isinstance(agent, FilterAgent)
        counts[~self.land] = agent.counts(self._filter.memory)[0]
        brackets = getattr(agent.selection, "brackets", ())
        heat = particle_heat(counts, brackets if len(brackets) > 1 else BRACKETS)
        return heat if self._filter is self._player else heat._replace(caption="CPFAMS's particles")

    def scene(self, belief: str = "off", *, reveal: bool = False) -> Scene:
        """The game between legs. Unless it is revealed, the target is left out until the end."""
        player = self.agent.name + " (sees the target)" * self.agent.cheats if self.agent else "You"
        return Scene(
            self.land,
            [self.mark],
            self._target if reveal or self.outcome else None,
            self.pool,
            self.rules.fuel,
            title=f"{player}, {self.rules.target} target, seed {self.seed}, leg {self.legs:,}",
            status=ending_text(self.outcome, self.pool) if self.outcome else reading_text(self.mark.reading),
            outcome=self.outcome,
            readings=list(self._readings),
            wakes=list(self._wakes),
            plans=[self.route(self.choice)] if self.choice else [],
            heat=self._heat(belief),
        )
