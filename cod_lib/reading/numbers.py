"""Numbers as people and spreadsheets write them, and the few spellings that make one label."""

import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache

import pandas as pd

from cod_lib.core import warn

COMMON_NA = 0.2  # of the labels. Under that, NA looks like R's mark for a gap.
# These mean "missing" anywhere. The longer list does only among numbers: NA may be a class.
MISSING = {"", "?", "N/A", "n/a", "#N/A"}
MISSING_NUMBERS = MISSING | {"NA", "na", "NaN", "nan", "NAN", "<NA>", "NULL", "null", "None"}
MISSING_NUMBERS |= set("-–—.")

# As programs write numbers. 007, 1E5, $5 and 1,000 are not plain.
_PLAIN = re.compile(r"(?a)[-+−]?((0|[1-9]\d*)(\.\d*|,\d\d?)?|\.\d+)([eE][-+]\d{1,3})?")
_GROUPED = re.compile(r"(?a)[-−]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_SIGNS = re.compile(r"^([-+]?)[$€£¥]\s?|\s?[$€£¥]$")
_MARKS = [(".", ","), (",", ".")]
_WHOLE = r"[1-9]\d{0,2}(?:[G'’\s]\d{3})+|\d+"  # with G for what groups the digits
_NUMBER = rf"[-+]?(?:(?:{_WHOLE})(?:[M]\d*)?|[M]\d+)(?:[eE][-+]?\d{{1,3}})?"  # and M for the mark
_BY_DECIMAL_MARK = {m: re.compile(_NUMBER.replace("M", m).replace("G", g)) for m, g in _MARKS}


@lru_cache(10_000)  # every model's column has the same labels
def readings(text: str) -> dict[str, Decimal]:
    """The number that `text` is under each decimal mark: none, one, or for 1,234 two."""
    text = _SIGNS.sub(r"\1", text.replace("−", "-"))
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = "-" + _SIGNS.sub(r"\1", text[1:-1])
    if re.fullmatch(r"(?i)[-+]?inf(inity)?", text):
        return dict.fromkeys(_BY_DECIMAL_MARK, Decimal(text))
    bare = text.removesuffix("%").rstrip()
    marks = [mark for mark, pattern in _BY_DECIMAL_MARK.items() if pattern.fullmatch(bare)]
    found = {m: Decimal(re.sub(rf"[^-+\deE{m}]", "", bare).replace(m, ".")) for m in marks}
    return found if bare == text else {mark: number / 100 for mark, number in found.items()}


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark, if some of the cells make sense under it alone and none under the other."""
    marks = {next(iter(found)) for found in map(readings, cells) if len(found) == 1}
    return marks.pop() if len(marks) == 1 else None


def spelt_alike(
    columns: Sequence[pd.Categorical], marks: str = ".", truths: Sequence[pd.Categorical] = ()
) -> list[pd.Categorical]:
    """Columns of one set of labels, in which 1.0 is 1 and TRUE is True. All else stays as typed.

    The `truths` among them, or else all, decide what numbers are. If one has a number in two
    spellings and not all are whole, as with 250.1 and 250.10, they are codes in every column.
    If the true labels are all numbers, then 1,875 is one too.
    """
    texts = {text for column in columns for text in column.categories if not text.isdigit()}
    judged = {text for column in truths for text in column.categories} if truths else texts
    readable = texts if "," in marks else {text for text in texts if "," not in text}
    plain = {text: text.replace(",", ".") for text in readable if _PLAIN.fullmatch(text)}
    grouped = {text: text.replace(",", "") for text in texts - readable if _GROUPED.fullmatch(text)}
    if truths and judged & texts <= {*plain, *grouped}:
        plain |= grouped
    numbers = {
        text: Decimal(plain[text].replace("−", "-"))
        for text in sorted(plain, key=lambda text: (len(text), text))
    }
    shortest = {n: text for text, n in reversed(numbers.items()) if n != n.to_integral()}
    spelling = {text: shortest.get(n) or f"{n:z.0f}" for text, n in numbers.items()}
    if any(numbers.get(text) in shortest for text in judged) and any(
        len({spelling.get(text, text) for text in own.categories}) < len(own.categories)
        for own in truths or columns
    ):
        spelling = {}
    elif longer := [text for text, n in numbers.items() if shortest.get(n, text) != text]:
        warn(f"The label {longer[0]} is taken for {spelling[longer[0]]}, which is the same number.")
    spelling |= {text: text.capitalize() for text in texts if text.lower() in ("true", "false")}
    return [respelt(column, spelling) for column in columns]


def respelt(column: pd.Categorical, spelling: Mapping[str, str | None]) -> pd.Categorical:
    if spelling.keys().isdisjoint(column.categories):
        return column
    recoded = pd.Categorical([*(spelling.get(text, text) for text in column.categories), None])
    return recoded[column.codes]
