"""statsmodels' ``Summary``, with users' text escaped in every format."""

import csv
import html
import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import pandas as pd
from statsmodels.iolib.summary import Summary as StatsmodelsSummary
from statsmodels.iolib.table import SimpleTable

_WIDTH = 78
_LATEX = str.maketrans(
    {character: "\\" + character for character in "#%&_{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # after a row's \\ these would be its options
    | {
        character: rf"\text{name}{{}}"
        for character, name in {
            "\\": "backslash", "~": "asciitilde", "^": "asciicircum", "$": "dollar",
            "<": "less", ">": "greater", "|": "bar", "`": "asciigrave",
        }.items()
    }
)  # fmt: skip
_SPREADSHEET_FORMULA = re.compile(r"\s*(?!-(inf|[\d.]+(e[-+]?\d+)?)$)[-=+@]")


@dataclass(frozen=True)
class _Block:
    title: str
    rows: list[list[str]]  # each starts with its stub
    headers: list[str] | None = None

    def _widths(self) -> list[int]:
        """Each column's own width, plus a share of what is left of the page."""
        headers = [["", *self.headers]] if self.headers else []
        needs = [max(map(len, column)) for column in zip(*headers, *self.rows, strict=True)]
        if self.headers is None:
            needs[2] += 2  # the gap between the two halves
        share, rest = divmod(max(_WIDTH + 1 - sum(needs) - len(needs), 0), len(needs))
        return [need + share + (column < rest) for column, need in enumerate(needs)]

    def table(self, escape: Callable[[str], str]) -> SimpleTable:
        cells = [[escape(cell) for cell in row] for row in self.rows]
        text: dict[str, Any] = {"header_align": "r", "table_dec_below": "="}
        if self.headers is None:
            text |= {"data_aligns": "rlr", "data_fmts": ["%s", "  %s", "%s"]}
        text["colwidths"] = self._widths()
        return SimpleTable(
            [row[1:] for row in cells],
            headers=self.headers and [escape(header) for header in self.headers],
            stubs=[row[0] for row in cells],
            title=escape(self.title),
            txt_fmt=text,
            ltx_fmt={"replacements": {}, "data_aligns": "r", "header_align": "r"},
            html_fmt={"colwidths": 0},
        )


class Summary(StatsmodelsSummary):
    """A summary that prints as text and exports to HTML, LaTeX and CSV.

    Parameters
    ----------
    title : str
        Stands above the header.
    header : mapping
        Labelled facts, laid out in two columns, the left one first.
    tables : mapping of str to DataFrame
        The tables by title.
    notes : sequence of str
        Lines below the tables.
    """

    def __init__(
        self,
        title: str,
        header: Mapping[str, Any],
        tables: Mapping[str, pd.DataFrame],
        notes: Sequence[str] = (),
    ) -> None:
        super().__init__()
        facts = [[f"{label}:", _cell(value)] for label, value in header.items()]
        half = (len(facts) + 1) // 2
        pairs = zip_longest(facts[:half], facts[half:], fillvalue=["", ""])
        self._blocks = [_Block(title, [left + right for left, right in pairs])]
        for name, frame in tables.items():
            if not frame.empty:
                rows = [[_cell(value) for value in row] for row in frame.itertuples(name=None)]
                self._blocks.append(_Block(name, rows, [_cell(label) for label in frame.columns]))
        self.tables = [block.table(str) for block in self._blocks]
        self.extra_txt = "\n".join(map(_cell, notes)) or None

    def add_extra_txt(self, etext: Sequence[str]) -> None:
        """Add lines of text below the notes, in every format."""
        self.extra_txt = "\n".join([*self._notes, *([etext] if isinstance(etext, str) else etext)])

    @property
    def _notes(self) -> list[str]:
        return [_cell(line) for line in (self.extra_txt or "").splitlines()]

    def __repr__(self) -> str:
        return self.as_text()

    def as_text(self) -> str:
        """Return the summary as plain text."""
        parts = [table.as_text() for table in self.tables] + [self.extra_txt or ""]
        return "\n".join(line.rstrip() for line in "\n\n".join(parts).rstrip().split("\n"))

    def as_html(self) -> str:
        """Return the summary as HTML tables."""
        tables = [block.table(html.escape).as_html() for block in self._blocks]
        return "\n".join(tables + [f"<p>{html.escape(note)}</p>" for note in self._notes])

    def as_latex(self) -> str:
        """Return the summary as LaTeX tables, which need the booktabs package."""
        parts = []
        for block in self._blocks:
            table = block.table(lambda text: text.translate(_LATEX))
            title, table.title = table.title, ""
            body = table.as_latex_tabular(center=False)
            parts.append(f"\\begin{{center}}\n\\textbf{{{title}}}\n\n{body}\n\\end{{center}}")
        return "\n\n".join(parts + [note.translate(_LATEX) for note in self._notes])

    def as_csv(self) -> str:
        """Return the summary as CSV. Text that a spreadsheet would run gets a leading quote."""
        rows: list[list[str]] = []
        for block in self._blocks:
            headers = [["", *block.headers]] if block.headers else []
            rows += [[block.title], *headers, *block.rows, []]
        rows += [[note] for note in self._notes]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            ["'" + cell if _SPREADSHEET_FORMULA.match(cell) else cell for cell in row]
            for row in rows
        )
        return text.getvalue()


def formatted(table: pd.DataFrame, forms: Mapping[str, str]) -> pd.DataFrame:
    """`table` with the columns named in `forms` as text in that format; NaN stays a blank."""
    return table.assign(
        **{name: table[name].map(f"{{:{form}}}".format, "ignore") for name, form in forms.items()}
    )


def _cell(value: Any) -> str:
    """One printable line; numbers get R's seven significant digits."""
    if isinstance(value, float):
        return "" if value != value else f"{value:#.7g}".rstrip(".")
    return "".join(c if c.isprintable() else " " for c in str(value))
