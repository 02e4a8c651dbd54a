"""The one look of every plot."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from pursuit_env.files import replacing

from ..statistics.intervals import Interval

PICTURES = (".png", ".pdf", ".svg")  # the kinds of file that a figure can be
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")


@contextmanager
def figure(
    path: str | os.PathLike[str], rows: int = 1, cols: int = 1, height: float = 3.7, **options: Any
) -> Iterator[Any]:
    """Give a flat list of axes, and write the picture when the block succeeds. No window opens."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.rcsetup import cycler

    style: Any = {
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "grid.alpha": 0.25,
        "legend.frameon": False,
        "text.parse_math": False,  # a user's "$" stays text
    }
    with matplotlib.rc_context(style):
        picture = Figure(figsize=(5.2 * cols, height * rows), dpi=110, layout="constrained")
        yield list(picture.subplots(rows, cols, squeeze=False, **options).flat)
        with replacing(path) as scratch:
            picture.savefig(scratch)


@contextmanager
def panels(path: str | os.PathLike[str], count: int) -> Iterator[Any]:
    """A `figure` with so many axes, in rows of up to three."""
    cols = 2 if count == 4 else min(3, count)
    with figure(path, -(-count // cols), cols, height=4.6) as axes:
        for unused in axes[count:]:
            unused.set_visible(False)
        yield axes[:count]


def legend_beneath(axes: Any, pad: float = 4.2) -> None:
    """The pad is in letters' heights, so the legend clears the axis's label however far its rows squeeze the axes."""
    axes.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=pad, ncols=2)


def draw_intervals(
    axes: Any, places: Sequence[float], found: Sequence[Interval], colour: str, label: str = "", **style: Any
) -> None:
    """A line through the means, with a bar for each interval that has ends."""
    mean, low, high = np.nan_to_num(np.array(found).reshape(-1, 3).T, posinf=np.nan, neginf=np.nan)
    shown = f" {label}" if label else None  # matplotlib hides a label that begins with an underscore
    style = {"marker": "o", "markersize": 3.5} | style
    axes.errorbar(places, mean, [mean - low, high - mean], color=colour, label=shown, **style)
