"""Each model has one colour in every figure."""

import itertools
import re
from collections.abc import Iterable

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")

_BY_MODEL = {
    "ppo": "#0072B2",
    "lstm": "#D55E00",
    "belief": "#009E73",
    "stack": "#CC79A7",
    "gru": "#E69F00",
    "mingru": "#56B4E9",
    "lookahead": "#000000",
    "cpfams": "#999999",
    "transformer": "#882255",
    "stateless": "#44596B",
    "lru": "#999933",
    "delta": "#332288",
    "mamba2": "#117733",
    "delta(pretrained=true)": "#9467E8",
    "delta(negative_eigenvalues=true)": "#E377C2",
    "transformer(layers=2, window=256)": "#8C564B",
    "mingru(auxiliary=state)": "#88CCAA",
}
_SPARE = ("#E6194B", "#44AA99", "#AA4499", "#DDCC77", "#6699CC", "#555555")


def colours_of(names: Iterable[str]) -> list[str]:
    """A colour for each agent or memory model.

    If two have the same model, the later is taken for ours and keeps its colour.
    """
    models = [re.sub(r"^(ppo|filter)-| \(.*\)$", "", name).lower() for name in names]  # without any marks
    spare = itertools.cycle(_SPARE)
    colours = []
    for place, model in enumerate(models):
        is_ours = model in _BY_MODEL and model not in models[place + 1 :]
        colours.append(_BY_MODEL[model] if is_ours else next(spare))
    return colours
