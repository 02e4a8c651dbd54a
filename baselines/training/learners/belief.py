"""Supervised learning of the exact belief, by cross-entropy, on the games of a hunter that ignores reports."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from pursuit_env.game.encoding.inputs import Inputs

from ...agents.base import Agent
from ...agents.neural.network import HEAD_GAIN, land_in
from ...agents.registry import build
from ...memories.states import map_state, shaped_like, tensors_of
from ..config import TrainingConfig
from ..games import Episodes, TrainingGames
from .base import Learner, SharedLayers, orthogonal, set_training_mode, update_weights

_ON_LAND = -1e4  # a logit. Minus infinity would give NaN against a label of 0


class BeliefNetwork(nn.Module):
    """A square's logit is its own, plus its row's and its column's.

    Those two also read the memory directly. Without that path a model often fails to learn many boats.
    """

    def __init__(self, config: TrainingConfig) -> None:
        super().__init__()
        self.memory, width, rules = config.new_memory(), config.settings["width"], config.rules
        self.layers = SharedLayers(config.input_width, self.memory, config.settings)
        self.squares = orthogonal(width, rules.rows * rules.cols, HEAD_GAIN)
        self.lines = nn.Linear(width + int(self.memory.outputs), rules.rows + rules.cols)
        self._shape = rules.rows, rules.cols

    def initial_state(self, batch: int) -> Any:
        return self.memory.initial_state(batch)

    def forward(self, inputs: Tensor, remembered: Tensor, land: Tensor) -> Tensor:
        """The logarithm of each square's probability, for a row of each argument."""
        latent = self.layers(inputs, remembered)
        rows, cols = self.lines(torch.cat([latent, remembered], 1)).split(self._shape, 1)
        logits = self.squares(latent) + (rows[:, :, None] + cols[:, None, :]).flatten(1)
        return logits.masked_fill(land, _ON_LAND).log_softmax(1)


class _Steps(NamedTuple):
    """All but `labels` are [time, env, ...]."""

    inputs: Tensor
    starts: Tensor
    land: Tensor
    lags: Tensor  # at a hunt's first decision, and -1 at a later one
    rows: Tensor  # each decision's row of `labels`, or -1 if it has no weight
    labels: Tensor  # [decision, square]


class Belief(Learner):
    """Each step is used once. The learning rate rises for a moment, holds, and falls to zero over the second half."""

    played_layers = ("squares", "lines")

    def __init__(self, config: TrainingConfig, seed: int, saved: dict[str, Any], device: str) -> None:
        super().__init__(config, BeliefNetwork(config).to(device), saved, device, betas=(0.9, 0.99))
        self._device = device
        self.games = games = TrainingGames(config, Episodes.of(config, seed, saved), offsets=False, full_view=False)
        self._inputs = Inputs(games.tracker)
        self._hunter: Agent = build("cpfams", games.rules, seed, recall=0)
        self._mind = self._hunter.begin(np.arange(games.size, dtype=np.uint64))
        for legs in games.replay():
            if (legs >= 0).any():  # its particles owe nothing to earlier hunts
                self._actions = self._hunter.act(self._mind, games.views, legs == 0, legs >= 0)

    def _play(self) -> _Steps:
        games, columns, labels, count = self.games, [], [], 0
        for _ in range(self.config.settings["n_steps"]):
            land, is_first = land_in(games.rules, games.views), games.tracker.tracks["ticks"] == 0
            slots, rows = np.flatnonzero(is_first | (games.beliefs is not None)), np.full(games.size, -1)
            exact = games.tracker.start_posteriors(slots) if games.beliefs is None else games.beliefs.probabilities()
            rows[slots], count = count + np.arange(len(slots)), count + len(slots)
            labels.append(np.zeros((len(slots), land.shape[1]), np.float32))
            labels[-1][~land[slots]] = exact.ravel()
            lags = np.where(is_first, games.tracker.tracks["lag"], -1)
            columns.append((self._inputs.encode(games.views), games.starts, land, lags, rows))
            games.step(self._actions)
            self._actions = self._hunter.act(self._mind, games.views, games.starts)
        arrays = *map(np.stack, zip(*columns, strict=True)), np.concatenate(labels)
        return _Steps(*(torch.from_numpy(array).to(self._device) for array in arrays))

    def _learn(self, steps: _Steps, state: Any) -> tuple[Any, Tensor]:
        """One update. Gives the next state, and for each decision that counted its loss, weight and lag."""
        remembered, state = self.network.memory(steps.inputs.contiguous(), state, steps.starts.contiguous())
        counted = torch.nonzero(steps.rows >= 0, as_tuple=True)
        predicted = self.network(steps.inputs[counted], remembered[counted], steps.land[counted])
        losses, lags = -(steps.labels[steps.rows[counted]] * predicted).sum(1), steps.lags[counted]
        weights = torch.where(lags >= 0, 1.0, self.config.settings["later_weight"])
        if len(losses):
            ((weights * losses).sum() / weights.sum()).backward()
            update_weights(self.optimiser, self.config, self.steps)
        return map_state(Tensor.detach, state), torch.stack([losses.detach(), weights, lags])

    def rollout(self) -> dict[str, float]:
        settings, played, states, figures = self.config.settings, self._play(), [], []
        set_training_mode(self.network, self.config)
        size = settings["batch_size"] // settings["n_steps"]
        for first in range(0, self.games.size, size):
            done = (self.steps + first * settings["n_steps"]) / self.config.last_step
            self.scale_learning_rate(min(0.01 + 30 * done, 1, 2 * (1 - done)))
            envs = slice(first, first + size)
            steps = _Steps(*(column[:, envs] for column in played[:-1]), played.labels)  # type: ignore[call-arg]
            state, found = self._learn(steps, map_state(lambda part: part[envs].clone(), self.memory_state))  # noqa: B023
            states.append(tensors_of(state))
            figures.append(found)
        self.memory_state = shaped_like(state, [torch.cat(parts) for parts in zip(*states, strict=True)])
        losses, weights, lags = torch.cat(figures, 1)
        gains = math.log2(self.games.rules.water) - losses / math.log(2)  # in bits, over a uniform guess
        row = {"score": float((weights * gains).sum() / weights.sum())}
        if self.games.rules.boats:
            row["lag_2_up"] = float(gains[lags >= 2].mean())
        return row
