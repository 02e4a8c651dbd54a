"""Supervised learning of the exact belief, by cross-entropy, on the games of a hunter that ignores reports."""

import math
from collections.abc import Iterator
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import xlogy
from torch import Tensor, nn

from pursuit_env.game.arrays import Features, Flags, Floats
from pursuit_env.game.campaign import needs_old_report

from ...agents.device import Device
from ...agents.neural.network import HEAD_GAIN
from ...evaluation.beliefs.batches import BeliefBatch
from ...memories.running import run_model
from ...memories.states import State, map_state, shaped_like, tensors_of
from ..belief_games import HuntedGames
from ..config import TrainingConfig
from ..games import Episodes, TrainingGames
from ..ladder import Ladder
from ..ladder_games import LadderGames
from ..prefetching import prefetched
from .base import Learner, SharedLayers, new_memory, orthogonal, set_training_mode, update_weights

_ON_LAND = -1e4  # a logit. Minus infinity would give NaN against a label of 0


class BeliefNetwork(nn.Module):
    """A square's logit is its own, plus its row's and its column's.

    Those two also read the memory directly. Without that path a model often fails to learn many boats.
    """

    def __init__(self, config: TrainingConfig, device: str) -> None:
        super().__init__()
        width = config.settings["width"]
        rules = config.rules
        self.memory = new_memory(config, device)
        self.layers = SharedLayers(config.input_width, self.memory, config.settings)
        self.squares = orthogonal(width, rules.rows * rules.cols, HEAD_GAIN)
        self.lines = nn.Linear(width + int(self.memory.outputs), rules.rows + rules.cols)
        # The land of a fixed map needs no logits, which saves a third of the largest layer.
        self.scored_squares = np.arange(rules.rows * rules.cols) if rules.generated else np.flatnonzero(~rules.land)
        self._land_varies = rules.generated
        row_of, col_of = np.divmod(self.scored_squares, rules.cols)
        on_line = np.concatenate([np.eye(rules.rows)[:, row_of], np.eye(rules.cols)[:, col_of]])
        self._on_line = nn.Buffer(torch.tensor(on_line, dtype=torch.float32), persistent=False)  # [line, square]
        self._scored = nn.Buffer(torch.tensor(self.scored_squares), persistent=False)

    def initial_state(self, batch: int) -> Any:
        return self.memory.initial_state(batch)

    def forward(self, inputs: Tensor, remembered: Tensor, land: Flags) -> Tensor:
        """The logarithm of the probability of each of the `scored_squares`, for a row of each argument."""
        latent = self.layers(inputs, remembered)
        lines = self.lines(torch.cat([latent, remembered], 1))
        logits = nn.functional.linear(latent, self.squares.weight[self._scored], self.squares.bias[self._scored])
        logits = logits.addmm_(lines, self._on_line)
        if self._land_varies:
            logits = logits.masked_fill(torch.from_numpy(land).to(logits.device), _ON_LAND)
        return logits.log_softmax(1)


class _Figures(NamedTuple):
    """What one update found, for each decision of its batch."""

    batch: BeliefBatch
    losses: Floats  # the cross-entropy, in nats
    model_loss: float | None  # the memory model's own


def _mean(values: Floats, weights: Features | None = None) -> float:
    """NaN if there are no values."""
    return float(np.average(values, weights=weights)) if len(values) else math.nan


def _bits_lost(update: _Figures, decisions: Flags) -> Floats:
    """The divergence from the exact belief, which is the cross-entropy less that belief's own entropy."""
    beliefs = update.batch.beliefs[decisions]
    entropy = -xlogy(beliefs, beliefs).sum(1)
    return (update.losses[decisions] - entropy) / math.log(2)


