"""The benchmarks that users can name. None ever changes: other levels, budgets or scales get another name."""

import json
from pathlib import Path
from typing import Any

from pursuit_env.errors import InputValueError
from pursuit_env.game import checks

from ...evaluation.beliefs.batches import Counted
from ...training.ladder import Rung
from .definition import KEPT, POINTS, Benchmark, Level, Measure, Question

CEILING = "lookahead"  # the agent that scores 1 in points
_SINGLE_HUNTS = 10_000  # of a test with no dial

# By level, the hunts of a test campaign, which must be long enough to hold its lags. Only a change of boat asks for
# an old report, so a long streak needs many hunts for a few decisions.
_STREAKS = {1: 64, 4: 64, 16: 224, 64: 896, 256: 3584}
_BOATS_AT_SEA = {2: 64, 4: 64, 8: 64, 16: 96, 32: 192, 64: 384, 128: 768}

# What the profile and memory-v1 both ask.
_TRACKING: dict[str, Any] = {"name": "tracking", "asks": "Can it filter noisy readings?", "env_id": "PursuitNoisy-v0"}
_DELAY: dict[str, Any] = {
    "name": "delay",
    "asks": "How long does it keep a report?",
    "env_id": "PursuitCampaign2-v0",
    "dial": "streak",
    "counted": Counted.OLD_REPORTS,
}
_LOAD: dict[str, Any] = {
    "name": "load",
    "asks": "How many reports does it keep?",
    "env_id": "PursuitLoad-v0",
    "dial": "at_sea",
    "counted": Counted.OLD_REPORTS,
}
_EVIDENCE: dict[str, Any] = {
    "name": "evidence",
    "asks": "Does it add rough reports up?",
    "env_id": "PursuitEvidence-v0",
    "dial": "streak",
    "counted": Counted.OLD_REPORTS,
}


def _frozen_scale(name: str) -> dict[str, Any]:
    """The test scores that count as 0 and as 1, as they were measured when a benchmark was frozen."""
    return json.loads((Path(__file__).parent / "scales" / f"{name}.json").read_bytes())


def _levels(hunts_by_level: dict[int, int], campaigns: int) -> tuple[Level, ...]:
    return tuple(Level(value=value, hunts=hunts, games=campaigns * hunts) for value, hunts in hunts_by_level.items())


def _profile_v0() -> Benchmark:
    first_decisions = (("later_weight", 0.0),)  # only those are scored, so only those are taught
    return Benchmark(
        name="profile-v0",
        measure=KEPT,
        floor="stateless",
        most_tests=5,
        questions=(
            Question(
                **_TRACKING,
                steps=2_000_000,
                levels=(Level(games=_SINGLE_HUNTS),),
                floor_bits=_frozen_scale("profile-v0")["bits"],
            ),
            Question(**_DELAY, steps=4_000_000, levels=_levels(_STREAKS, campaigns=128), settings=first_decisions),
            Question(**_LOAD, steps=4_000_000, levels=_levels(_BOATS_AT_SEA, campaigns=32), settings=first_decisions),
            Question(**_EVIDENCE, steps=4_000_000, levels=_levels(_STREAKS, campaigns=48), settings=first_decisions),
        ),
    )


def _streak_rung(streaks: tuple[int, ...], steps: int, short_hunts: bool = True) -> Rung:
    """Each campaign draws one of these streaks, and is long enough for a dozen of the longest."""
    options = {"streak": streaks, "hunts": max(32, 12 * max(streaks))}
    return Rung(steps=steps, options=tuple(options.items()), short_hunts=short_hunts)


def _on_a_ladder(*, rungs: tuple[Rung, ...], settings: dict[str, Any] | None = None, **fields: Any) -> Question:
    """A question of profile-v1 on a campaign. Unless `settings` say otherwise, an update has 16 sequences of 64 steps.

    The reflex agent's hunts are as long as those of CPFAMS, and cost a tenth as much to play.
    """
    settings = {"n_envs": 64, "n_steps": 64, "batch_size": 1024, "later_weight": 0.0} | (settings or {})
    steps = sum(rung.steps for rung in rungs)
    return Question(**fields, steps=steps, rungs=rungs, settings=tuple(settings.items()), hunter="reflex")


def _streak_level(streak: int, campaigns: int, rung: int | None = None) -> Level:
    hunts = max(64, 14 * streak)
    return Level(value=streak, hunts=hunts, games=campaigns * hunts, rung=rung)


