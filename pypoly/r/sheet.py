"""A text file split into a header and cells, or an error that says why it is no table."""

import bz2
import csv
import gzip
import io
import itertools
import lzma
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pypoly.errors import DataError

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_HEAD = 30  # rows in which to look for the header, and for what the columns hold
_COUNTED = 5  # rows from which R takes the number of columns
_LARGE = 1 << 19  # bytes
_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?\s*|-?Inf|NaN")
_PLAIN_WORDS = {"", "NA", "T", "F", "TRUE", "FALSE"}

Row = tuple[int, list[str]]  # the line on which it ends, and its fields


def read_text(path: Path, encoding: str) -> str:
    """The file's text, with plain line ends and no byte order mark."""
    try:
        with _OPENERS.get(path.suffix, open)(path, "rt", encoding=encoding) as file:
            text = file.read().removeprefix("\ufeff")
    except UnicodeError as error:
        raise DataError(
            f"it is not {encoding} text ({error}); save it as CSV in UTF-8, or pass its "
            'file_encoding, such as "cp1252" or "utf-16"'
        ) from None
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        raise DataError(f"it is damaged: {error}") from None
    if "\0" in text:
        raise DataError('it has zero bytes: it is not a CSV file, or needs file_encoding="utf-16"')
    return text


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows under a header, which pandas splits on request."""

    names: list[str] | None
    sample: list[list[str]]  # the first rows
    width: int  # the most fields in the first few rows
    sep: str  # "" for any white space
    body: bytes  # a header of our own, and then the rows
    above: int  # the lines of the file before the rows

    @classmethod
    def of(cls, text: str, sep: str, dec: str, header: bool, skip: int) -> "Sheet":
        """Find the header and the width, after `skip` lines."""
        head = list(itertools.islice(_filled(_rows(text, sep, skip)), _HEAD))
        if not head:
            raise DataError(f"it has nothing after line {skip}" if skip else "it is empty")
        _refuse_other_separator(head, sep, dec)
        width = max(len(fields) for _, fields in head[:_COUNTED])
        above, names = head[0][0] if header else skip, None
        top = text[: _after_lines(text, above)]
        if header:
            _refuse_title(head)
            names = [name if f'"{name}"' in top else name.strip(" \t") for name in head[0][1]]
        own = (sep or " ").join(f'"{i}"' for i in range(width))
        body = _plainly_quoted(text.replace(top, f"{own}\n", 1).encode(), sep)
        return cls(names, [fields for _, fields in head[header:]], width, sep, body, above)

    def split(self, dtypes: dict[int, Any]) -> list[Any]:
        """These columns, of these types, with a row for each blank line too."""
        if not dtypes:
            return []
        try:
            frame = pd.read_csv(
                io.BytesIO(self.body),
                sep=self.sep or r"\s+",
                header=0,
                names=range(self.width),
                usecols=list(dtypes) if len(dtypes) < self.width else None,
                dtype=dtypes,
                na_filter=False,
                skip_blank_lines=False,
                low_memory=False,  # in chunks, pandas cuts a chunk's first row if it is too long
            )
        except pd.errors.ParserError as error:
            if "out of memory" in str(error):
                raise MemoryError from error
            if found := re.search(r"inside string starting at row (\d+)", str(error)):
                line = self.line(int(found[1]) - 2) + 1
                raise DataError(f"a quote opens on line {line:,} and is never closed") from None
            raise self.overflow(self.width) from None
        if not isinstance(frame.index, pd.RangeIndex):  # pandas' way with a long first row
            raise self.overflow(self.width)
        return [
            frame[i].array if dtype == "category" else np.ascontiguousarray(frame[i].values, dtype)
            for i, dtype in dtypes.items()
        ]

    def likely_dtype(self, column: int) -> Any:
        """Bytes, which cost no Python strings, unless the column begins with words.

        Categories save the strings too, but have a price of their own, and are sorted.
        """
        fields = [row[column] for row in self.sample if column < len(row)]
        names_rows = column == 0 and self.names is not None and len(self.names) < self.width
        if names_rows or not all(f in _PLAIN_WORDS or _NUMBER.fullmatch(f) for f in fields):
            repeats = len(self.body) > _LARGE and len(set(fields)) < 0.9 * len(fields)
            return "category" if repeats else object
        longest = max(map(len, fields), default=0)
        return "S8" if longest <= 5 else "S16" if longest <= 11 else "S32"

    def line(self, row: int) -> int:
        """The line of the file on which a row ends."""
        return next(itertools.islice(self._rows(), row, None))[0] if row >= 0 else self.above

    def overflow(self, width: int) -> DataError:
        """The error for the first row that has more than `width` fields."""
        long = (f"line {n:,} has {len(row)}" for n, row in self._rows() if len(row) > width)
        return DataError(
            f"{next(long, 'a line has more')} fields, but there are {width} columns; a value that "
            f"holds {self.sep or ' '!r} needs quotes, and lines above the table need skip="
        )

    def has_empty_rows(self) -> bool:
        """Whether a line that is not blank holds no value, as ``,,,`` does."""
        filler = f"[ \t{re.escape(self.sep)}]"
        empty = f'\n"*{filler}(?:{filler}|"")*+(?:\n|$)'
        return bool(self.sep and re.search(empty.encode(), self.body))

    def is_ragged(self) -> bool:
        """Whether the first few rows differ in width."""
        rows = itertools.islice(_filled(self._rows()), _COUNTED)
        return any(len(fields) < self.width for _, fields in rows)

    def _rows(self) -> Iterator[Row]:
        rows = _rows(self.body.decode(), self.sep, 1)
        return ((self.above + line - 1, fields) for line, fields in rows)


def _after_lines(text: str, count: int) -> int:
    ends = (end.end() for end in re.finditer("\n", text))
    return next(itertools.islice(ends, count - 1, None), len(text)) if count else 0


def _rows(text: str, sep: str, skip: int) -> Iterator[Row]:
    """The rows one by one, for the header and for messages."""
    lines = (line[0] for line in re.compile(".*\n?").finditer(text, _after_lines(text, skip)))
    if not sep:
        lines = (line.replace("\t", " ").strip(" \n") for line in lines)
    reader = csv.reader(lines, delimiter=sep or " ", skipinitialspace=sep != " ")
    ended = skip
    try:
        for fields in reader:
            yield (ended := skip + reader.line_num), fields
    except csv.Error:
        raise DataError(f"a field on line {ended + 1:,} is too long; is a quote open?") from None


def _filled(rows: Iterator[Row]) -> Iterator[Row]:
    return (row for row in rows if len(row[1]) > 1 or "".join(row[1]).strip())


def _refuse_other_separator(head: list[Row], sep: str, dec: str) -> None:
    """A header of one field, when it and the rows below would split at something else."""
    if len(head[0][1]) > 1 or len(head) < 2:
        return
    lines = [(sep or " ").join(fields) for _, fields in head[:_COUNTED]]
    others = [
        other for other in ";\t|," if other not in (sep, dec) and all(other in s for s in lines)
    ]
    numbers = [sum(bool(_NUMBER.fullmatch(word)) for word in line.split(" ")) for line in lines[1:]]
    if sep and " " in lines[0] and min(numbers) > 1:
        others.append("")
    if others:
        commas = others[0] != "," and any(re.search(r"\d,\d", line) for line in lines[1:])
        advice = f"sep={others[0]!r}" + ", dec=','" * commas
        raise DataError(f"it would be read as one column, {lines[0][:60]!r}; pass {advice}")


def _refuse_title(head: list[Row]) -> None:
    """The first full line is not on top, is all words, and is far fuller or stands over numbers."""
    rows = [[f.strip() for f in fields] for _, fields in head]
    counts = [sum(map(bool, fields)) for fields in rows]
    at = next((i for i in range(1, len(rows)) if counts[i] > max(counts[0], max(counts) / 2)), 0)
    if not at or any(field == "NA" or _NUMBER.fullmatch(field) for field in rows[at]):
        return
    if counts[at] > 2 * counts[0] or any(map(_heads_numbers, zip(*rows[at:], strict=False))):
        line = head[at][0]
        raise DataError(
            f"the header seems to be on line {line}, under a title or empty rows; "
            f"pass skip={line - 1}"
        )


def _heads_numbers(column: tuple[str, ...]) -> bool:
    values = [field for field in column[1:] if field not in ("", "NA")]
    return bool(column[0] and values) and all(map(_NUMBER.fullmatch, values))


def _plainly_quoted(body: bytes, sep: str) -> bytes:
    """R lets a quote open anywhere in a field, as in ``1, "a, b"``, and pandas only at its start.

    A quote with no partner on its line, as in ``5" pipe``, stays a character.
    """
    if not sep or b'"' not in body:
        return body
    text = np.frombuffer(body, np.uint8)
    opening = np.flatnonzero(text == ord('"'))[::2]
    if not text[opening[opening > 0] - 1].tobytes().translate(None, f'{sep}\n"'.encode()):
        return body
    bare = f'[^{re.escape(sep)}"\n]'
    edge = f"[^{re.escape(sep)}\n]"
    field = rf'(?<!{edge})(?:("(?:[^"]++|"")*+")|{bare}*+(?:"[^"\n]*+"{bare}*+)++)(?!{edge})'

    def requote(match: re.Match[bytes]) -> bytes:
        pieces = match[0].split(b'"')  # an empty piece between two quoted ones is a doubled quote
        kept = (p or b'""' * (i % 2 == 0 < i < len(pieces) - 1) for i, p in enumerate(pieces))
        return match[1] or b'"' + b"".join(kept) + b'"'

    return re.sub(field.encode(), requote, body)