def _curve_row(updates: list[_Figures], config: TrainingConfig) -> dict[str, float]:
    """A rollout's figures. "score" and "lag_2_up" are bits gained over a uniform guess."""
    losses = np.concatenate([update.losses for update in updates])
    weights = np.concatenate([update.batch.weights for update in updates])
    lags = np.concatenate([update.batch.lags for update in updates])
    gains = math.log2(config.rules.water) - losses / math.log(2)
    row = {"score": _mean(gains, weights)}
    if config.rules.boats:
        floors = np.concatenate([update.batch.floor_bits for update in updates])
        lost = np.concatenate([_bits_lost(update, np.isfinite(update.batch.floor_bits)) for update in updates])
        row["lag_2_up"] = _mean(gains[needs_old_report(lags)])
        row["kept"] = 1 - lost.sum() / np.nansum(floors) if np.nansum(floors) > 0 else math.nan
    elif config.floor_bits:
        sample = updates[-1]  # one update is enough to show progress
        row["kept"] = 1 - _mean(_bits_lost(sample, np.ones(len(sample.losses), np.bool_))) / config.floor_bits
    model_losses = [update.model_loss for update in updates if update.model_loss is not None]
    if model_losses:
        row["model_loss"] = float(np.mean(model_losses))
    return row


class Belief(Learner):
    """Each step is used once. In each rung the learning rate warms up, holds, and then falls to zero."""

    played_layers = ("squares", "lines")

    def __init__(self, config: TrainingConfig, seed: int, saved: dict[str, Any], device: str) -> None:
        super().__init__(config, BeliefNetwork(config, device).to(device), saved, device, betas=(0.9, 0.99))
        self._rung = range(config.last_step)  # its steps
        if config.ladder:
            self.batches = self._ladder_batches(config.ladder, saved["seed"])
        else:
            episodes = Episodes.of(config, seed, saved)
            self.games = TrainingGames(config.training_rules, episodes, with_beliefs=config.needs_beliefs)
            self.batches = HuntedGames(self.games, seed).batches(
                config.settings["n_steps"], config.settings["later_weight"]
            )
        if not Device(device).is_cpu:
            self.batches = prefetched(self.batches, config.stage_rollouts(self.steps))

    def _ladder_batches(self, ladder: Ladder, training_seed: int) -> Iterator[BeliefBatch]:
        """The batches of this stage, which is half of a rung."""
        half = self.config.half_at(self.steps)
        if half is None:
            return iter([])
        self._rung = range(half.rung_start, half.rung_end)
        return LadderGames(self.config.env_id, ladder, self.config.settings).batches(half, training_seed)

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def _update(self, batch: BeliefBatch, state: State) -> tuple[State, _Figures]:
        """Take one step of the optimiser, and give the memory model's next state."""
        inputs = self._tensor(batch.inputs)
        asked = tuple(self._tensor(indices) for indices in np.nonzero(batch.asked))
        step = run_model(self.network.memory, inputs, state, self._tensor(batch.starts))
        predicted = self.network(inputs[asked], step.outputs[asked], batch.land)
        exact = batch.beliefs.take(self.network.scored_squares, axis=1)
        losses = -(self._tensor(exact) * predicted).sum(1)
        if len(losses):
            weights = self._tensor(batch.weights)
            loss = (weights * losses).sum() / weights.sum()
            if step.loss is not None:
                loss = loss + step.loss
            loss.backward()
            update_weights(self.optimiser, self.config, self.steps)
        model_loss = None if step.loss is None else step.loss.item()
        return map_state(Tensor.detach, step.state), _Figures(batch, losses.numpy(force=True), model_loss)

    def rollout(self) -> dict[str, float]:
        settings = self.config.settings
        batch = next(self.batches)
        set_training_mode(self.network, self.config)
        rows_an_update = settings["batch_size"] // settings["n_steps"]
        states = []
        updates = []
        for first in range(0, settings["n_envs"], rows_an_update):
            done = (self.steps + first * settings["n_steps"] - self._rung.start) / len(self._rung)
            self.scale_learning_rate(min(0.01 + 30 * done, 1, 2 * (1 - done)))
            rows = slice(first, first + rows_an_update)
            state, figures = self._update(batch.of_rows(rows), map_state(itemgetter(rows), self.memory_state))
            states.append(tensors_of(state))
            updates.append(figures)
        self.memory_state = shaped_like(state, [torch.cat(parts) for parts in zip(*states, strict=True)])
        return _curve_row(updates, self.config)
