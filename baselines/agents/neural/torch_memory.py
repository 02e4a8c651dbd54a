"""A stored memory model, played with torch."""

from typing import Any

import numpy as np

from pursuit_env.extras import needs_extra
from pursuit_env.game.arrays import Features, Flags, Floats, Ints

from ...memories.rehearsal import check_unchanged
from ...memories.states import map_state, tensors_of
from .classes import memory_class, place_of
from .policy_file import SavedPolicy

with needs_extra("train"):
    import torch


class TorchMemory:
    """`moved` is a user's class, or its place, in place of the one that the policy names."""

    def __init__(self, policy: SavedPolicy, width: int, moved: Any = None, untrained: bool = False) -> None:
        place = policy.memory if moved is None else place_of(moved)
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(policy.seed)
            self._model = memory_class(policy.kind, place)(width, **policy.memory_options).eval()
        if not untrained:
            try:
                self._model.load_state_dict(
                    {name: torch.tensor(array) for name, array in policy.memory_weights.items()}
                )
            except RuntimeError as error:
                raise ValueError(f"the stored weights do not fit {type(self._model).__name__}: {error}") from None
            if place:
                check_unchanged(self._model, width, policy.fingerprint)
        # In single precision, the size of a batch can tip a close choice. A user's model may need it, though.
        self._precision = torch.float32 if place else torch.float64
        if not place:
            self._model.double()
        self.parameters = sum(weights.numel() * (1 + weights.is_complex()) for weights in self._model.parameters())

    def _own_copy(self, tensor: Any) -> Any:
        return (tensor.to(self._precision) if tensor.dtype == torch.float32 else tensor).detach().clone()

    def initial_state(self, size: int) -> Any:
        return map_state(self._own_copy, self._model.initial_state(size))

    @torch.no_grad()
    def step(self, inputs: Features, state: Any, slots: Ints, starts: Flags) -> Floats:
        rows = torch.from_numpy(slots)
        outputs, new = self._model(
            torch.from_numpy(inputs).to(self._precision)[None],
            map_state(lambda tensor: tensor[rows], state),
            torch.from_numpy(starts)[None],
        )
        for tensor, changed in zip(tensors_of(state), tensors_of(new), strict=True):
            tensor[rows] = changed
        return outputs[0].double().numpy()

    def flattened(self, state: Any) -> Floats:
        parts = (torch.view_as_real(part) if part.is_complex() else part for part in tensors_of(state))
        return np.hstack([part[..., None].flatten(1).double().numpy() for part in parts])
