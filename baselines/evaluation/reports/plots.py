"""The one look of every plot."""

import math
import os
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pursuit_env.errors import InputTypeError, InputValueError
from pursuit_env.files import check_replaceable, replacing

from ..statistics.intervals import Interval
from .colours import COLOURS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.legend import Legend

PICTURES = (".png", ".pdf", ".svg")  # the kinds of file that the commands write
_STYLE = {
    "pdf.fonttype": 42,  # TrueType, since publishers refuse matplotlib's default of Type 3
    "ps.fonttype": 42,
    "svg.hashsalt": "pursuit",  # with no date either, the same results give the same file
    "text.parse_math": False,  # a user's "$" stays text
}
_PLOT_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
}
# The longest label that a legend under one panel has room for.
_LETTERS_IN_ONE_COLUMN = 60
_LETTERS_IN_TWO_COLUMNS = 36
_NO_DATE: dict[str, Any] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}


def check_picture_path(path: str | os.PathLike[str]) -> None:
    """Refuse a path at which no picture can be written. Call it before long work."""
    from matplotlib.backend_bases import FigureCanvasBase

    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"a picture needs the path of its file, not {path!r}")
    problem = f"cannot write the picture {os.fspath(path)!r}"
    if Path(path).suffix.lower().removeprefix(".") not in FigureCanvasBase.get_supported_filetypes():
        raise InputValueError(f"{problem}: its name must end in a picture's suffix, such as {' or '.join(PICTURES)}")
    check_replaceable(path)
    if not Path(path).resolve().parent.is_dir():
        raise FileNotFoundError(f"{problem}: its folder does not exist")


@contextmanager
def new_picture(path: str | os.PathLike[str], style: Mapping[str, Any], **options: Any) -> Iterator["Figure"]:
    """Give an empty matplotlib `Figure` in the package's style, and write it when the block succeeds.

    `style` adds to that style, and `options` are those of `Figure`. No window opens.
    """
    import matplotlib
    from matplotlib.figure import Figure

    check_picture_path(path)
    whole_style: Any = {**_STYLE, **style}
    with matplotlib.rc_context(whole_style):
        picture = Figure(**options)
        yield picture
        suffix = Path(path).suffix.lower()
        with replacing(path) as scratch:  # behind a link, the scratch file may have another suffix
            picture.savefig(scratch, format=suffix.removeprefix("."), metadata=_NO_DATE.get(suffix))


@contextmanager
def figure(
    path: str | os.PathLike[str], rows: int = 1, cols: int = 1, height: float = 3.7, **options: Any
) -> Iterator[Any]:
    """Give a flat list of axes to plot on, and write the picture when the block succeeds."""
    from matplotlib.rcsetup import cycler

    style = {**_PLOT_STYLE, "axes.prop_cycle": cycler(color=COLOURS)}
    with new_picture(path, style, figsize=(5.2 * cols, height * rows), dpi=110, layout="constrained") as picture:
        yield list(picture.subplots(rows, cols, squeeze=False, **options).flat)


@contextmanager
def panels(path: str | os.PathLike[str], count: int) -> Iterator[Any]:
    """Give a `figure` with so many axes, in rows of up to three."""
    cols = 2 if count == 4 else min(3, count)
    with figure(path, math.ceil(count / cols), cols, height=4.6) as axes:
        for unused in axes[count:]:
            unused.set_visible(False)
        yield axes[:count]


def legend_beneath(axes: "Axes", pad: float = 4.2) -> "Legend":
    """Put the legend under the axes, in two columns, or in one if a label is long. A very long one is wrapped.

    The pad is in letters' heights, so the legend clears the axis's label however far its rows squeeze the axes.
    """
    handles, labels = axes.get_legend_handles_labels()
    is_long = any(len(label) > _LETTERS_IN_TWO_COLUMNS for label in labels)
    return axes.legend(
        handles,
        [textwrap.fill(label, _LETTERS_IN_ONE_COLUMN, subsequent_indent=" ") for label in labels],
        fontsize="small",
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=pad,
        ncols=1 if is_long else 2,
    )


def make_room_for(text: Any) -> None:
    """Make a picture taller by the height of its legend or its footnote, so that a long one squeezes no panel."""
    picture = text.figure
    picture.set_figheight(picture.get_figheight() + text.get_window_extent().height / picture.dpi)


def draw_intervals(
    axes: "Axes", places: Sequence[float], found: Sequence[Interval], colour: str, label: str = "", **style: Any
) -> None:
    """Draw a line through the means, with a bar for each interval that has ends."""
    intervals = np.array(found).reshape(-1, 3)
    mean, low, high = np.nan_to_num(intervals, posinf=np.nan, neginf=np.nan).T  # matplotlib draws no bar for a NaN
    shown = f" {label}" if label else None  # matplotlib hides a label that begins with an underscore
    style.setdefault("marker", "o")
    style.setdefault("markersize", 3.5)
    axes.errorbar(places, mean, [mean - low, high - mean], color=colour, label=shown, **style)


def draw_seeds(axes: "Axes", places: Sequence[float], scores: Sequence[Sequence[float]], colour: str) -> None:
    """Draw a faint line for each training seed, if there are several. `scores` is [place, seed]."""
    if len(scores) and len(scores[0]) > 1:
        axes.plot(places, scores, color=colour, linewidth=0.6, alpha=0.5, marker=".", markersize=3)


def label_seeds(axes: "Axes") -> None:
    """Give the lines of `draw_seeds` one entry in the legend."""
    axes.plot([], [], color="grey", linewidth=0.6, marker=".", markersize=3, label=" each training seed")
