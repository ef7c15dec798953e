"""Text that stands for numbers, times or dates, and so must not be taken for categories."""

import re
from collections.abc import Sequence

from pypoly.data.labels import is_plain_number

_SIGNS = r"[\s'(<>~≈≤≥$£¥€₹+−-]*"
_DIGITS = r"[.,]?\d[\d.,'’\s]*"
_CURRENCY = r"(?:USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|INR|SEK|NOK|DKK|BRL|Rs\.?|kr\.?|[A-Z]{1,2}\$)"
_UNIT = r"(?!(?:st|nd|rd|th)\b)(?:[°℃℉‰′″\"]|[^\W\d_])(?:[^\W\d_]|[°/.\s²³]){0,11}[23]?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"\d+:\d\d(?::\d\d)?(?:[.,]\d+)?\s*(?i:[ap]\.?m\.?|z|utc|[-+]\d\d:?\d\d)?"
_DAYS = (
    r"\d{1,4}([-/.])\d\d?\1\d{1,4}",
    r"(?:19|20)\d\d[-/](?:0\d|1[0-2])",
    rf"(?:\d\d?\.?[-/\s]*)?{_MONTH}[-/\s]*(?:\d\d?(?:st|nd|rd|th)?,?\s+)?\d{{2,4}}",
)

# 1,5   1 234.50   (12)   $5   12 %   −3   <0.1
_NUMBER = re.compile(rf"{_SIGNS}{_DIGITS}(?:[eE][-+]?\d+)?[\s%$£¥€)*-]*")
# 6000 KB   21°C   USD 5   1h 20m   5'11"
_MEASURE = re.compile(rf"{_SIGNS}(?:{_CURRENCY}{_SIGNS}{_DIGITS}|(?:{_DIGITS}{_UNIT}){{1,3}})\s*")
_TIME = re.compile(rf"\s*-?(?:\d+ days?,? )?{_CLOCK}\s*")
_DATE = re.compile(rf"\s*(?:{'|'.join(_DAYS)})(?:[T,\s]+{_CLOCK})?\s*")
_PLACEHOLDER = re.compile(r"\W*|#.*|\s*(?:n\.?/?[ad]\.?|nan|null|none|missing)\s*", re.IGNORECASE)
_DIGIT = re.compile(r"\d")

_FEW = 10  # so few doses or visiting days, each of several rows, are categories after all
_ADVICE = {
    "numbers": "with the decimal=, thousands= or na_values= of pandas.read_csv",
    "numbers with units": "by taking the units off with .str.replace() and pandas.to_numeric",
    "times": "with pandas.to_timedelta, which reads h:mm:ss",
    "dates": "with as.Date() in the formula, or with pandas.to_datetime",
}


def disguise(labels: Sequence[str], rows: int) -> str | None:
    """What to say of a column of `rows` whose distinct `labels` are mostly not words."""
    sample = [label[:40] for label in labels[:2000]]
    kinds = {label: kind for label in sample if _DIGIT.search(label) and (kind := _kind(label))}
    if len(labels) <= min(_FEW, rows / 2):
        kinds = {label: kind for label, kind in kinds.items() if _NUMBER.fullmatch(label)}
    if not kinds:
        return None
    if len(kinds) <= sum(not (s in kinds or _PLACEHOLDER.fullmatch(s)) for s in sample):
        return None
    example = next((label for label in labels if not is_plain_number(label)), labels[0])
    example = next((label for label, kind in kinds.items() if kind != "numbers"), example)
    kind = kinds.get(example, "numbers")
    return (
        f"looks like numbers but is stored as text, with values such as {example!r}. Convert "
        f"{'it' if kind == 'numbers' else f'these {kind}'}, for example {_ADVICE[kind]}"
    )


def _kind(label: str) -> str | None:
    forms = {"dates": _DATE, "numbers": _NUMBER, "times": _TIME, "numbers with units": _MEASURE}
    return next((kind for kind, form in forms.items() if form.fullmatch(label)), None)
