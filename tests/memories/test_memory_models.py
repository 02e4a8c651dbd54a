"""The built-in memory models, the checks on a user's, and the compiled arithmetic against torch's own."""

import copy

import numpy as np
import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("stable_baselines3")

from baselines.agents.neural.interface import check_model, map_state, tensors_of  # noqa: E402
from baselines.agents.neural.memories import MODELS, FrameStack, Transformer  # noqa: E402
from baselines.training.objective import loss_gradient, sample_actions  # noqa: E402

INPUTS = 13


def sequence(steps=12, batch=5):
    torch.manual_seed(0)
    inputs = 2 * torch.randn(steps, batch, INPUTS) * (torch.rand(steps, batch, INPUTS) < 0.5)
    return inputs, torch.rand(steps, batch) < 0.2


@pytest.mark.parametrize("kind", MODELS)
def test_a_built_in_model_passes_the_checks_on_a_users(kind):
    check_model(MODELS[kind](INPUTS), INPUTS)


@pytest.mark.parametrize("kind", sorted(MODELS.keys() - {"ppo-stack"}))
def test_the_fused_layers_match_autograd_in_double_precision(kind):
    (inputs, starts), fused = sequence(), MODELS[kind](INPUTS, size=22)
    with torch.no_grad():
        first = fused(inputs.flip(0), fused.initial_state(5), starts)[1]
    wanted, answers = torch.randn(12, 5, 22), []
    for model, dtype in (fused, torch.float32), (copy.deepcopy(fused).double(), torch.float64):
        state = map_state(lambda part, dtype=dtype: part.to(dtype) if part.is_floating_point() else part, first)
        outputs, state = model(inputs.to(dtype), state, starts)
        (outputs * wanted).sum().backward()
        answers.append([outputs, *tensors_of(state), *(parameter.grad for parameter in model.parameters())])
    torch.testing.assert_close(*answers, check_dtype=False, atol=5e-5, rtol=1e-4)


@pytest.mark.parametrize("make", [lambda: FrameStack(INPUTS, frames=4), lambda: Transformer(INPUTS, window=4)])
def test_a_window_holds_just_its_steps(make):
    (inputs, starts), model = sequence(), make()
    last = [
        model(inputs.index_fill(0, torch.tensor([step]), 1.0), model.initial_state(5), starts & False)[0][-1]
        for step in (0, 7, 8)
    ]
    assert torch.equal(last[0], last[1])
    assert not torch.allclose(last[0], last[2])


def test_the_loss_has_the_gradient_of_stable_baselines():
    torch.manual_seed(0)
    heads = (3 * torch.randn(200, 122)).requires_grad_()
    choice = torch.distributions.Categorical(logits=heads[:, :-1])
    actions, advantages, returns = choice.sample(), torch.randn(200), torch.randn(200)
    old = choice.log_prob(actions).detach() + 0.3 * torch.randn(200)
    ratios = (choice.log_prob(actions) - old).exp()
    figures = -choice.entropy().mean(), ((heads[:, -1] - returns) ** 2).mean(), (ratios - 1 - ratios.log()).mean()
    gains = torch.min(advantages * ratios, advantages * ratios.clamp(0.8, 1.2))
    (0.1 * figures[0] + 0.5 * figures[1] - gains.mean()).backward()
    arrays, gradient = (
        (tensor.detach().numpy() for tensor in (heads, actions, old, advantages, returns)),
        torch.empty(200, 122),
    )
    found = loss_gradient(*arrays, 0.2, 0.1, 0.5, gradient.numpy())
    np.testing.assert_allclose(found, [figure.item() for figure in figures], rtol=1e-4)
    torch.testing.assert_close(gradient, heads.grad, atol=1e-7, rtol=1e-3)


def test_actions_are_sampled_by_their_probabilities():
    probabilities = np.array([0.1, 0, 0.6, 0.3, 0])
    heads = np.tile(np.float32([*np.log(probabilities + 1e-30) + 50, 999]), (1000, 1))
    actions, logs = np.empty(1000, np.int64), np.empty(1000, np.float32)
    sample_actions(heads, (np.arange(1000) + 0.5) / 1000, np.empty(5, np.float32), actions, logs)
    assert np.bincount(actions, minlength=5).tolist() == [100, 0, 600, 300, 0]
    np.testing.assert_allclose(np.exp(logs), probabilities[actions], rtol=1e-4)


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
    check_model(Average(INPUTS), INPUTS)
    with pytest.raises(ValueError, match=f"the memory model Mine .*{message}"):
        check_model(type("Mine", (Average,), fault)(INPUTS), INPUTS)
