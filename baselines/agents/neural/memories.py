"""The built-in memory models. They have the interface that a user's has: see docs/guide/memory-model.md.

Each recurrence is written in plain torch, and has a `fused` twin for training on a CPU.
"""

import math

from pursuit_env.extras import needs_extra
from pursuit_env.game import checks

from . import fused

with needs_extra("train"):
    import torch
    from torch import Tensor, nn

MAX_SIZE = 1024
State = tuple[Tensor, ...]


def _goes_on(starts: Tensor, like: Tensor) -> Tensor:
    return (~starts).to(like.dtype)


def _ages(starts: Tensor, age: Tensor) -> Tensor:
    """[time, batch]: how many steps of its episode came before each. `age` is that of the first, were it no start."""
    times = torch.arange(len(starts), device=starts.device)[:, None]
    return times - torch.where(starts, times, -age).cummax(0).values


class FrameStack(nn.Module):
    """Gives the inputs of the steps before this one, and zeros for those before the episode."""

    def __init__(self, inputs: int, frames: int = 8) -> None:
        super().__init__()
        self._inputs, self._past = inputs, checks.whole_number("frames", frames, 2, MAX_SIZE) - 1
        self.outputs = self._past * inputs

    def initial_state(self, batch: int) -> Tensor:
        return torch.zeros(batch, self.outputs)

    def forward(self, inputs: Tensor, state: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        outputs = inputs.new_empty(*starts.shape, self.outputs)
        for frame, goes_on, output in zip(inputs, _goes_on(starts, inputs), outputs, strict=True):
            state = torch.cat([frame, torch.mul(state, goes_on[:, None], out=output)[:, : -self._inputs]], 1)
        return outputs, state


class Lstm(nn.Module):
    def __init__(self, inputs: int, size: int = 64) -> None:
        super().__init__()
        self.outputs = checks.whole_number("size", size, 1, MAX_SIZE)
        self.lstm = nn.LSTM(inputs, size)

    def initial_state(self, batch: int) -> State:
        return torch.zeros(batch, self.outputs), torch.zeros(batch, self.outputs)

    def forward(self, inputs: Tensor, state: State, starts: Tensor) -> tuple[Tensor, State]:
        lstm, goes_on = self.lstm, _goes_on(starts, inputs)
        if fused.suits(inputs):
            gates = fused.sparse_linear(inputs, lstm.weight_ih_l0, lstm.bias_ih_l0 + lstm.bias_hh_l0)
            outputs, cell = fused.LstmSteps.apply(gates, lstm.weight_hh_l0, goes_on, *state)
            return outputs, (outputs[-1], cell)
        steps = []
        for step, on in zip(inputs.split(1), goes_on[..., None].split(1), strict=True):
            output, (_, cell) = lstm(step, (state[0] * on, state[1] * on))
            state = output[0], cell[0]
            steps.append(output)
        return torch.cat(steps), state


class Gru(nn.Module):
    """Its units begin with a spread of time scales, from one step to about fifty."""

    def __init__(self, inputs: int, size: int = 64) -> None:
        super().__init__()
        self.outputs = checks.whole_number("size", size, 1, MAX_SIZE)
        self.gru = nn.GRUCell(inputs, size)
        self.gru.bias_ih.data[size : 2 * size] = torch.linspace(-1, 4, size)

    def initial_state(self, batch: int) -> Tensor:
        return torch.zeros(batch, self.outputs)

    def forward(self, inputs: Tensor, state: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        gru, goes_on = self.gru, _goes_on(starts, inputs)
        if fused.suits(inputs):
            gates = fused.sparse_linear(inputs, gru.weight_ih, gru.bias_ih)
            outputs = fused.GruSteps.apply(gates, gru.weight_hh, gru.bias_hh, goes_on, state)
        else:
            outputs = torch.stack(
                [state := gru(step, state * on[:, None]) for step, on in zip(inputs, goes_on, strict=True)]
            )
        return outputs, outputs[-1]


class MinGru(nn.Module):
    """Feng and others' GRU whose gate does not read the state, behind a ReLU layer. Its time scales begin as Gru's."""

    def __init__(self, inputs: int, size: int = 128, embedding: int = 64) -> None:
        super().__init__()
        self.outputs = checks.whole_number("size", size, 1, MAX_SIZE)
        self.embed = nn.Linear(inputs, checks.whole_number("embedding", embedding, 1, MAX_SIZE))
        self.gate_and_candidate = nn.Linear(embedding, 2 * size)
        self.gate_and_candidate.bias.data[:size] = torch.linspace(-4, 1, size)

    def initial_state(self, batch: int) -> Tensor:
        return torch.zeros(batch, self.outputs)

    def forward(self, inputs: Tensor, state: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        embedded = fused.sparse_linear(inputs, self.embed.weight, self.embed.bias).relu_()
        gates, goes_on = self.gate_and_candidate(embedded), _goes_on(starts, inputs)
        if fused.suits(inputs):
            outputs = fused.MinGruSteps.apply(gates, goes_on, state)
        else:
            steps = zip(*gates.chunk(2, 2), goes_on[..., None], strict=True)
            outputs = torch.stack([state := torch.lerp(state * on, new, logit.sigmoid()) for logit, new, on in steps])
        return outputs, outputs[-1]


class _Block(nn.Module):
    """A pre-norm transformer layer. Each head has a learnt bias for each distance, which begins as ALiBi's."""

    def __init__(self, size: int, heads: int, window: int) -> None:
        super().__init__()
        self.norm, self.query, self.key_and_value = nn.LayerNorm(size), nn.Linear(size, size), nn.Linear(size, 2 * size)
        self.mix = nn.Linear(size, size)
        self.feed = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, size), nn.ReLU(), nn.Linear(size, size))
        slopes = 2 ** (-8 * torch.arange(1, heads + 1) / heads)
        self.distance_bias = nn.Parameter(-slopes[:, None] * torch.arange(window))

    def forward(self, tokens: Tensor, cache: Tensor, distances: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """Tokens are [batch, time, unit]. The cache is [batch, key or value, head, time, unit]."""
        normed, (_, _, heads, past, width) = self.norm(tokens), cache.shape
        queries = self.query(normed).unflatten(2, (heads, width)).transpose(1, 2)
        cache = torch.cat([cache, self.key_and_value(normed).unflatten(2, (2, heads, width)).permute(0, 2, 3, 1, 4)], 3)
        bias = self.distance_bias[:, distances.clamp(0, past)] + hidden
        read = nn.functional.scaled_dot_product_attention(queries, *cache.unbind(1), bias)
        tokens = tokens + self.mix(read.transpose(1, 2).flatten(2))
        return tokens + self.feed(tokens), cache[:, :, :, -past:]


class Transformer(nn.Module):
    """Each layer attends to the last `window` steps of the episode. The state is their keys and values."""

    def __init__(self, inputs: int, size: int = 64, window: int = 32, heads: int = 2, layers: int = 1) -> None:
        super().__init__()
        self.outputs = checks.whole_number("size", size, 1, MAX_SIZE)
        if size % checks.whole_number("heads", heads, 1, size):
            raise ValueError(f"heads, {heads}, must divide size, {size}")
        self._past = checks.whole_number("window", window, 2, MAX_SIZE) - 1
        self._cache_shape = 2, heads, self._past, size // heads
        self.embed = nn.Linear(inputs, size)
        layers = checks.whole_number("layers", layers, 1, 16)
        self.blocks = nn.ModuleList(_Block(size, heads, window) for _ in range(layers))

    def initial_state(self, batch: int) -> State:
        return torch.zeros(batch, dtype=torch.long), *(torch.zeros(batch, *self._cache_shape) for _ in self.blocks)

    def forward(self, inputs: Tensor, state: State, starts: Tensor) -> tuple[Tensor, State]:
        age, *caches = state
        reach = _ages(starts, age).clamp(max=self._past)
        times = torch.arange(-self._past, len(inputs), device=inputs.device)
        distances = times[self._past :, None] - times
        unseen = (distances < 0) | (distances > reach.T[:, None, :, None])
        hidden = inputs.new_zeros(unseen.shape).masked_fill_(unseen, -math.inf)
        tokens = fused.sparse_linear(inputs.transpose(0, 1), self.embed.weight, self.embed.bias).relu_()
        for number, block in enumerate(self.blocks):
            tokens, caches[number] = block(tokens, caches[number], distances, hidden)
        return tokens.transpose(0, 1), (reach[-1] + 1, *caches)


MODELS = {
    "ppo-stack": FrameStack,
    "ppo-lstm": Lstm,
    "ppo-gru": Gru,
    "ppo-mingru": MinGru,
    "ppo-transformer": Transformer,
}
