"""What the kernels' cache notices: damage, edits, and a numba that has changed."""

import importlib.util
import sys
import warnings

import numba
import pytest
from numba.core import caching

from pursuit_env.game.compiling import cache


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """Gives a small kernel as a new process would get it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    (tmp_path / "small.py").write_text("def double(number):\n    return 2 * number\n")
    spec = importlib.util.spec_from_file_location("small", tmp_path / "small.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return lambda: cache.enable_cache(numba.njit(module.double))


def answer_and_hits(kernel):
    return kernel(21), sum(kernel.stats.cache_hits.values())


def test_a_damaged_file_is_compiled_again(fresh_kernel, tmp_path):
    assert answer_and_hits(fresh_kernel()) == (42, 0)
    (file,) = tmp_path.rglob("*.nbc")
    whole = file.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in (3, 40, len(whole) // 4, len(whole) - 1)]
    for damaged in *flipped, whole[:-9], b"":
        file.write_bytes(damaged)
        assert [answer_and_hits(fresh_kernel()) for _ in range(2)] == [(42, 0), (42, 1)]


@pytest.mark.parametrize("terminal", [True, False])
def test_a_terminal_is_told_of_compiling_but_not_of_loading(fresh_kernel, monkeypatch, capsys, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    for lines in terminal, 0:
        cache._tell_once.cache_clear()
        assert fresh_kernel()(21) == 42
        printed = capsys.readouterr()
        assert (printed.out, printed.err.count("is compiling")) == ("", lines)


@pytest.mark.parametrize("renamed", ["_impl", "_cache_file"])
def test_a_numba_with_other_private_names_gives_one_warning_and_no_cache(fresh_kernel, tmp_path, monkeypatch, renamed):
    class Changed(caching.FunctionCache):
        def __init__(self, function):
            super().__init__(function)
            vars(self)["other"] = vars(self).pop(renamed)

    monkeypatch.setattr(caching, "FunctionCache", Changed)
    cache._warn_once.cache_clear()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert [answer_and_hits(fresh_kernel()) for _ in range(2)] == [(42, 0)] * 2
    assert ["cannot cache" in str(warning.message) for warning in caught] == [True]
    assert not list(tmp_path.rglob("*.nb?"))


@pytest.mark.parametrize(
    ("statement", "noticed"),
    [
        ("from baselines.agents.used import cost", True),
        ("from baselines.agents import (\n    other,\n    used as mine,\n)", True),
        ("from baselines import agents", True),
        ("import numpy, baselines.agents.used", True),
        ("def late():\n    from .agents.used import cost", True),
        ("from .agents import *", True),
        ("from .agents.indirect import cost", True),
        ("from .agents import other", False),
    ],
)
def test_an_edit_changes_the_fingerprint_of_the_files_that_import_it(tmp_path, monkeypatch, statement, noticed):
    monkeypatch.setattr(cache, "_ROOT", tmp_path)
    (agents := tmp_path / "baselines" / "agents").mkdir(parents=True)
    (agents / "other.py").touch()
    (agents / "indirect.py").write_text("from . import used\n")
    (caller := agents.parent / "caller.py").write_text(statement + "\n")
    fingerprints = set()
    for cost in 5, 7:
        (agents / "used.py").write_text(f"cost = {cost}\n")
        cache._read.cache_clear(), cache.fingerprint.cache_clear()
        fingerprints.add(cache.fingerprint(caller))
    assert len(fingerprints) == 1 + noticed
