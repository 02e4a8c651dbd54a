"""A table, and its formats for a terminal, a page, a paper or a program."""

import itertools
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pursuit_env.version import __version__

from ..statistics.intervals import Interval
from .latex import Cell, latex_table
from .text import aligned, as_markdown, markdown, one_line, plain_value

FORMATS = ("text", "markdown", "latex", "json")
Row = dict[str, Any]  # text, numbers and intervals, by key


class Column(NamedTuple):
    """How a table shows one key of its rows."""

    key: str
    title: str
    spec: str = ""  # the format of its numbers; with none, it holds text
    scale: float = 1  # 100 for percentages
    otherwise: str = ""  # the key of the words that stand in an empty cell
    is_detail: bool = False  # a paper's page is narrow, so in LaTeX it goes on a line beneath its row

    def cell(self, row: Row) -> Cell:
        """What the column shows of a row."""
        value = row.get(self.key)
        if value is None:
            return Cell(row.get(self.otherwise) or "")
        if not self.spec:
            return Cell(str(value))
        if not isinstance(value, Interval):
            return Cell(format(self.scale * value, self.spec), is_number=True)
        scaled = value.times(self.scale)
        has_ends = math.isfinite(scaled.high)
        return Cell(format(scaled if has_ends else scaled.mean, self.spec), is_number=True)


def _as_json(records: list[Row]) -> str:
    return json.dumps(records, indent=2, default=plain_value)


def _flattened(key: str, interval: Interval | None) -> Row:
    """An interval as three keys of a record. What is missing or infinite is None."""
    keys = (key, f"{key}_low", f"{key}_high")
    if interval is None:
        return dict.fromkeys(keys)
    return {name: float(end) if math.isfinite(end) else None for name, end in zip(keys, interval, strict=True)}


def _state_shared_details_once(rows: list[list[Cell]], details: list[dict[str, Cell]]) -> None:
    """In a run of rows with one name, keep a detail that all of them share under the last row alone."""
    for _, run in itertools.groupby(zip(rows, details, strict=True), key=lambda pair: pair[0][0]):
        *earlier, last = (beneath for _, beneath in run)
        shared = [title for title, cell in last.items() if all(each.get(title) == cell for each in earlier)]
        for beneath, title in itertools.product(earlier, shared):
            del beneath[title]


@dataclass(frozen=True, repr=False)
class Table:
    """Rows of results. Print it, or take it as Markdown, LaTeX, JSON or records."""

    caption: str
    columns: list[Column]
    rows: list[Row]  # they may hold more than the columns show
    notes: list[str] = field(default_factory=list)

    def _lines(self, escape: Callable[[str], str]) -> list[list[str]]:
        """The text of the header's cells, and of each row's. Words are escaped, and numbers are not."""
        lines = [[escape(column.title) for column in self.columns]]
        for row in self.rows:
            cells = [column.cell(row) for column in self.columns]
            lines.append([cell.text if cell.is_number else escape(cell.text) for cell in cells])
        return lines

    def _long_caption(self) -> str:
        return " ".join([f"{self.caption}, pursuit-env {__version__}. Brackets hold 95% intervals.", *self.notes])

    def to_text(self) -> str:
        """The table as aligned text, as `print` shows it."""
        numeric = [place for place, column in enumerate(self.columns) if column.spec]
        leading_text_columns = numeric[0] if numeric else len(self.columns)
        parts = [
            f"{one_line(self.caption)}, [95% intervals]",
            aligned(self._lines(one_line), left=leading_text_columns),
            "\n".join(one_line(note) for note in self.notes),
        ]
        return "\n\n".join(part for part in parts if part)

    def to_markdown(self) -> str:
        """The table in Markdown, with its caption beneath."""
        header, *lines = self._lines(as_markdown)
        return f"{markdown(header, lines)}\n\n{as_markdown(self._long_caption())}\n"

    def to_latex(self) -> str:
        """The table as a LaTeX `table` that needs no package."""
        shown = [column for column in self.columns if not column.is_detail]
        rows = [[Cell(column.title) for column in shown]]
        details: list[dict[str, Cell]] = [{}]
        for row in self.rows:
            rows.append([column.cell(row) for column in shown])
            beneath = {column.title: column.cell(row) for column in self.columns if column.is_detail}
            details.append({title: cell for title, cell in beneath.items() if cell.text})
        _state_shared_details_once(rows, details)
        alignment = "".join("r" if column.spec else "l" for column in shown)
        return latex_table(self._long_caption(), alignment, rows, details)

    def to_records(self) -> list[Row]:
        """A flat dict for each row, as `pandas.DataFrame` takes. An interval adds `_low` and `_high`."""
        keys = dict.fromkeys(key for row in self.rows for key in row)
        interval_keys = {key for row in self.rows for key in row if isinstance(row[key], Interval)}
        records = []
        for row in self.rows:
            record: Row = {}
            for key in keys:
                if key in interval_keys:
                    record |= _flattened(key, row.get(key))
                else:
                    record[key] = row.get(key)
            records.append(record | {"version": __version__})
        return records

    def to_json(self) -> str:
        """The records as JSON."""
        return _as_json(self.to_records())

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_markdown_(self) -> str:
        return self.to_markdown()


def formatted(tables: Sequence[Table], name: str) -> str:
    """Several tables in one of the FORMATS. JSON is one list, with the records of each table in turn."""
    if name == "json":
        return _as_json([record for table in tables for record in table.to_records()])
    write = {"text": Table.to_text, "markdown": Table.to_markdown, "latex": Table.to_latex}[name]
    return "\n\n".join(write(table).rstrip() for table in tables)
