"""Results as text."""

from collections.abc import Sequence

from ..benchmark.comparison import compare
from ..benchmark.intervals import Interval
from ..benchmark.results import Result


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """The first column to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "   ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows
    )


def _percent(share: Interval) -> str:
    return f"{Interval(*(100 * value for value in share)):.1f}"


def results_table(results: Sequence[Result], reference: Result) -> str:
    rows = [["agent", "wins %", "sunk %", "mean score", f"paired, minus {reference.agent}"]]
    for result in results:
        difference = "" if result is reference else f"{compare(result, reference).score:+.1f}"
        rows.append(
            [result.label, _percent(result.win_rate), _percent(result.sunk_rate), f"{result.score:.1f}", difference]
        )
    return aligned(rows)
