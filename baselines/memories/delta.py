"""Yang, Kautz and Hatamizadeh (2024), Gated delta networks: improving Mamba2 with delta rule."""

import torch
from torch import Tensor, nn

from .parts import checked_size

CHUNK = 32  # steps that are computed together


class Delta(nn.Module):
    """A gated delta rule. Each of its `heads` keeps a matrix that maps `keys` numbers to `values` numbers.

    At each step the matrix decays, and then what it gives for the step's key moves towards the step's value:

        matrix = decay * matrix
        matrix = matrix + rate * outer(key, value - key @ matrix)
        output = query @ matrix

    All of those come from the step's inputs, directly and through a ReLU layer of `embedding` units. The first
    head begins with a slow decay, and with several the last begins with a fast one.
    """

    def __init__(self, inputs: int, keys: int = 32, values: int = 32, heads: int = 2, embedding: int = 64) -> None:
        super().__init__()
        self._shape = checked_size("heads", heads), checked_size("keys", keys), checked_size("values", values)
        self.outputs = heads * values
        self.embed = nn.Linear(inputs, checked_size("embedding", embedding))
        self.project = nn.Linear(inputs + embedding, heads * (2 * keys + values + 2))
        biases = self.project.bias.data.view(heads, -1)
        biases[:, -2], biases[:, -1] = -1, torch.linspace(7, 1, heads)  # the first head decays over 1,000 steps

    def initial_state(self, batch: int) -> Tensor:
        return torch.zeros(batch, *self._shape)

    def terms(self, inputs: Tensor) -> tuple[Tensor, ...]:
        """The queries, keys, values, rates and logarithms of the decays, each as [batch, head, time, number]."""
        heads, keys, values = self._shape
        # In two products, since the inputs need no gradient.
        direct, indirect = self.project.weight.split([inputs.shape[2], self.embed.out_features], 1)
        projected = nn.functional.linear(inputs, direct, self.project.bias) + self.embed(inputs).relu() @ indirect.T
        parts = projected.unflatten(2, (heads, -1)).permute(1, 2, 0, 3).split([keys, keys, values, 1, 1], 3)
        query, key, value, rate, decay = (part.contiguous() for part in parts)
        return _unit(query), _unit(key), value, rate.sigmoid(), nn.functional.logsigmoid(decay)

    def forward(self, inputs: Tensor, state: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        outputs, terms = [], (*self.terms(inputs), starts.T[:, None, :, None])
        for chunk in zip(*(term.split(CHUNK, 2) for term in terms), strict=True):
            output, state = _chunk(state, *chunk)
            outputs.append(output)
        return torch.cat(outputs, 2).permute(2, 0, 1, 3).flatten(2), state


def _unit(vectors: Tensor) -> Tensor:
    """Torch's `normalize` has a much slower gradient."""
    return vectors * ((vectors * vectors).sum(3, keepdim=True) + 1e-12).rsqrt()


def _chunk(
    matrix: Tensor, query: Tensor, key: Tensor, value: Tensor, rate: Tensor, log_decay: Tensor, starts: Tensor
) -> tuple[Tensor, Tensor]:
    """Each step's correction depends linearly on those before it, so one triangular solve gives them all."""
    decayed, episode = log_decay.cumsum(2), starts.cumsum(2)
    kept = decayed.exp() * (episode == 0)  # of the matrix that the chunk began with, at each step
    between = ((decayed - decayed.mT).clamp(max=0).exp() * (episode == episode.mT)).tril()  # of one step, at a later
    corrections = rate * (value - kept * (key @ matrix))
    if key.shape[2] > 1:
        overlaps = rate * between * (key @ key.mT)
        corrections = torch.linalg.solve_triangular(overlaps, corrections, upper=False, unitriangular=True)
    outputs = kept * (query @ matrix) + (between * (query @ key.mT)) @ corrections
    return outputs, torch.addcmul((key * between[:, :, -1, :, None]).mT @ corrections, kept[:, :, -1:], matrix)
