"""How far a filter's belief is from the exact posterior."""

import numpy as np

from pursuit_env.game.belief import Beliefs, belief_bytes, check_belief_fits
from pursuit_env.game.jit import Array
from pursuit_env.game.tracker import Tracker

from ...agents.base import Agent, AgentState
from ...agents.filters.agent import FilterAgent
from ...evaluation.loop import play_named


def check_measurable(agent: Agent) -> None:
    if not isinstance(agent, FilterAgent):
        raise ValueError(f"the measure 'distance' needs an agent with a filter, and {agent.name} has none")
    check_belief_fits(agent.rules)


def distance_bytes(agent: Agent) -> int:
    """What the measure adds to each game in a batch."""
    return belief_bytes(agent.rules) + 32 * agent.rules.water


class _Watched(Agent):
    """Plays as a filter agent does, and follows the same readings with the exact belief."""

    def __init__(self, agent: Agent, games: int) -> None:
        super().__init__(agent.rules)
        self._agent = agent
        self._exact = Beliefs(Tracker(agent.rules, games, tables=True))
        self.totals, self.decisions = np.zeros((2, games))

    def begin(self, offsets: Array) -> AgentState:
        return self._agent.begin(offsets)

    def choose(self, memory: AgentState, views: Array, actions: Array) -> None:
        self._agent.choose(memory, views, actions)
        active = memory.tracker.tracks["active"].copy()
        self._exact.tracker.update(views, np.zeros_like(active), active)
        self._exact.update()
        counts = FilterAgent.counts(memory)[active]
        gaps = counts / counts.sum(1, keepdims=True) - self._exact.probabilities()[active]
        self.totals[active] += np.abs(gaps).sum(1) / 2
        self.decisions[active] += 1


def distances(agent: Agent, seeds: Array) -> Array:
    """For each game, the total variation distance over the target's cell, as a mean over the agent's decisions."""
    watched = _Watched(agent, len(seeds))
    play_named(watched, seeds)
    return watched.totals / watched.decisions
