"""Learning curves."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from pursuit_env.game.arrays import Floats

from ..evaluation.reports.plots import COLOURS

_POINTS = 60
_OWN_COLOURS = {
    **dict(zip(("ppo", "lstm", "belief", "stack", "gru", "mingru"), COLOURS, strict=False)),
    **{"transformer": "#882255", "stateless": "#661100", "lru": "#999933", "delta": "#332288"},
    **{"lookahead": "black", "cpfams": "#999999"},
}
_SPARE_COLOURS = ("#44AA99", "#AA4499", "#117733", "#CC6677")
_DASHES = ("--", ":", "-.", (0, (8, 2, 1, 2, 1, 2)))


def colours_of(specs: Iterable[str]) -> list[str]:
    """Each of our models and agents has the same colour in every picture."""
    spare = itertools.cycle(_SPARE_COLOURS)
    return [_OWN_COLOURS.get(spec.removeprefix("ppo-")) or next(spare) for spec in specs]


def _smoothed(curve: Floats) -> Floats:
    curve = curve[np.isfinite(curve[:, 1])]
    return np.array([part.mean(0) for part in np.array_split(curve, _POINTS) if len(part)]).reshape(-1, 2)


def draw_curves(axes: Any, title: str, curves: dict[str, list[Floats]], levels: dict[str, float]) -> None:
    """A line for each training seed of each kind of policy, and a level line for each other agent."""
    for (kind, of_seeds), colour in zip(curves.items(), colours_of(curves), strict=True):
        for number, curve in enumerate(of_seeds):
            steps, scores = _smoothed(curve).T
            style = {"color": colour, "linewidth": 1.2, "marker": "." if len(steps) < 10 else ""}
            axes.plot(steps / 1e6, scores, label=None if number else kind, **style)
    for number, (name, score) in enumerate(levels.items()):
        axes.axhline(score, color="black", linewidth=1, linestyle=_DASHES[number % len(_DASHES)], label=name)
    axes.set(title=title, xlabel="million steps", ylabel="mean score in training")
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=0)
    axes.legend(loc="best", ncols=2, fontsize="small")