def _profile_v1() -> Benchmark:
    longer_streaks = (
        _streak_rung((1,), 1_000_000),
        _streak_rung((4,), 500_000),
        _streak_rung((16,), 500_000),
        _streak_rung((1, 4, 16), 1_000_000, short_hunts=False),
    )
    trained_streaks = (_streak_level(1, 64, rung=0), _streak_level(4, 128, rung=1), _streak_level(16, 128, rung=2))
    more_boats = []
    load_levels = []
    for number, (boats, hunts) in enumerate(_BOATS_AT_SEA.items()):
        options = {"at_sea": boats, "hunts": max(32, 6 * boats)}
        more_boats.append(Rung(steps=500_000 if number else 1_000_000, options=tuple(options.items())))
        load_levels.append(Level(value=boats, hunts=hunts, games=32 * hunts, rung=number))
    return Benchmark(
        name="profile-v1",
        measure=KEPT,
        floor="stateless",
        questions=(
            _on_a_ladder(
                **_DELAY,
                rungs=longer_streaks,
                levels=(*trained_streaks, _streak_level(64, 128), _streak_level(256, 64)),
            ),
            _on_a_ladder(**_LOAD, rungs=tuple(more_boats), levels=tuple(load_levels)),
            _on_a_ladder(
                **_EVIDENCE,
                rungs=longer_streaks,
                levels=(*trained_streaks, _streak_level(64, 64), _streak_level(256, 64)),
            ),
            _on_a_ladder(
                name="swaps",
                asks="Does it follow swaps of hideouts?",
                env_id="PursuitSwaps-v0",
                dial="streak",
                counted=Counted.OLD_REPORTS,
                zero_ignores_swaps=True,
                # With larger or fewer updates, the GRU often fails to learn a parity.
                settings={"batch_size": 512, "learning_rate": 3e-3},
                rungs=(_streak_rung((1, 2), 2_000_000), _streak_rung((1, 2, 3, 4), 1_000_000)),
                levels=(
                    _streak_level(2, 128, rung=0),
                    _streak_level(4, 128, rung=1),
                    _streak_level(8, 128),
                    _streak_level(16, 128),
                    _streak_level(64, 64),
                ),
            ),
            Question(
                **_TRACKING,
                in_mean=False,
                steps=2_000_000,
                rungs=(Rung(steps=2_000_000, short_hunts=False),),
                levels=(Level(games=_SINGLE_HUNTS, rung=0),),
                floor_bits=_frozen_scale("profile-v0")["bits"],
            ),
        ),
    )


def _memory_v0() -> Benchmark:
    scale = _frozen_scale("memory-v0")["scale"]
    budgets = {
        "PursuitNoisy-v0": 3_000_000,
        "PursuitMurky-v0": 4_000_000,
        "PursuitIslands-v0": 5_000_000,
        "PursuitCampaign2-v0": 8_000_000,
        "PursuitCampaign4-v0": 8_000_000,
    }
    questions = []
    for env_id, steps in budgets.items():
        level = Level(games=_SINGLE_HUNTS, scale=tuple(scale[env_id]))
        questions.append(
            Question(name=env_id, asks="How well does it play?", env_id=env_id, steps=steps, levels=(level,))
        )
    return Benchmark(name="memory-v0", measure=POINTS, floor="ppo", questions=tuple(questions))


def _memory_v1() -> Benchmark:
    scale = _frozen_scale("memory-v1")["scale"]

    def levels(question: str, hunts_by_level: dict[int, int]) -> tuple[Level, ...]:
        """Points vary more than bits do, so a level has at least 128 campaigns, and about 40,000 hunts."""
        return tuple(
            Level(
                value=value,
                hunts=hunts,
                games=hunts * max(128, 40_000 // hunts),
                scale=tuple(scale[f"{question} {value}"]),
            )
            for value, hunts in hunts_by_level.items()
        )

    tracking = Level(games=_SINGLE_HUNTS, scale=tuple(scale["tracking"]))
    return Benchmark(
        name="memory-v1",
        measure=POINTS,
        floor="ppo-stateless",
        questions=(
            Question(**_TRACKING, steps=3_000_000, levels=(tracking,)),
            Question(**_DELAY, steps=8_000_000, levels=levels("delay", _STREAKS)),
            Question(**_LOAD, steps=6_000_000, levels=levels("load", _BOATS_AT_SEA)),
            Question(**_EVIDENCE, steps=6_000_000, levels=levels("evidence", _STREAKS)),
        ),
    )


PROFILE = "profile-v1"  # the one that `pursuit profile` runs
_BENCHMARKS = {benchmark.name: benchmark for benchmark in (_profile_v0(), _profile_v1(), _memory_v0(), _memory_v1())}


def register_benchmark(benchmark: Benchmark) -> Benchmark:
    """Let commands and stored files name another benchmark, in this process."""
    if _BENCHMARKS.setdefault(benchmark.name, benchmark) != benchmark:
        raise InputValueError(f"there is a benchmark called {benchmark.name} already, and it never changes")
    return benchmark


def benchmark_names(measure: Measure | None = None) -> list[str]:
    """The names of all benchmarks, or of those with one measure."""
    return [name for name, benchmark in _BENCHMARKS.items() if measure in (None, benchmark.measure)]


def find_benchmark(name: Any, measure: Measure | None = None) -> Benchmark:
    """The benchmark of this name, which must have the measure if one is given."""
    return _BENCHMARKS[checks.one_of("suite", name, benchmark_names(measure))]
