"""The checks that a memory model keeps its side of the interface."""

import copy
import traceback
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pursuit_env.game.arrays import Features

from .states import map_state, tensors_of

_STEPS, _BATCH = 7, 3


def _trial_inputs(width: int, seed: int) -> Tensor:
    return torch.from_numpy(np.random.RandomState(seed).random_sample((_STEPS, _BATCH, width))).float()


def _trial_starts() -> Tensor:
    starts = torch.zeros(_STEPS, _BATCH, dtype=torch.bool)
    starts[0], starts[4, 1] = True, True
    return starts


@torch.no_grad()
def fingerprint(model: nn.Module, width: int) -> Features:
    """What the model gives on fixed inputs. It tells whether a class still computes what it did in training."""
    model = copy.deepcopy(model).cpu().eval()
    return model(_trial_inputs(width, 0), model.initial_state(_BATCH), _trial_starts())[0][-1].numpy()


def check_unchanged(model: nn.Module, width: int, stored: Any) -> None:
    found, stored = fingerprint(model, width), np.asarray(stored)
    if found.shape != stored.shape or not np.allclose(found, stored, rtol=0, atol=1e-3 * np.abs(stored).max()):
        raise ValueError(
            f"the memory model {type(model).__name__} no longer computes what it did in training: "
            "restore its code, or train it again"
        )


class _Trial:
    """Runs a model, and checks the shape of all that it gives."""

    def __init__(self, model: nn.Module) -> None:
        self.model = model
        outputs = getattr(model, "outputs", None)
        if isinstance(outputs, bool) or not isinstance(outputs, int | np.integer) or outputs < 0:
            raise self.fault(f"must set self.outputs to the width of what forward gives, not {outputs!r}")
        if not callable(getattr(model, "initial_state", None)):
            raise self.fault("has no method initial_state(batch)")

    def fault(self, words: str) -> ValueError:
        return ValueError(f"the memory model {type(self.model).__name__} {words}")

    def _call(self, method: str, what: str, *arguments: Any) -> Any:
        try:
            return getattr(self.model, method)(*arguments)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = [frame for frame in frames if not frame.filename.startswith(torch.__path__[0])][-1]
            where = f"{Path(last.filename).name}, line {last.lineno}"
            raise self.fault(f"fails in {method} on {what}. {where}: {type(error).__name__}: {error}") from error

    def _shapes(self, state: Any, method: str) -> list[tuple[int, ...]]:
        if not all(isinstance(tensor, Tensor) for tensor in tensors_of(state)):
            raise self.fault(f"must give a tensor or a tuple of tensors as the state, but {method} gives {state!r:.80}")
        return [tuple(tensor.shape) for tensor in tensors_of(state)]

    def initial_state(self, batch: int) -> Any:
        state = self._call("initial_state", f"a batch of {batch}", batch)
        if any(shape[:1] != (batch,) for shape in self._shapes(state, "initial_state")):
            shapes = self._shapes(state, "initial_state")
            raise self.fault(f"must put the batch first in its state, but initial_state({batch}) has shapes {shapes}")
        return state

    def run(self, inputs: Tensor, starts: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        state = map_state(
            lambda tensor: tensor.detach().clone(), self.initial_state(len(starts[0])) if state is None else state
        )
        given, wanted = self._shapes(state, "forward"), (*starts.shape, self.model.outputs)
        what = f"inputs of shape {tuple(inputs.shape)} and boolean starts of shape {tuple(starts.shape)}"
        answer = self._call("forward", what, inputs.clone(), state, starts.clone())
        if not isinstance(answer, tuple) or len(answer) != 2 or not isinstance(answer[0], Tensor):
            raise self.fault(f"must return (outputs, state) from forward, not {type(answer).__name__}")
        outputs, state = answer
        if outputs.shape != wanted:
            raise self.fault(f"gives outputs of shape {tuple(outputs.shape)}, not [time, batch, outputs], {wanted}")
        if outputs.dtype != inputs.dtype or not outputs.isfinite().all():
            raise self.fault(f"gives outputs that are not finite numbers of {inputs.dtype}")
        if (shapes := self._shapes(state, "forward")) != given:
            raise self.fault(f"must keep the shapes of its state, {given}, but forward gives {shapes}")
        return outputs, state


def check(model: nn.Module, width: int) -> None:
    """Refuse a model that would fail in training, or that would learn from other numbers than it played with."""
    trial, inputs, starts = _Trial(model.eval()), _trial_inputs(width, 0), _trial_starts()
    with torch.no_grad():
        generator = torch.Generator().manual_seed(0)
        for parameter in model.parameters():  # weights that begin at zero would hide a fault
            if parameter.is_floating_point() and not parameter.any():
                parameter.normal_(0, 0.1, generator=generator)
        outputs, later = trial.run(inputs, starts)

        def differ(ours: Tensor, theirs: Tensor) -> bool:
            return bool(ours.numel() and (ours - theirs).abs().max() > 1e-3 * outputs.abs().max())

        other_past = torch.cat([_trial_inputs(width, 1)[:4], inputs[4:]])
        if differ(trial.run(inputs, starts, later)[0], outputs) or differ(
            trial.run(other_past, starts)[0][4:, 1], outputs[4:, 1]
        ):
            raise trial.fault("does not forget at starts: where starts[t, b] is true, nothing earlier may reach step t")
        if any(differ(trial.run(inputs[:, [b]], starts[:, [b]])[0], outputs[:, [b]]) for b in range(_BATCH)):
            raise trial.fault("mixes the games of a batch: each game's outputs must depend on that game alone")
        state = None
        for step in range(_STEPS):
            output, state = trial.run(inputs[[step]], starts[[step]], state)
            if differ(output, outputs[[step]]):
                raise trial.fault(
                    "gives other outputs step by step than for a whole sequence: it must not look ahead, "
                    "and its state must hold all that it remembers"
                )
    if (outputs := trial.run(inputs, starts)[0]).requires_grad:
        try:
            outputs.sum().backward()
        except RuntimeError as error:
            raise trial.fault(f"has no gradient: {error}") from error
