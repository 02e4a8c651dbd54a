"""The paper's player: it estimates its opponent, and searches for a classifier that beats the estimate."""

import numpy as np
from numpy.typing import NDArray

from baselines import pegasus

from .game import Rules, features, last_actions, other_side
from .opponent_model import WEIGHTS_SHAPE, OpponentModel, action_chances

SCENARIOS, HORIZON, DISCOUNT = 64, 16, 0.95
STEPS, TEMPERATURE, STEP_SIZE, WEIGHT_LIMIT = 100, 0.1, 3.0, 8.0

#: The features of position `3 * own_last + other_last`.
POSITIONS = np.array([features(own, other) for own in range(3) for other in range(3)])


def draw_actions(chances: NDArray[np.float64], luck: NDArray[np.float64]) -> NDArray[np.intp]:
    """Turn uniform numbers into actions, so that like policies with like luck play alike."""
    return (luck >= chances[..., 0]).astype(np.intp) + (luck >= chances[..., 0] + chances[..., 1])


def nudge(weights: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.float64]:
    """Move a few weights. The limit keeps them off the flat tails of the logistic, where search stalls."""
    step = rng.normal(scale=STEP_SIZE, size=weights.shape) * (rng.random(weights.shape) < 0.3)
    return np.clip(weights + step, -WEIGHT_LIMIT, WEIGHT_LIMIT)


class ModellingAgent:
    """Plays at random for `first_search` rounds, then improves its policy every `search_every` rounds."""

    def __init__(self, rules: Rules, first_search: int = 1000, search_every: int = 50, seed: int | None = None):
        if first_search < 1 or search_every < 1:
            raise ValueError(f"first_search and search_every must be 1 or more, not {first_search} and {search_every}")
        self.rules, self.first_search, self.search_every = rules, first_search, search_every
        self._rng = np.random.default_rng(seed)
        self.model = OpponentModel(seed=self._new_seed())
        self.weights = np.zeros(WEIGHTS_SHAPE)
        self._rounds = 0

    def act(self, observation: NDArray[np.float32]) -> int:
        return int(self._rng.choice(3, p=action_chances(self.weights, observation)))

    def expect(self, observation: NDArray[np.float32]) -> NDArray[np.float64]:
        """The chance of each of the opponent's actions in the round that begins with `observation`."""
        return self.model.predict(other_side(observation))

    def learn(self, observation: NDArray[np.float32], next_observation: NDArray[np.float32]) -> None:
        """Take in one round."""
        self.model.update(other_side(observation), last_actions(next_observation)[1])
        self._rounds += 1
        if self._rounds >= self.first_search and (self._rounds - self.first_search) % self.search_every == 0:
            self._search(next_observation)

    def _search(self, observation: NDArray[np.float32]) -> None:
        # Each scenario faces its own particle, so the search allows for what is not known of the opponent.
        opponents = self._rng.choice(self.model.particles, SCENARIOS)
        replies = action_chances(opponents[:, None], other_side(POSITIONS))
        own_last, other_last = last_actions(observation)

        def simulate(weights: NDArray[np.float64], seed: int) -> NDArray[np.float64]:
            luck = np.random.default_rng(seed).random((4, HORIZON, SCENARIOS))
            # Where each position would lead, by round and scenario; a game is then a chain of look-ups.
            own = draw_actions(action_chances(weights, POSITIONS), luck[0, ..., None])
            leads_to = 3 * own + draw_actions(replies, luck[1, ..., None])
            path = np.full((HORIZON + 1, SCENARIOS), 3 * own_last + other_last)
            scenario = np.arange(SCENARIOS)
            for turn in range(HORIZON):
                path[turn + 1] = leads_to[turn, scenario, path[turn]]
            ours, theirs = np.divmod(path, 3)
            rewards = self.rules.reward(ours[:-1], theirs[:-1], ours[1:], theirs[1:], luck[2:])
            return DISCOUNT ** np.arange(HORIZON) @ rewards

        self.weights = pegasus(
            simulate, self.weights, nudge, steps=STEPS, temperature=TEMPERATURE, seed=self._new_seed()
        ).best

    def _new_seed(self) -> int:
        return int(self._rng.integers(2**63))
