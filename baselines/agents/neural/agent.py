"""Policies from `pursuit train`, played with numpy alone."""

import os
from pathlib import Path

import numpy as np

from pursuit_env.game import checks
from pursuit_env.game.actions import WINDOW, named_square
from pursuit_env.game.belief import Beliefs, belief_bytes, check_belief_fits
from pursuit_env.game.inputs import Inputs, input_width
from pursuit_env.game.jit import Array, kernel
from pursuit_env.game.rules import Rules
from pursuit_env.game.sea import Atlas, sea_of
from pursuit_env.game.tracker import Tracker
from pursuit_env.tasks import TASKS, task_rules

from ..base import SHIPPED, Agent, AgentState, UnfitError
from .kinds import BELIEF, RECURRENT
from .policy_file import SavedPolicy, read_policy, rules_summary


def shipped_files(kind: str, env_id: str) -> dict[int, Path]:
    """By training seed."""
    return dict(sorted((int(file.stem.split(".")[-1]), file) for file in SHIPPED.glob(f"{kind}.{env_id}.*.npz")))


def _shipped(kind: str, rules: Rules, training_seed: int | None) -> Path:
    tasks = [env_id for env_id in TASKS if shipped_files(kind, env_id)]
    for env_id in tasks:
        if rules_summary(task_rules(env_id)) == rules_summary(rules):
            files = shipped_files(kind, env_id)
            if training_seed is None:
                return files[min(files)]
            return files[checks.whole_number("training_seed", training_seed, min(files), max(files))]
    raise UnfitError(
        f"no shipped {kind} policy fits this game: they were trained on {', '.join(tasks) or 'no task'}, with no "
        f"option changed. Train one with `pursuit train --agent {kind}`"
    )


@kernel
def _name_cells(atlas: Atlas, tracks: Array, slots: Array, offsets: Array, actions: Array) -> None:
    for index, slot in enumerate(slots):
        sea = sea_of(atlas, slot)
        row, col = named_square(sea, tracks[slot].now.cell, offsets[index], True)
        actions[slot] = row * sea.nearest.shape[1] + col


def _sigmoid(values: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * values)


class PolicyNetwork:
    """The forward pass of `training.networks`, without the value."""

    def __init__(self, policy: SavedPolicy, rules: Rules) -> None:
        self._weights = policy.weights
        try:
            self.memory_size = len(self._weights["lstm.weight_hh_l0"].T) if policy.kind == RECURRENT else 0
            trial = self.logits(
                np.zeros((1, input_width(rules, last_move=policy.kind == RECURRENT, belief=policy.kind == BELIEF))),
                np.zeros((2, 1, self.memory_size)),
            )[0]
            if trial.shape != (1, WINDOW * WINDOW):
                raise ValueError(f"its output has shape {trial.shape}")
        except (KeyError, ValueError) as error:
            raise ValueError(f"this {policy.kind} policy's weights are damaged: {error}") from None

    def _linear(self, layer: str, values: Array, part: str = "") -> Array:
        return values @ self._weights[f"{layer}.weight{part}"].T + self._weights[f"{layer}.bias{part}"]

    def logits(self, inputs: Array, state: Array) -> tuple[Array, Array]:
        """The offsets' logits, and the next state: the LSTM's output and its cell, [2, game, unit]."""
        if self.memory_size:
            gates = self._linear("lstm", inputs, "_ih_l0") + self._linear("lstm", state[0], "_hh_l0")
            write, keep, news, show = np.split(gates, 4, axis=1)
            cell = _sigmoid(keep) * state[1] + _sigmoid(write) * np.tanh(news)
            state = np.stack([_sigmoid(show) * np.tanh(cell), cell])
            inputs = np.hstack([inputs, state[0]])
        hidden = np.maximum(self._linear("first", inputs), 0)
        return self._linear("action", np.maximum(self._linear("second", hidden), 0)), state


class TrainedAgent(Agent):
    """Takes the likeliest action of a shipped policy, or of the one in the file `policy`.

    With `transfer`, a policy from a file may play other rules than it was trained on, on the same map.
    """

    def __init__(
        self,
        rules: Rules,
        kind: str | None = None,
        policy: str | os.PathLike[str] | None = None,
        training_seed: int | None = None,
        transfer: bool = False,
    ) -> None:
        super().__init__(rules)
        if policy is not None and training_seed is not None:
            raise ValueError("training_seed picks a shipped policy: give it or policy, not both")
        self.policy = saved = read_policy(_shipped(str(kind), rules, training_seed) if policy is None else policy)
        if kind not in (None, saved.kind):
            raise ValueError(f"{str(policy)!r} holds a {saved.kind} policy, not a {kind} one")
        if differences := saved.differences(rules):
            if not checks.flag("transfer", transfer) or "layout" in differences:
                raise UnfitError(
                    f"the policy {str(policy)!r} does not fit this game: it was trained on {saved.env_id} "
                    f"with another {', '.join(differences)}. Give the env and options of its training"
                )
            self.caveat = f"trained with another {', '.join(differences)}"
        self.name, self.needs_tables = saved.kind, saved.kind == BELIEF
        if saved.kind == BELIEF:
            check_belief_fits(rules)
        self.network = PolicyNetwork(saved, rules)

    def bytes_per_game(self) -> int:
        return 8192 + belief_bytes(self.rules) * (self.policy.kind == BELIEF)

    def new_memory(self, tracker: Tracker) -> tuple[Inputs, Array]:
        beliefs = Beliefs(tracker) if self.policy.kind == BELIEF else None
        return Inputs(tracker, last_move=self.policy.kind == RECURRENT, beliefs=beliefs), np.zeros(
            (2, tracker.size, self.network.memory_size)
        )

    def choose(self, memory: AgentState, views: Array, actions: Array) -> None:
        (inputs, state), tracks = memory.own, memory.tracker.tracks
        if inputs.beliefs is not None:
            inputs.beliefs.update()
        slots = np.flatnonzero(tracks["active"])
        state[:, tracks["ticks"] == 0] = 0
        logits, state[:, slots] = self.network.logits(inputs.encode(views)[slots], state[:, slots])
        _name_cells(memory.tracker.atlas, tracks, slots, logits.argmax(1), actions)
