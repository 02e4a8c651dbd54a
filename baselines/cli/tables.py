"""Results as text."""

from collections.abc import Sequence

from ..evaluation.results import Result
from ..evaluation.tables import table


def results_table(results: Sequence[Result], reference: Result) -> str:
    return table(results, reference).to_text().partition("\n\n")[2]
