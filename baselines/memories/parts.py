"""What several of the models share."""

import torch
from torch import Tensor

from pursuit_env.game import checks

MAX_SIZE = 1024


def checked_size(name: str, value: int, least: int = 1) -> int:
    return checks.whole_number(name, value, least, MAX_SIZE)


def goes_on(starts: Tensor, like: Tensor) -> Tensor:
    """[time, batch, 1]: a factor for the state, which is 0 where an episode starts and 1 elsewhere."""
    return (~starts).to(like.dtype)[..., None]


def linear_scan(decays: Tensor, news: Tensor, state: Tensor) -> Tensor:
    """Each step's `state = decay * state + news`. On a CPU a loop is faster than a parallel scan."""
    return torch.stack([state := torch.addcmul(new, decay, state) for decay, new in zip(decays, news, strict=True)])
