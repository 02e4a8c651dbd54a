"""What the thesis reports, and a verdict on each item that follows from our figures alone."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from ...evaluation.reports.text import markdown
from ...evaluation.statistics.intervals import Interval, interval
from ..sweeps.points import measure_text
from .findings import LARGE, MAPS, SMALL, Findings

# Wins in percent and mean score, from Daley (2012), Table 3.
TABLE_3 = {
    SMALL: {"copy": (86.33, 86.42), "jitter": (89.08, 89.71), "directional": (84.37, 84.48), "reset": (78.64, 78.77)},
    LARGE: {"copy": (88.19, 125.72), "jitter": (91.27, 130.6), "directional": (62.8, 85.5), "reset": (79.61, 111.26)},
}
TOLERANCE = 4  # points of wins or of score, between the thesis's figure and ours
GREAT = 10  # points of wins: a smaller harm is "mild", and a smaller loss leaves play "fairly good"
HOLDS, FAILS, UNDECIDED = "holds", "**does not hold**", "undecided"
_PEAKS = {SMALL: 250, LARGE: 350}

# The claim, what we measure, its value and the verdict.
Claim = tuple[str, str, str, str]


def table_3(resampling: Findings) -> str:
    lines = []
    for env, name in product(TABLE_3, TABLE_3[SMALL]):
        cells, gaps = [MAPS[env], name], []
        for measure, unit, theirs in zip(("win_rate", "score"), (100, 1), TABLE_3[env][name], strict=True):
            ours = resampling.at(measure, env=env, resampling=name)
            gaps.append(unit * ours.mean - theirs)
            cells += [f"{theirs:.1f}", measure_text(measure, ours), f"{gaps[-1]:+.1f}"]
        lines.append([*cells, "yes" if max(map(abs, gaps)) <= TOLERANCE else "**no**"])
    heads = ["wins, %: thesis", "ours", "gap", "score: thesis", "ours", "gap", f"both within {TOLERANCE}"]
    return markdown(["map", "resampling", *heads], lines)


def verdict(value: Interval, above: float = -1e9, below: float = 1e9) -> str:
    """Whether the whole interval lies between two bounds, or wholly outside them."""
    if above < value.low and value.high < below:
        return HOLDS
    return FAILS if value.high <= above or value.low >= below else UNDECIDED


def _gap(claim: str, what: str, gap: Interval, above: float = 0, below: float = 100) -> Claim:
    """The bounds are in points of a rate."""
    return claim, what, measure_text("win_rate", gap, "+"), verdict(gap, above / 100, below / 100)


def _figure(claim: str, wins: Interval, theirs: float) -> Claim:
    near = verdict(wins, (theirs - TOLERANCE) / 100, (theirs + TOLERANCE) / 100)
    return claim, "wins", measure_text("win_rate", wins), near


def _selection_claims(particles: Findings) -> Iterator[Claim]:
    def wins(env: str, count: int, agent: str = "cpfams") -> Any:
        return particles.games(env=env, agent=agent, particles=count)

    def lead(env: str, count: int, first: str = "cpfams", second: str = "closest-best") -> Interval:
        return interval(wins(env, count, first), wins(env, count, second))

    counts = particles.values("particles")
    for env, name in MAPS.items():
        usual = _PEAKS[env]
        least = min(lead(env, count) for count in counts)
        yield _gap(f"Closest bracket beats closest best, {name}", "its least lead at any number of particles", least)
        ahead = lead(env, usual, "closest-best", "random-best")
        yield _gap(f"Closest best beats random best, {name}", f"its lead at {usual} particles", ahead)
        more = interval(*(1 * wins(env, count) - wins(env, count, "closest-best") for count in (25, usual)))
        yield _gap(f"Brackets help most with few particles, {name}", f"their lead at 25, less that at {usual}", more)
    sunk = (particles.games("sunk_rate", env=SMALL, agent=agent, particles=250) for agent in ("closest-best", "cpfams"))
    yield _gap("Brackets get the attacker sunk less often", "sinkings of closest best, less theirs", interval(*sunk))
    yield _figure("Closest bracket wins 83% on the large map with 50 particles", interval(wins(LARGE, 50)), 83)
    yield _figure("Closest best wins 83% there with 150", interval(wins(LARGE, 150, "closest-best")), 83)
    best = max(interval(wins(LARGE, count, "random-best")) for count in counts)
    yield "Random best never wins 83% there", "its best wins", measure_text("win_rate", best), verdict(best, below=0.83)


def _particle_claims(particles: Findings) -> Iterator[Claim]:
    def at(env: str, count: int, measure: str = "win_rate") -> Any:
        return particles.games(measure, env=env, agent="cpfams", particles=count)

    for env, peak in _PEAKS.items():
        best = max((count for count in particles.values("particles") if count != peak), key=lambda n: at(env, n).mean())
        gap = interval(at(env, best), at(env, peak))
        beaten = FAILS if gap.low > 0 else HOLDS
        what = f"wins at the best other number, {best}, less those at {peak}"
        yield f"No number of particles beats {peak}, {MAPS[env]}", what, measure_text("win_rate", gap, "+"), beaten
    for env, few in (SMALL, 25), (LARGE, 50):
        loss = interval(at(env, _PEAKS[env]), at(env, few))
        yield _gap(
            f"{few} particles are fairly good, {MAPS[env]}", f"wins lost against {_PEAKS[env]}", loss, -100, GREAT
        )
    loss = interval(at(LARGE, 50), at(LARGE, 25))
    yield _gap("25 may be too few where 50 are enough, large map", "wins lost against 50", loss)
    gap = interval(at(LARGE, 350), at(SMALL, 250))
    yield _gap("Wins are about the same on both maps", "large less small", gap, -TOLERANCE, TOLERANCE)
    gap = interval(at(LARGE, 350, "score"), at(SMALL, 250, "score"))
    yield "Scores are higher on the large map", "score, large less small", f"{gap:+.1f}", verdict(gap, above=0)


def _motion_claims(resampling: Findings, prediction: Findings, first_miss: Findings) -> Iterator[Claim]:
    for (first, second), env in product([("jitter", "copy"), ("copy", "directional"), ("copy", "reset")], MAPS):
        lead = interval(*(resampling.games(env=env, resampling=name) for name in (first, second)))
        yield _gap(f"Resampling: {first} beats {second}, {MAPS[env]}", "its lead", lead)
    directional = resampling.at(env=LARGE, resampling="directional")
    yield _figure("Directional resampling falls to 63% on the large map", directional, 62.8)
    harms = {
        name: interval(prediction.games(prediction="none"), prediction.games(prediction=name))
        for name in ("jitter", "directional")
    }
    yield _gap("Jitter in prediction does mild harm", "wins lost", harms["jitter"], 0, GREAT)
    yield _gap("Directional prediction does great harm", "wins lost", harms["directional"], GREAT)
    for env, name in MAPS.items():
        gain = interval(*(first_miss.games(env=env, ignore_first_miss=ignore) for ignore in (True, False)))
        yield _gap(f"Ignoring the first miss is a large gain, {name}", "wins gained", gain, TOLERANCE)


def _listed(*groups: Iterator[Claim]) -> str:
    return markdown(["the thesis", "we measure", "ours", "verdict"], (claim for group in groups for claim in group))


def claims(particles: Findings, resampling: Findings, prediction: Findings, first_miss: Findings) -> str:
    motion = _motion_claims(resampling, prediction, first_miss)
    return _listed(_selection_claims(particles), _particle_claims(particles), motion)


def guesses(sonar_range: Findings, reliability: Findings, false_contacts: Findings, collisions: Findings) -> str:
    """What the thesis expects of the experiments that it leaves for later."""

    def gain(findings: Findings, option: str, start: float, end: float) -> Interval:
        return interval(*(findings.games(agent="cpfams", filter=None, **{option: value}) for value in (end, start)))

    def each() -> Iterator[Claim]:
        for start, end in (3, 6), (6, 20):
            gap = gain(sonar_range, "sonar_range", start, end)
            yield _gap("A longer sonar helps", f"wins gained from range {start} to {end}", gap)
        gap = gain(reliability, "detection", 0.8, 1.0)
        yield _gap("A more reliable sensor helps", "wins gained from detection 0.8 to 1", gap)
        gap = gain(false_contacts, "false_contact", 0.2, 0.0)
        yield _gap("False contacts hurt the filter", "wins lost to a probability of 0.2", gap)
        for env, name in MAPS.items():
            gap = interval(
                *(collisions.games(env=env, agent=agent, collisions=False) for agent in ("closest-best", "cpfams"))
            )
            yield _gap(
                f"Brackets lead because of collisions, {name}", "closest best's lead without them", gap, -TOLERANCE
            )

    return _listed(each())
