"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Iterable
from decimal import Decimal

# These mean "missing" anywhere. The longer list does only among numbers: NA may be a class.
MISSING = {"", "?", "N/A", "n/a", "#N/A"}
MISSING_NUMBERS = MISSING | {
    "NA",
    "na",
    "NaN",
    "nan",
    "NAN",
    "<NA>",
    "NULL",
    "null",
    "None",
    "-",
    "–",
    "—",
    ".",
}

_SIGNS = re.compile(r"^([-+]?)[$€£¥]\s?|\s?[$€£¥]$")


def _pattern(mark: str, grouping: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{grouping}'’\s]\d{{3}})+|\d+"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d{{1,3}})?")


_BY_DECIMAL_MARK = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def readings(text: str) -> dict[str, Decimal]:
    """The number that `text` is under each decimal mark: none, one, or for 1,234 two."""
    text = _SIGNS.sub(r"\1", text.replace("−", "-"))
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = "-" + _SIGNS.sub(r"\1", text[1:-1])
    bare = text.removesuffix("%").rstrip()
    found = {}
    for mark, pattern in _BY_DECIMAL_MARK.items():
        if pattern.fullmatch(bare):
            number = Decimal(re.sub(rf"[^-+\deE{mark}]", "", bare).replace(mark, "."))
            found[mark] = number if bare == text else number / 100
    return found


def evident_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark, if some of the cells make sense under it alone and none under the other."""
    marks = {next(iter(found)) for found in map(readings, cells) if len(found) == 1}
    return marks.pop() if len(marks) == 1 else None
