"""Tables in LaTeX that need no package, and fit the width of an article's page.

A table that is too wide takes a smaller font, puts long names on lines of their own, and wraps its other text. If it
still does not fit, its last columns go in a second block beneath.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .text import one_line

_PAGE_POINTS = 345  # the width of an article's text
_NARROWEST_TEXT = 9.0  # in ems: a column of text wraps no further
_LONGEST_NAME = 18.0  # in ems: in a table that is too wide, a longer one goes above its row
_NARROWEST_TITLE = 5.0  # in ems: nor does the title over a column of numbers

_LATEX = {letter: f"\\{letter}" for letter in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}", "`": "{`}",
    '"': r"\texttt{\char34}",
}  # fmt: skip
# pdflatex reads accented Latin letters, but not these.
_SYMBOLS = {
    "α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ε": "varepsilon", "ϵ": "epsilon", "ζ": "zeta", "η": "eta",
    "θ": "theta", "ι": "iota", "κ": "kappa", "λ": "lambda", "μ": "mu", "µ": "mu", "ν": "nu", "ξ": "xi", "π": "pi",
    "ρ": "rho", "σ": "sigma", "τ": "tau", "υ": "upsilon", "φ": "varphi", "ϕ": "phi", "χ": "chi", "ψ": "psi",
    "ω": "omega", "Γ": "Gamma", "Δ": "Delta", "Θ": "Theta", "Λ": "Lambda", "Ξ": "Xi", "Π": "Pi", "Σ": "Sigma",
    "Φ": "Phi", "Ψ": "Psi", "Ω": "Omega", "×": "times", "±": "pm", "≤": "le", "≥": "ge", "≈": "approx", "∞": "infty",
    "→": "to",
}  # fmt: skip
_LATEX |= {letter: f"$\\{name}$" for letter, name in _SYMBOLS.items()} | {"−": "$-$"}


class Cell(NamedTuple):
    """The plain text in one cell of a table."""

    text: str
    is_number: bool = False


def as_latex(text: str) -> str:
    """Text with LaTeX's special characters escaped."""
    escaped = "".join(_LATEX.get(letter, letter) for letter in one_line(text))
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would make a dash


def _as_maths(text: str) -> str:
    """A number, and any interval after it, each in maths mode."""
    text = re.sub(",(?! )", "{,}", text)  # or a space would follow each comma between thousands
    text = text.replace("%", r"\%")
    return " ".join(f"${part}$" for part in text.split(" ", 1))


class _Font(NamedTuple):
    command: str
    em: float  # in points
    gap: int  # on each side of a column, in points

    def room(self, columns: int) -> float:
        """The ems that a line has for the cells of so many columns."""
        return (_PAGE_POINTS - 2 * self.gap * columns) / self.em


_USUAL_FONT = _Font(r"\footnotesize", em=8.5, gap=4)
_SMALL_FONT = _Font(r"\scriptsize", em=8.0, gap=2)
# Letters, and the most ems that any of them takes in Computer Modern.
_LETTER_WIDTHS = {
    ".,:;![]il'": 0.28,
    " ()-fjrstI": 0.39,
    "acez": 0.48,
    "0123456789_/go": 0.5,
    "bdhknpquvxy": 0.56,
    "MW": 1.03,
}
_OTHER_LETTER_WIDTH = 0.82


def _width(cell: Cell) -> float:
    """The width of a cell on one line, in ems. It errs on the wide side."""
    text = cell.text.replace("-", "+") if cell.is_number else one_line(cell.text)  # a minus is as wide as a plus
    total = 0.0
    for letter in text:
        widths = [width for letters, width in _LETTER_WIDTHS.items() if letter in letters]
        total += widths[0] if widths else _OTHER_LETTER_WIDTH
    return total


def _breakable(text: str, longest_word: int) -> str:
    """Escaped text in which a line may also break inside a word of more letters, such as a path."""
    words = []
    for word in text.split(" "):
        pieces = [word]
        if len(word) > longest_word:
            pieces = re.findall(r"[^-/_=,(]{1,8}[-/_=,(]?|.", word, re.DOTALL)
        words.append(r"\allowbreak{}".join(as_latex(piece) for piece in pieces))
    return " ".join(words)


def _written(cell: Cell) -> str:
    return _as_maths(cell.text) if cell.is_number else as_latex(cell.text)


def _fitted(cell: Cell, width: float, alignment: str) -> str:
    """A cell's LaTeX, wrapped if it is wider than so many ems."""
    if _width(cell) <= width:
        return _written(cell)
    ragged = r"\raggedleft" if alignment == "r" else r"\raggedright"
    return rf"\parbox[t]{{{width:.1f}em}}{{{ragged} {_breakable(cell.text, longest_word=int(width))}\strut}}"


