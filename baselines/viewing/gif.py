"""An agent's hunt as an animated GIF."""

import os
from collections.abc import Iterator

import numpy as np
from PIL import Image

from pursuit_env.drawing import colours
from pursuit_env.drawing.picture import draw
from pursuit_env.drawing.scene import Scene
from pursuit_env.files import replacing
from pursuit_env.game import checks

from .watched_game import BELIEF_VIEWS, Leg, WatchedGame

MAX_LEGS = 500
_MOST_FRAMES, _MOST_FRAMES_A_RUN = 500, 16  # Pillow holds every frame in memory
_MOVE_MS, _READING_MS, _ENDING_MS = 70, 1000, 2500


def _timed(runs: list[Leg], last: Scene) -> Iterator[tuple[Scene, int]]:
    """Each frame and its milliseconds. In a long game a run gets fewer frames, or none."""
    most = min(_MOST_FRAMES_A_RUN, _MOST_FRAMES // len(runs) - 1)
    for run in runs:
        yield run.before, _READING_MS if most == _MOST_FRAMES_A_RUN else _READING_MS // 3
        frames = min(most, len(run.course) - 1)
        for frame in range(1, frames + 1):
            yield run.scene(frame / frames), _MOVE_MS
    yield last, _ENDING_MS


def _palette(samples: list[Scene]) -> Image.Image:
    """One palette for all frames, so that nothing flickers: the named colours, then the smooth edges."""
    named = [*colours.BELIEF, *(value for value in vars(colours).values() if np.shape(value) == (3,))]
    edges = Image.fromarray(np.vstack([draw(scene) for scene in samples])).quantize(96, Image.Quantize.FASTOCTREE)
    palette = Image.new("P", (1, 1))
    palette.putpalette([*np.ravel(named).tolist(), *(edges.getpalette() or [])])
    return palette


def write_gif(
    path: str | os.PathLike[str],
    hunt: WatchedGame,
    *,
    belief: str = "particles",
    reveal: bool = True,
    legs: int | None = None,
) -> None:
    """Play an agent's hunt to its end, or for so many legs, and write it."""
    checks.one_of("belief", belief, BELIEF_VIEWS)
    most = MAX_LEGS if legs is None else checks.whole_number("legs", legs, 1, MAX_LEGS)
    runs: list[Leg] = []
    while hunt.choice and len(runs) < most:
        runs.append(hunt.go(hunt.choice, hunt.scene(belief, reveal=reveal)))
    if hunt.choice and legs is None:
        raise ValueError(f"this game is longer than a GIF's limit of {MAX_LEGS} legs: record its start with --legs")
    scenes, durations = zip(*_timed(runs, hunt.scene(belief, reveal=reveal)), strict=True)
    palette = _palette([runs[len(runs) // 2].before, scenes[-1]])
    frames = (Image.fromarray(draw(scene)).quantize(palette=palette, dither=Image.Dither.NONE) for scene in scenes)
    with replacing(path) as scratch:
        next(frames).save(scratch, "GIF", save_all=True, append_images=frames, duration=list(durations), loop=0)
