"""What a probe found, on the games that it was not fitted on."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pursuit_env.game import checks
from pursuit_env.game.arrays import Flags, Floats

from ..evaluation.reports.forgetting import doubling_bins
from ..evaluation.reports.tables import Column, Table
from ..evaluation.statistics.intervals import Interval
from .measures import mean_over_decisions
from .trace import Trace

_MEASURES = [
    Column("bits", "bits lost", ".2f"),
    Column("total_variation", "total variation", ".3f"),
    Column("log_likelihood", "log2 likelihood", ".2f"),
]


class Measured(NamedTuple):
    """For each held-out decision."""

    bits: Floats
    total_variation: Floats
    log_likelihood: Floats


@dataclass(frozen=True, eq=False, repr=False)
class ProbeReport:
    """Each figure is a mean over the held-out decisions, and its interval takes the game or campaign as the unit."""

    name: str  # of what was probed
    decoder: str
    beliefs: Floats  # [n, rows, cols]: the decoded or the given belief, for every row of the trace
    held_out: Flags  # [n]
    smoothing: float | None  # the share of a uniform belief that was mixed into a given one
    _trace: Trace
    _probed: Measured
    _controls: dict[str, Measured]
    _exact: Measured

    def _mean(self, values: Floats, where: Any = slice(None)) -> Interval:
        return mean_over_decisions(values[where], self._trace.episodes[self.held_out][where])

    @property
    def bits(self) -> Interval:
        """The Kullback-Leibler divergence from the exact belief."""
        return self._mean(self._probed.bits)

    @property
    def total_variation(self) -> Interval:
        return self._mean(self._probed.total_variation)

    @property
    def log_likelihood(self) -> Interval:
        """Of the true target's square, in bits."""
        return self._mean(self._probed.log_likelihood)

    @property
    def controls(self) -> dict[str, Interval]:
        """The bits that each control loses."""
        return {name: self._mean(control.bits) for name, control in self._controls.items()}

    @property
    def gains(self) -> dict[str, Interval]:
        """How many more bits each control loses, paired by decision."""
        return {name: self._mean(control.bits - self._probed.bits) for name, control in self._controls.items()}

    @property
    def typical_game(self) -> int:
        """One to draw: of the held-out games that are longer than most, that whose bits are nearest the mean."""
        games, places, lengths = np.unique(self._trace.games[self.held_out], return_inverse=True, return_counts=True)
        gaps = abs(np.bincount(places, self._probed.bits) / lengths - self._probed.bits.mean())
        return int(games[np.where(lengths >= np.median(lengths), gaps, np.inf).argmin()])

    def _about(self) -> dict[str, Any]:
        trace = self._trace
        return {
            "agent": trace.agent,
            "training_seed": trace.training_seed,
            "player": trace.player,
            "env": trace.env_id,
            "options": trace.env_options,
            "task": trace.task,
            "games": len(trace.seeds),
            "held_out_games": len(np.unique(trace.games[self.held_out])),
            "seed": trace.seed,
            "decoder": self.decoder,
        }

    def _figures(self, measured: Measured, where: Any = slice(None)) -> dict[str, Interval]:
        return {name: self._mean(values, where) for name, values in measured._asdict().items()}

    def _overall(self) -> tuple[list[Column], list[dict[str, Any]]]:
        sources: list[tuple[str, Measured, Interval | None]] = [(self.name, self._probed, None)]
        sources += [(name, self._controls[name], gain) for name, gain in self.gains.items()]
        rows = [
            {"source": name, **self._figures(measured), "gain": gain}
            for name, measured, gain in [*sources, ("exact belief", self._exact, None)]
        ]
        paired = [Column("gain", f"bits, minus {self.name}", "+.2f")] if self._controls else []
        return [Column("source", "belief from"), _MEASURES[0], *paired, *_MEASURES[1:]], rows

    def _by(self, by: str) -> tuple[list[Column], list[dict[str, Any]]]:
        if by == "lag" and not self._trace.rules.hunts:
            raise ValueError("only a campaign has lags: give by='step'")
        values = (self._trace.lags if by == "lag" else self._trace.steps)[self.held_out]
        keys, rows = {name: f"{name.replace(' ', '_')}_bits" for name in self._controls}, []
        for least, greatest in doubling_bins(values):
            where = (least <= values) & (values <= greatest)
            label = (
                "first meeting" if by == "lag" and not least else f"{least}" + f" to {greatest}" * (greatest > least)
            )
            row = {"source": self.name, by: label, "decisions": int(where.sum()), **self._figures(self._probed, where)}
            for name, key in keys.items():  # only their means are shown, or the table would be too wide to read
                ends = [end if np.isfinite(end) else None for end in self._mean(self._controls[name].bits, where)]
                row |= zip((key, f"{key}_low", f"{key}_high"), ends, strict=True)
            rows.append(row)
        controls = [Column(key, name, ".2f") for name, key in keys.items()]
        return [Column(by, by), Column("decisions", "decisions", ","), *_MEASURES, *controls], rows

    def table(self, by: str | None = None) -> Table:
        """All three measures beside the controls: overall, or by "step" of the hunt or by a campaign's "lag"."""
        columns, rows = self._overall() if by is None else self._by(checks.one_of("by", by, ("step", "lag")))
        trace, about = self._trace, self._about()
        whose = trace.agent + f", training seed {trace.training_seed}," * (trace.training_seed is not None)
        along = f" along the games of {trace.player}" * (trace.player != trace.agent)
        caption = (
            f"Probe of {whose}{along} on {about['task']}{f', by {by}' if by else ''}: "
            f"{about['held_out_games']:,} of {about['games']:,} games held out, seed {trace.seed}"
        )
        notes = ["The controls' columns hold their bits lost."] if by and self._controls else []
        if by is None:
            fitted = f"The decoder is {self.decoder}."
            if self.smoothing is not None:
                fitted = (
                    f"The {self.name} is not decoded; for its bits and likelihood, a share of {self.smoothing:.2g} "
                    "is spread over all water."
                ) + f" The controls' decoder is {self.decoder}." * bool(self._controls)
            notes = [fitted, f"{trace.player} scores {trace.score:.1f} in all these games."]
        return Table(caption, columns, [about | row for row in rows], notes)

    def __repr__(self) -> str:
        return self.table().to_text()

    def _repr_markdown_(self) -> str:
        return self.table().to_markdown()