class _Column(NamedTuple):
    cells: Sequence[Cell]  # the title first
    alignment: str

    @property
    def full_width(self) -> float:
        return max(_width(cell) for cell in self.cells)

    @property
    def least_width(self) -> float:
        """The width to which the column may shrink. Numbers never wrap."""
        numbers = [_width(cell) for cell in self.cells if cell.is_number]
        narrowest = max([*numbers, _NARROWEST_TITLE]) if numbers else _NARROWEST_TEXT
        return min(self.full_width, narrowest)


def _blocks(columns: list[_Column], font: _Font) -> list[list[_Column]]:
    """Split columns into as few blocks as fit the page. Each begins with the columns that say what a row is."""
    first_number = next((place for place, column in enumerate(columns) if column.alignment == "r"), 1)
    names = columns[: max(1, min(2, first_number))]
    blocks = [list(names)]
    for column in columns[len(names) :]:
        longer = [*blocks[-1], column]
        is_full = sum(each.least_width for each in longer) > font.room(len(longer))
        if is_full and len(blocks[-1]) > len(names):
            blocks.append(list(names))
        blocks[-1].append(column)
    return blocks


def _widths(columns: list[_Column], font: _Font) -> list[float]:
    """The width of each column of a block. The first ones get what room there is to spare."""
    spare = max(0.0, font.room(len(columns)) - sum(column.least_width for column in columns))
    widths = []
    for column in columns:
        width = min(column.full_width, column.least_width + spare)
        spare = max(0.0, spare - (width - column.least_width))
        widths.append(width)
    return widths


def _across(text: str, columns: int) -> str:
    """A line across a whole table."""
    return rf"\multicolumn{{{columns}}}{{l}}{{{text}}} \\"


def _details_text(details: dict[str, Cell], font: _Font) -> str:
    """Some cells after their titles, for a line of their own."""
    plain = Cell("; ".join(f"{title}: {cell.text}" for title, cell in details.items()))
    room = font.room(1) * font.em / _SMALL_FONT.em - 2  # less the indent
    if _width(plain) > room:
        text = _fitted(plain, room, "l")
    else:
        text = "; ".join(f"{as_latex(title)}: {_written(cell)}" for title, cell in details.items())
    return rf"\quad\scriptsize {text}"


def _tabular(
    columns: list[_Column], font: _Font, headings: Mapping[int, Cell], details: Mapping[int, dict[str, Cell]]
) -> list[str]:
    """The lines of one block. Headings go above the rows of their numbers, and details beneath."""
    widths = _widths(columns, font)
    lines = []
    for row in range(len(columns[0].cells)):
        if row in headings:
            lines.append(_across(_fitted(headings[row], font.room(1), "l"), len(columns)))
        cells = [_fitted(each.cells[row], width, each.alignment) for each, width in zip(columns, widths, strict=True)]
        lines.append(" & ".join(cells) + r" \\")
        if details.get(row):
            lines.append(_across(_details_text(details[row], font), len(columns)))
    header, *body = lines
    alignment = "".join(column.alignment for column in columns)
    return [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"]


def _without_long_names(names: _Column) -> tuple[_Column, dict[int, Cell]]:
    """Take the long names out of a column, and give them as headings by row. One heading serves a run of rows."""
    cells = list(names.cells)
    headings = {}
    for row in range(1, len(cells)):
        name = names.cells[row]
        if _width(name) > _LONGEST_NAME and not name.is_number:
            cells[row] = Cell("")
            if name != names.cells[row - 1]:
                headings[row] = name
    return names._replace(cells=cells), headings


def _fits(columns: list[_Column], font: _Font) -> bool:
    return sum(column.full_width for column in columns) <= font.room(len(columns))


def latex_table(
    caption: str, alignment: str, rows: Sequence[Sequence[Cell]], details: Sequence[dict[str, Cell]]
) -> str:
    """A `table`, whose first row is its header.

    `alignment` has "l" or "r" for each column. Each row's `details`, by their titles, go on a line beneath it.
    """
    columns = [_Column([row[place] for row in rows], side) for place, side in enumerate(alignment)]
    font = _USUAL_FONT if _fits(columns, _USUAL_FONT) else _SMALL_FONT
    headings: dict[int, Cell] = {}
    if not _fits(columns, font):
        columns[0], headings = _without_long_names(columns[0])
    first_block, *other_blocks = _blocks(columns, font)
    lines = [
        r"\begin{table}",
        rf"\centering\sloppy{font.command}\setlength{{\tabcolsep}}{{{font.gap}pt}}",
        rf"\caption{{{_breakable(caption, longest_word=30)}}}",
        r"\smallskip",
        *_tabular(first_block, font, headings, dict(enumerate(details))),
    ]
    for block in other_blocks:
        lines += [r"\par\medskip", *_tabular(block, font, headings, details={})]
    return "\n".join([*lines, r"\end{table}", ""])
