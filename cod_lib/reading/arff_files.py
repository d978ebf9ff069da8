"""ARFF, split into words as Weka splits it. OpenML and the bundled tasks use it too."""

import re
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.core import InputError, warn
from cod_lib.reading.limits import require_table_size
from cod_lib.reading.table import Table

# Commas and white space only separate. The last choice is a brace or an unclosed quote.
_WORD = re.compile(r"""(?a)'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[^\s,{}%'"]+|[^\s,]""")
_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_ESCAPES |= {f"{code:0{digits}o}": chr(code) for code in range(256) for digits in (1, 2, 3)}
_NUMBERS, _TEXTS = ("numeric", "real", "integer"), ("string", "date")


def parse_arff(text: str, name: str) -> Table:
    """Numeric attributes become floats and nominal ones categories. The others stay text."""
    lines = [pair for pair in enumerate(text.split("\n"), 1) if pair[1].strip()[:1] not in "%"]
    start = next((n for n, (_, s) in enumerate(lines, 1) if re.match(r"(?i)\s*@data", s)), 0)
    require_table_size(len(lines) - start, start - 2)
    kinds: dict[str, Any] = {}  # a type's name, or the position of each nominal value
    rows, weighted = {}, False
    for position, (line, content) in enumerate(lines, 1):
        words = [word for word in _WORD.findall(content) if word[0] != "%"]
        try:
            if words and (position < start or not start) and words[0].lower() != "@relation":
                _declare(words, kinds)
            elif words and position > start > 0:
                if len(words) > 3 and (words[-3], words[-1]) == ("{", "}"):
                    words, weighted = words[:-3], True
                rows[line] = _row(words, list(kinds.values()))
        except ValueError as error:
            where = f"{content[:50]!r}, line {line}"
            raise InputError(f"cannot be read as ARFF: {error}: {where}.") from None
    if weighted:
        warn(f"{name} gives its rows weights. They are passed over, so each row counts once.")
    columns = zip(kinds.items(), zip(*rows.values(), strict=True), strict=False)
    frame = pd.DataFrame({column: _column(values, kind) for (column, kind), values in columns})
    texts = {column: kind for column, kind in kinds.items() if kind in _TEXTS}
    return Table(name, frame.set_axis(pd.Index(rows, name="line")), declared=texts)


def _declare(words: list[str], kinds: dict[str, Any]) -> None:
    keyword, name, kind, *values = [*words, "", ""][: max(3, len(words))]
    if keyword.lower() != "@attribute" or (name := _text(name)) in kinds:
        raise ValueError(f"expected @attribute and a new name, not {keyword} {name}")
    if kind == "{" and values[-1:] == ["}"]:
        kinds[name] = {v: n for n, v in enumerate(dict.fromkeys(map(_text, values[:-1])))}
    elif kind.lower() in (*_NUMBERS, *_TEXTS):
        kinds[name] = kind.lower()
    else:
        raise ValueError(f"{name} must be numeric, string, date or a list in braces")


def _row(words: list[str], kinds: list[Any]) -> list[Any]:
    if words[0] != "{":
        if len(words) != len(kinds):
            raise ValueError(f"there are {len(words)} values for {len(kinds)} attributes")
        return list(map(_value, words, kinds))
    row: list[Any] = [0] * len(kinds)  # a sparse row leaves out zeros and first values
    for position, word in zip(words[1::2], words[2::2], strict=False):
        if len(words) % 2 or words[-1] != "}" or int(position) not in range(len(kinds)):
            raise ValueError("a sparse row must pair attributes' numbers and values, in braces")
        row[int(position)] = _value(word, kinds[int(position)])
    return row


def _value(word: str, kind: Any) -> Any:
    if word == "?":
        return None
    if not isinstance(kind, dict):
        return _text(word) if kind in _TEXTS else float(_text(word))
    if (position := kind.get(_text(word))) is None:
        raise ValueError(f"{word} is not among the declared values")
    return position


def _text(word: str) -> str:
    if word in ("'", '"'):
        raise ValueError("a quotation mark is not closed")
    if not word.startswith(("'", '"')):
        return word
    return re.sub(r"\\([0-3]?[0-7]{1,2}|.)", lambda m: _ESCAPES.get(m[1], m[1]), word[1:-1])


def _column(values: tuple[Any, ...], kind: Any) -> Any:
    if isinstance(kind, dict):
        return pd.Categorical.from_codes([-1 if v is None else v for v in values], list(kind))
    return [v or None for v in values] if kind in _TEXTS else np.array(values, dtype=float)
