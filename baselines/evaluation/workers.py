"""Running many jobs, here, on other processes or on a cluster."""

import os
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager
from itertools import islice
from multiprocessing import resource_tracker
from typing import Any, TypeVar

from pursuit_env.game import checks

MAX_WORKERS = 256
Answer = TypeVar("Answer")

# Each worker has a core to itself, so its libraries should start no threads of their own.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A worker that starts meanwhile inherits this, so Ctrl-C cannot hit it before it learns to ignore it."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class Workers:
    def __init__(self, executor: Executor | None = None, count: int = 1) -> None:
        self._executor, self._count = executor, count

    def run(self, function: Callable[..., Answer], jobs: Iterable[tuple[Any, ...]]) -> Iterator[tuple[int, Answer]]:
        """Give each job's number and answer, as it finishes. Only a few jobs are in flight at a time."""
        numbered = enumerate(jobs)
        if self._executor is None:
            yield from ((number, function(*job)) for number, job in numbered)
            return
        running: dict[Future[Answer], int] = {}
        while True:
            for number, job in islice(numbered, 2 * self._count - len(running)):
                with _interrupts_held():
                    running[self._executor.submit(function, *job)] = number
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()


def _leave_interrupts_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def open_workers(workers: int | str | Workers) -> Iterator[Workers]:
    """So many local processes, which end with the block, or a Dask scheduler's address. 1 means this process."""
    if isinstance(workers, Workers):
        yield workers
    elif isinstance(workers, str):
        from .cluster import cluster_executor

        with cluster_executor(workers) as (executor, count):
            yield Workers(executor, count)
    elif checks.whole_number("workers", workers, 1, MAX_WORKERS) == 1:
        yield Workers()
    else:
        # Unlike the standard pool, loky's takes lambdas and needs no `if __name__ == "__main__"` in a script.
        from loky import ProcessPoolExecutor

        if os.name == "posix":  # started later, with the first worker, it would undo _interrupts_held
            resource_tracker.ensure_running()
        executor = ProcessPoolExecutor(workers, initializer=_leave_interrupts_to_the_parent, env=_ONE_THREAD)
        try:
            yield Workers(executor, workers)
        except BrokenExecutor as error:
            raise ChildProcessError(f"a worker process failed: {error}") from error
        finally:
            executor.shutdown(kill_workers=True)
