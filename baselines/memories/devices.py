"""The torch device on which a memory model runs."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from pursuit_env.errors import InputValueError


def check_device(device: str) -> None:
    """Refuse a device that torch cannot use in this process. Stable-baselines3 would fall back to the CPU."""
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        reason = str(error).partition("\n")[0]
        raise InputValueError(f"torch cannot use the device {device!r}: {reason}") from None


@contextmanager
def seeded_torch(seed: int, device: str) -> Iterator[None]:
    """Seed torch's generators on the CPU and on the device. Afterwards they are as they were."""
    module = torch.get_device_module(device)
    if not hasattr(module, "get_rng_state"):  # the CPU, or a device with no generator of its own
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield
        return
    with torch.random.fork_rng(devices=range(module.device_count()), device_type=torch.device(device).type):
        torch.manual_seed(seed)
        yield
