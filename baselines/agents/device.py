"""The device of a memory model, which may be on other machines than this process. It needs no torch."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Device:
    """A torch device, and the way to reach it. `Workers.device` gives one.

    A cluster's login node has no GPU. So whatever builds or calls a memory model outside a job goes through `call`.
    """

    name: str = "cpu"
    # Takes a function and its arguments. It is None if there are no workers.
    call_on_a_worker: Callable[..., Any] | None = field(default=None, repr=False, compare=False)
    # In single precision, the size of a batch can tip a close choice. Where nothing is chosen, it is twice as fast.
    prefers_double: bool = True

    @property
    def is_cpu(self) -> bool:
        return self.name.partition(":")[0] == "cpu"

    @property
    def uses_double(self) -> bool:
        """Whether a built-in model plays in double precision, which is slow or missing on any device but the CPU."""
        return self.is_cpu and self.prefers_double

    @property
    def clock(self) -> Callable[[], float]:
        """What times work on it, in seconds. On any device but the CPU, a thread only waits."""
        return time.thread_time if self.is_cpu else time.perf_counter

    def call(self, function: Callable[..., Answer], *arguments: object) -> Answer:
        """Call a function in a process that has the device: a worker if there are any, but this one for the CPU."""
        if self.is_cpu or self.call_on_a_worker is None:
            return function(*arguments)
        answer: Answer = self.call_on_a_worker(function, *arguments)
        return answer

    def __reduce__(self) -> tuple[type, tuple[str, None, bool]]:
        """Pickle no way to the workers, since the one that gets it has the device itself."""
        return Device, (self.name, None, self.prefers_double)


CPU = Device()
