"""The memory guard, and the end of a process that has a window."""

import ctypes
import functools
import os
import signal
import subprocess
import sys
import tracemalloc
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from common import ROOT

from pursuit_env.game import checks, machine
from pursuit_env.observations import OBSERVATIONS
from pursuit_env.sb3 import make_vec_env

MAKERS = {
    "next step": gym.make_vec,
    "same step": functools.partial(gym.make_vec, autoreset_mode="SameStep"),
    "sb3": make_vec_env,
}


def peak_bytes(make, size):
    tracemalloc.start()
    envs = make(size)
    held = envs.reset()
    for actions in np.random.default_rng(0).integers(36, size=(6, size), dtype=np.uint8):
        held = envs.step(actions)  # noqa: F841
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("maker", MAKERS)
@pytest.mark.parametrize("observation", [*OBSERVATIONS, ("features", "state")], ids=str)
@pytest.mark.parametrize(
    ("env_id", "options"),
    [("Pursuit-v0", {}), ("PursuitIslands-v0", {"size": 8}), ("PursuitCampaign32-v0", {"layout": "........\n" * 6})],
)
def test_the_guard_counts_what_is_allocated(env_id, options, observation, maker, monkeypatch):
    counted = []
    monkeypatch.setattr(checks, "fits_in_memory", lambda what, size: counted.append(size))
    make = functools.partial(MAKERS[maker], env_id, observation=observation, **options)
    peak_bytes(make, 2)  # loads the kernels
    size = 64 if "belief" in observation else 600
    measured = peak_bytes(make, size)
    assert 1 / 1.5 < max(counted) / measured < 1.5


@pytest.mark.parametrize(
    ("groups", "limits"),
    [
        (None, {"memory.max": "5000"}),
        ("0::/jobs/7/step\n", {"memory.max": "max", "jobs/7/memory.max": "5000\n", "jobs/7/step/memory.max": "max\n"}),
        ("0::/jobs/7\n", {"jobs/memory.max": "9000", "jobs/7/memory.max": "5000", "jobs/8/memory.max": "10"}),
        ("5:cpu,cpuacct:/other\n4:memory:/slurm/job:7\n", {"memory/slurm/job:7/memory.limit_in_bytes": "5000\n"}),
        ("4:memory:/docker/abc\n", {"memory/memory.limit_in_bytes": "5000\n"}),
    ],
    ids=["container", "nested", "least", "version 1", "version 1 container"],
)
def test_a_control_groups_limit_is_seen(groups, limits, tmp_path):
    assert machine.memory_bytes(tmp_path) > 2**28
    files = {f"sys/fs/cgroup/{name}": text for name, text in limits.items()}
    for name, text in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert machine.memory_bytes(tmp_path) == 5000


def test_windows_is_asked_for_its_memory(monkeypatch, tmp_path):
    def answer(status):
        status[1] = 5000
        return ctypes.cast(status, ctypes.POINTER(ctypes.c_uint32))[0] == ctypes.sizeof(status) == 64

    monkeypatch.setattr(machine, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(kernel32=SimpleNamespace(GlobalMemoryStatusEx=answer)), False)
    assert machine.memory_bytes(tmp_path) == 5000


@pytest.mark.skipif(sys.platform == "win32", reason="no SIGTERM here")
def test_sigterm_ends_a_program_with_a_window():
    code = """if True:
        import os, signal, gymnasium as gym, pursuit_env
        env = gym.make("Pursuit-v0", render_mode="human")
        env.reset(seed=0)
        os.kill(os.getpid(), signal.SIGTERM)
        env.step(0)
    """
    environment = os.environ | {"PYTHONPATH": str(ROOT), "SDL_VIDEODRIVER": "dummy"}
    environment.pop("SDL_NO_SIGNAL_HANDLERS", None)
    assert subprocess.run([sys.executable, "-c", code], env=environment, timeout=120).returncode == -signal.SIGTERM
