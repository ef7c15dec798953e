"""How R spells numbers, strings and names, and how it sorts text in an English locale."""

import functools
import json
import math
import re
import unicodedata

import numpy as np

from pypoly._core.types import Floats

_RESERVED = frozenset(
    {"if", "else", "repeat", "while", "function", "for", "next", "break", "in", "TRUE", "FALSE"}
    | {"NULL", "Inf", "NaN", "NA", "NA_integer_", "NA_real_", "NA_character_"}
)
PLAIN_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?")
NA_LEVEL = "<NA>"  # the level that addNA() makes; "NA" could be North America
_SYNTACTIC = re.compile(r"(?:[^\W\d_]|\.(?!\d))[\w.]*")

# The Unicode collation order of ASCII's signs and of the common accents.
_SIGNS = "\t\n\v\f\r _-–—,;:!?.'\"()[]{}@*/\\&#%`^°+±<=>|~≤≥$£¥€"
_ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304"
_LIGATURES = str.maketrans(
    {"æ": "a\u036fe", "œ": "o\u036fe", "ø": "o\u0338", "ł": "l\u0338", "đ": "d\u0338"}
)


def number_label(value: float) -> str:
    """Up to 15 significant digits, in fixed notation unless scientific is shorter."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
    mantissa, exponent = f"{value + 0.0:.14e}".split("e")
    mantissa = mantissa.rstrip("0").rstrip(".")
    decimals = max(len(mantissa.partition(".")[2]) - int(exponent), 0)
    return min(f"{value + 0.0:.{decimals}f}", f"{mantissa}e{exponent}", key=len)


def is_plain_number(text: str) -> bool:
    """Whether text is a numeral with nothing but space around it."""
    return len(text) < 400 and bool(PLAIN_NUMBER.fullmatch(text.strip()))


def moment_labels(seconds: Floats) -> list[str]:
    """Seconds since 1970 as dates, with the time of day in UTC unless it is midnight."""
    texts = np.datetime_as_string(np.floor(seconds).astype("M8[s]")).tolist()
    return [text.removesuffix("T00:00:00").replace("T", " ") for text in texts]


def string_label(text: str) -> str:
    """Text in double quotes."""
    return json.dumps(text, ensure_ascii=False)


def name_label(name: str) -> str:
    """A name as it is written in a formula: in backticks unless R can read it bare."""
    if _SYNTACTIC.fullmatch(name) and name not in _RESERVED:
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`").replace("\n", "\\n") + "`"


@functools.lru_cache(maxsize=1024)
def collation_key(text: str) -> tuple[list[tuple[int, int]], list[int], list[bool], str]:
    """Sorts by letters first, then by accents, and then lower case before upper case."""
    letters, accents, capitals = [], [], []
    for character in unicodedata.normalize("NFKD", text):
        for part in character.casefold().translate(_LIGATURES):
            if unicodedata.combining(part):
                accents.append(_ACCENTS.find(part) + 1 or ord(part))
            else:
                letters.append(_rank(part))
                accents.append(0)
                capitals.append(character.isupper())
    return letters, accents, capitals, text


def _rank(character: str) -> tuple[int, int]:
    if character in _SIGNS:
        return 0, _SIGNS.index(character)
    return 2 if character.isalnum() else 1, ord(character)


@functools.lru_cache(maxsize=64)
def numbered(count: int, stem: str = "") -> tuple[str, ...]:
    """Labels for things that have no names: 1, 2, 3 and so on, after `stem`."""
    return tuple(f"{stem}{number}" for number in range(1, count + 1))
