"""The checks on a user's memory model."""

import pytest
import torch

from baselines.memories import check

INPUTS = 13


class Average(torch.nn.Module):
    """A sound model. Each subclass has one fault."""

    def __init__(self, inputs):
        super().__init__()
        self.outputs, self.write = 4, torch.nn.Linear(inputs, 4)

    def initial_state(self, batch):
        return torch.zeros(batch, 4)

    def kept(self, state, start):
        return state * ~start[:, None]

    def forward(self, inputs, state, starts):
        outputs = []
        for step, start in zip(self.write(inputs), starts, strict=True):
            outputs.append(state := 0.5 * self.kept(state, start) + step)
        return self.answer(torch.stack(outputs), state)

    def answer(self, outputs, state):
        return outputs, state


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"kept": lambda _, state, start: state}, "does not forget at starts"),
        ({"kept": lambda _, state, start: state * ~start.all()}, "does not forget at starts"),
        ({"kept": lambda _, state, start: state * ~start.any()}, "mixes the games"),
        ({"kept": lambda _, state, start: state * (1 - start[:, None])}, "fails in forward on .* boolean starts"),
        ({"answer": lambda _, outputs, state: (outputs, 0 * state)}, "other outputs step by step"),
        ({"answer": lambda _, outputs, state: (outputs.transpose(0, 1), state)}, r"not \[time, batch, outputs\]"),
        ({"answer": lambda _, outputs, state: (outputs, state[None])}, "must keep the shapes of its state"),
        ({"answer": lambda _, outputs, state: (outputs / 0, state)}, "not finite"),
        ({"answer": lambda _, outputs, state: (outputs.sigmoid().mul_(2), state)}, "has no gradient"),
        ({"answer": lambda _, outputs, state: outputs}, r"must return \(outputs, state\)"),
        ({"initial_state": lambda _, batch: torch.zeros(1, batch, 4)}, "must put the batch first"),
        ({"initial_state": lambda _, batch: None}, "a tensor or a tuple of tensors"),
        ({"initial_state": None}, "has no method initial_state"),
        ({"__init__": lambda self, inputs: torch.nn.Module.__init__(self)}, "must set self.outputs"),
    ],
)
def test_a_faulty_model_is_refused(fault, message):
    check(Average(INPUTS), INPUTS)
    with pytest.raises(ValueError, match=f"the memory model Mine .*{message}"):
        check(type("Mine", (Average,), fault)(INPUTS), INPUTS)
