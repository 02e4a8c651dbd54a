"""Results as text."""

from collections.abc import Sequence

from ..evaluation.comparison import compare
from ..evaluation.results import Result
from ..evaluation.text import percent


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """The first column to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "   ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows
    )


def results_table(results: Sequence[Result], reference: Result) -> str:
    rows = [["agent", "wins %", "sunk %", "mean score", f"paired, minus {reference.agent}"]]
    for result in results:
        difference = "" if result is reference else f"{compare(result, reference).score:+.1f}"
        rows.append(
            [result.label, percent(result.win_rate), percent(result.sunk_rate), f"{result.score:.1f}", difference]
        )
    return aligned(rows)
