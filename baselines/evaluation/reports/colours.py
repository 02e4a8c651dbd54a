"""Each model has one colour in every figure, and one marker where figures tell models apart in grey too."""

import itertools
import re
from collections.abc import Iterable
from typing import NamedTuple

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")


class Look(NamedTuple):
    """How a model is drawn."""

    colour: str
    marker: str


_BY_MODEL = {
    "ppo": Look("#0072B2", "1"),
    "lstm": Look("#D55E00", "^"),
    "belief": Look("#009E73", "2"),
    "stack": Look("#CC79A7", "3"),
    "gru": Look("#E69F00", "D"),
    "mingru": Look("#56B4E9", "v"),
    "lookahead": Look("#000000", "8"),
    "cpfams": Look("#999999", "_"),
    "transformer": Look("#882255", ">"),
    "stateless": Look("#44596B", "h"),
    "lru": Look("#999933", "p"),
    "delta": Look("#332288", "s"),
    "mamba2": Look("#117733", "<"),
    "delta(pretrained=true)": Look("#9467E8", "H"),
    "delta(negative_eigenvalues=true)": Look("#E377C2", "*"),
    "transformer(layers=2, window=256)": Look("#8C564B", "P"),
    "mingru(auxiliary=state)": Look("#88CCAA", "4"),
}
_SPARE_COLOURS = ("#E6194B", "#44AA99", "#AA4499", "#DDCC77", "#6699CC", "#555555")
_SPARE_MARKERS = "oXdx+"  # one fewer than the colours, so that a colour comes back with another marker


def looks_of(names: Iterable[str]) -> list[Look]:
    """A colour and a marker for each agent or memory model.

    If two have the same model, the later is taken for ours and keeps its look.
    """
    models = [re.sub(r"^(ppo|filter)-| \(.*\)$", "", name).lower() for name in names]  # without any marks
    spare = map(Look, itertools.cycle(_SPARE_COLOURS), itertools.cycle(_SPARE_MARKERS))
    looks = []
    for place, model in enumerate(models):
        is_ours = model in _BY_MODEL and model not in models[place + 1 :]
        looks.append(_BY_MODEL[model] if is_ours else next(spare))
    return looks


def colours_of(names: Iterable[str]) -> list[str]:
    """The colours alone, for a figure whose lines have no markers of their own."""
    return [look.colour for look in looks_of(names)]
