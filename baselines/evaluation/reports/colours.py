"""Each model has one colour in every figure."""

import itertools
import re
from collections.abc import Iterable

from .plots import COLOURS

_OWN = {
    **dict(zip(("ppo", "lstm", "belief", "stack", "gru", "mingru", "lookahead", "cpfams"), COLOURS, strict=True)),
    **{"transformer": "#882255", "stateless": "#44596B", "lru": "#999933", "delta": "#332288"},
    **{"delta(pretrained=true)": "#9467E8", "mingru(auxiliary=state)": "#88CCAA"},
}
_SPARE = ("#E6194B", "#44AA99", "#AA4499", "#117733", "#DDCC77", "#8C564B", "#6699CC", "#555555")


def colours_of(names: Iterable[str]) -> list[str]:
    """For agents or memory models. If two have the same model, the later is taken for ours and keeps its colour."""
    models = [re.sub(r"^(ppo|filter)-| \(reference\)$", "", name).lower() for name in names]
    spare = itertools.cycle(_SPARE)
    return [
        _OWN[model] if model in _OWN and model not in models[place + 1 :] else next(spare)
        for place, model in enumerate(models)
    ]
