"""Jobs on a Dask cluster. Needs the `cluster` extra."""

import asyncio
import re
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from pursuit_env import __version__
from pursuit_env.extras import needs_extra

with needs_extra("cluster"):
    from distributed import Client, KilledWorker, Security, rpc

CONNECT_SECONDS, WORKER_SECONDS = 5, 30


async def _greet(address: str) -> None:
    """Dask's own timeout does not cover a port that accepts a connection and then says nothing."""
    async with rpc(address, connection_args=Security().get_connection_args("client")) as scheduler:
        await asyncio.wait_for(scheduler.identity(), CONNECT_SECONDS)


def _connect(address: str) -> Any:
    if not re.fullmatch(r".+:\d+", address):
        raise ValueError(f"a scheduler's address looks like tcp://HOST:PORT, not {address!r}")
    try:
        with ThreadPoolExecutor(1) as thread:  # this one may already run an event loop, as in a notebook
            thread.submit(asyncio.run, _greet(address)).result()
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise ConnectionError(f"no Dask scheduler answered at {address} within {CONNECT_SECONDS} seconds") from error


def _check_workers(client: Any, address: str) -> None:
    def installed_version() -> str | None:  # local, so that it travels by value to a worker without the package
        try:
            import pursuit_env
        except ImportError:
            return None
        return pursuit_env.__version__

    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError as error:
        raise ConnectionError(f"the scheduler at {address} had no worker within {WORKER_SECONDS} seconds") from error
    for worker, version in client.run(installed_version).items():
        if version != __version__:
            raise ValueError(f"the worker at {worker} needs pursuit-env {__version__}, but has {version or 'none'}")


@contextmanager
def cluster_executor(address: str) -> Iterator[tuple[Executor, int]]:
    """An executor, and how many jobs it runs at once. Dask runs the jobs of a lost worker again on another."""
    with _connect(address) as client:
        _check_workers(client, address)
        try:
            yield client.get_executor(pure=False), sum(client.nthreads().values())
        except CancelledError as error:
            raise ConnectionError(f"the scheduler at {address} was lost") from error
        except KilledWorker as error:
            raise ChildProcessError("a job ended each worker that ran it: they may be short of memory") from error
