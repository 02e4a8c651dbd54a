"""A player seen as a classifier, and a particle filter over that classifier's weights."""

import numpy as np
from numpy.typing import NDArray

#: A row for each action; a column for each feature, then a bias. The paper has no bias, but without one
#: every classifier plays at random when nothing is upgraded.
WEIGHTS_SHAPE = (3, 5)
#: Particles that wander far out on the logistic's flat tails cannot follow a change of strategy.
PARTICLE_LIMIT = 5.0


def action_chances(weights: NDArray[np.float64], seen: NDArray[np.float32]) -> NDArray[np.float64]:
    """One logistic unit for each action, scaled to sum to 1. Leading axes broadcast."""
    activation = np.einsum("...af,...f->...a", weights[..., :-1], seen) + weights[..., -1]
    units = 1 / (1 + np.exp(-activation))
    return units / units.sum(axis=-1, keepdims=True)


class OpponentModel:
    """Tracks weights that are assumed to take a Gaussian random walk, with steps of size `drift`."""

    def __init__(self, particles: int = 300, drift: float = 0.2, seed: int | None = None):
        if particles < 1:
            raise ValueError(f"particles must be 1 or more, not {particles}")
        if not drift >= 0:
            raise ValueError(f"drift must be 0 or more, not {drift}")
        self.drift = drift
        self._rng = np.random.default_rng(seed)
        self.particles = self._rng.normal(size=(particles, *WEIGHTS_SHAPE))

    def predict(self, seen: NDArray[np.float32]) -> NDArray[np.float64]:
        """The chance of each action, given the features as the opponent sees them."""
        return action_chances(self.particles, seen).mean(axis=0)

    def update(self, seen: NDArray[np.float32], action: int) -> None:
        """Weigh, select, then make one Metropolis-Hastings move."""
        count = len(self.particles)
        moved, likelihood = self._walk(self.particles, seen, action)
        chosen = self._rng.choice(count, count, p=likelihood / likelihood.sum())
        # Each survivor's rival sets out from the same parent. The walk then cancels from the acceptance
        # ratio, and only the likelihoods are left.
        rivals, rival_likelihood = self._walk(self.particles[chosen], seen, action)
        accepted = self._rng.random(count) * likelihood[chosen] <= rival_likelihood
        self.particles = np.where(accepted[:, None, None], rivals, moved[chosen])

    def _walk(
        self, parents: NDArray[np.float64], seen: NDArray[np.float32], action: int
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        steps = self._rng.normal(scale=self.drift, size=parents.shape)
        children = np.clip(parents + steps, -PARTICLE_LIMIT, PARTICLE_LIMIT)
        return children, action_chances(children, seen)[:, action]
