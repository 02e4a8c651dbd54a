"""Daley's unweighted particle filter."""

from typing import Any

import numpy as np

from pursuit_env.game import checks
from pursuit_env.game.chance import below, below_except, uniform
from pursuit_env.game.jit import Array, Record, inline, kernel
from pursuit_env.game.rules import Rules
from pursuit_env.game.sea import LAND, Atlas, Sea, cell_at, sea_of
from pursuit_env.game.sensors import NOTHING, contact_chances, reading_chance, real_chance
from pursuit_env.game.tracker import Tracker

from .filtering import Filter

RESAMPLINGS = ("copy", "jitter")


@inline
def scatter(sea: Sea, attacker: int, stream: Record, particles: Array) -> None:
    """Start afresh: uniform over the water cells other than the attacker's."""
    for index in range(len(particles)):
        particles[index] = below_except(stream, len(sea.cells), attacker)


@inline
def _jittered(sea: Sea, cell: int, stream: Record) -> Any:
    while True:
        shift = below(stream, 9)
        moved = cell_at(sea, sea.cells[cell].row + shift // 3 - 1, sea.cells[cell].col + shift % 3 - 1)
        if moved != LAND:
            return moved


@inline
def _weigh(rules: Record, sea: Sea, now: Record, forgiven: bool, chances: Array, sources: Array) -> int:
    """Each cell's chance to keep a particle, and the cells from which a real target could give the reading."""
    source_count = 0
    for cell in range(len(sea.cells)):
        bearing, visual, sonar = contact_chances(rules, sea, now.cell, cell)
        chances[cell] = 1.0 if forgiven else reading_chance(rules, now.reading, bearing, visual, sonar)
        sources[source_count] = cell
        source_count += (real_chance(now.reading, bearing, visual, sonar) > 0) & (cell != now.cell)
    chances[now.cell] = 0.0
    return source_count


@inline
def _sift(chances: Array, stream: Record, particles: Array) -> int:
    """Move the survivors to the front, and count them."""
    kept = 0
    for index in range(len(particles)):
        particles[kept] = particles[index]
        kept += uniform(stream) < chances[particles[index]]
    return kept


@kernel
def _update(
    records: Array, atlas: Atlas, tracks: Array, streams: Array, jitter: bool, ignore_first_miss: bool,
    clouds: Array, counts: Array, sources: Array,
) -> None:  # fmt: skip
    for slot in range(len(tracks)):
        track, sea, stream, particles = tracks[slot], sea_of(atlas, slot), streams[slot], clouds[slot]
        if not track.active:
            continue
        kept, source_count = 0, 0
        if track.ticks:
            forgiven = ignore_first_miss and track.now.reading == NOTHING and track.before.reading != NOTHING
            source_count = _weigh(records[0], sea, track.now, forgiven, counts[slot], sources)
            kept = _sift(counts[slot], stream, particles)
        if source_count:
            for index in range(kept, len(particles)):
                particles[index] = sources[below(stream, source_count)]
        elif kept:
            for index in range(kept, len(particles)):
                parent = particles[below(stream, kept)]
                particles[index] = _jittered(sea, parent, stream) if jitter else parent
        else:
            scatter(sea, track.now.cell, stream, particles)
        for cell in range(len(sea.cells)):
            counts[slot, cell] = 0
        for cell in particles:
            counts[slot, cell] += 1


class UnweightedFilter(Filter):
    def __init__(
        self, rules: Rules, *, particles: int | None = None, resampling: str = "jitter", ignore_first_miss: bool = True
    ) -> None:
        super().__init__(rules, particles=particles)
        self._jitter = checks.one_of("resampling", resampling, RESAMPLINGS) == "jitter"
        self._ignore_first_miss = checks.flag("ignore_first_miss", ignore_first_miss)

    def bytes_per_game(self) -> int:
        return 2 * self.particles

    def new_memory(self, tracker: Tracker) -> Array:
        return np.zeros((tracker.size, self.particles), np.uint16)

    def update(self, own: Array, tracker: Tracker, streams: Array, counts: Array) -> None:
        sources = np.empty(self.rules.water, np.uint16)
        _update(
            tracker.record, tracker.atlas, tracker.tracks, streams, self._jitter, self._ignore_first_miss,
            own, counts, sources,
        )  # fmt: skip
