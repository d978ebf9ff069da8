"""Numbers as people and spreadsheets write them, and the few spellings that make one label."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

import pandas as pd

from cod_lib.core.errors import warn

# These mean "missing" anywhere. The longer list does only among numbers: NA may be a class.
MISSING = {"", "?", "N/A", "n/a", "#N/A"}
MISSING_NUMBERS = MISSING | {"NA", "na", "NaN", "nan", "NAN", "<NA>", "NULL", "null", "None"}
MISSING_NUMBERS |= set("-–—.")

# As programs write numbers. 007, 1E5, $5 and 1,000 are not plain.
_PLAIN = re.compile(r"(?a)[-+−]?((0|[1-9]\d*)(\.\d*|,\d\d?)?|\.\d+)([eE][-+]\d{1,3})?")
_SIGNS = re.compile(r"^([-+]?)[$€£¥]\s?|\s?[$€£¥]$")
_MARKS = [(".", ","), (",", ".")]
_WHOLE = r"[1-9]\d{0,2}(?:[G'’\s]\d{3})+|\d+"  # with G for what groups the digits
_NUMBER = rf"[-+]?(?:(?:{_WHOLE})(?:[M]\d*)?|[M]\d+)(?:[eE][-+]?\d{{1,3}})?"  # and M for the mark
_BY_DECIMAL_MARK = {m: re.compile(_NUMBER.replace("M", m).replace("G", g)) for m, g in _MARKS}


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


def detect_decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark, if some of the cells make sense under it alone and none under the other."""
    marks = {next(iter(found)) for found in map(readings, cells) if len(found) == 1}
    return marks.pop() if len(marks) == 1 else None


def with_common_spelling(
    columns: Sequence[pd.Categorical], marks: str = "."
) -> list[pd.Categorical]:
    """Columns of one set of labels, in which 1.0 is 1 and TRUE is True. All else stays as typed.

    If a column has a number in two spellings and not all are whole, as with 250.1 and 250.10,
    then the numbers are codes, in every column.
    """
    texts = {text for column in columns for text in column.categories if not text.isdigit()}
    numbers = {
        text: Decimal(text.replace("−", "-").replace(",", "."))
        for text in sorted(texts, key=lambda text: (len(text), text))
        if _PLAIN.fullmatch(text) and ("," in marks or "," not in text)
    }
    shortest = {n: text for text, n in reversed(numbers.items()) if n != n.to_integral()}
    spelling = {text: shortest.get(n) or f"{n:z.0f}" for text, n in numbers.items()}
    if shortest and any(
        canonical_spellings(c, spelling).categories.size < c.categories.size for c in columns
    ):
        spelling = {}
    elif longer := [text for text, n in numbers.items() if shortest.get(n, text) != text]:
        warn(f"The label {longer[0]} is taken for {spelling[longer[0]]}, which is the same number.")
    spelling |= {text: text.capitalize() for text in texts if text.lower() in ("true", "false")}
    return [canonical_spellings(column, spelling) for column in columns]


def canonical_spellings(column: pd.Categorical, spelling: dict[str, str]) -> pd.Categorical:
    recoded = pd.Categorical([*(spelling.get(text, text) for text in column.categories), None])
    return recoded[column.codes]
