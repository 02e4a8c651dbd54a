"""numba's cache, on a copy of the package with one small kernel of its own."""

import shutil

import pytest
from common import ROOT, python

KERNEL = """
from pursuit_env.game.jit import kernel
from pursuit_env.game.sensors import reading_cost

@kernel
def cost():
    return reading_cost(0)
"""
PROBE = "from probe import cost; print(cost(), sum(cost.stats.cache_hits.values()))"


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    shutil.copytree(ROOT / "pursuit_env", tmp_path / "pursuit_env", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "probe.py").write_text(KERNEL)
    return tmp_path


def test_a_second_process_uses_the_cache_until_a_callee_is_edited(copy):
    assert [python("-B", "-c", PROBE, cwd=copy, path=copy) for _ in range(2)] == ["5 0\n", "5 1\n"]
    sensors = copy / "pursuit_env/game/sensors.py"
    sensors.write_text(sensors.read_text().replace("= 5, 3, 2", "= 7, 3, 2"))
    assert python("-B", "-c", PROBE, cwd=copy, path=copy) == "7 0\n"


def test_it_runs_where_no_cache_can_be_written(copy):
    # Files in the way of every cache folder stop even root, as permissions would not.
    for blocked in copy / "__pycache__", copy / "pursuit_env/game/__pycache__", copy / "home":
        blocked.touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(copy / "home"))
    assert python("-c", PROBE, cwd=copy, path=copy, **nowhere) == "5 0\n"
    assert not list(copy.rglob("*.nbc"))


def test_the_env_starts_from_the_cache_and_imports_nothing_heavy():
    code = """if True:
        import sys, gymnasium as gym, pursuit_env
        env = gym.make("Pursuit-v0", render_mode="rgb_array")
        env.reset(seed=0), env.step(0), env.render()
        heavy = {"torch", "pygame", "matplotlib", "baselines", "tqdm", "stable_baselines3"} & set(sys.modules)
        print(sum(pursuit_env.game.stepping.step_one.stats.cache_hits.values()), heavy)
    """
    python("-c", code)
    assert python("-c", code) == "1 set()\n"


def test_a_missing_extra_is_named():
    code = """if True:
        import sys
        sys.modules["stable_baselines3"] = None
        try:
            import pursuit_env.sb3
        except ImportError as error:
            print(error)
    """
    assert "pursuit-env[train]" in python("-c", code)
