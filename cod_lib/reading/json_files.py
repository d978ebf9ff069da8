"""JSON with an object per row. Values become the text that a CSV file would hold."""

import json
import re
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

import pandas as pd
import pyarrow as pa

from cod_lib.core.errors import InputError
from cod_lib.reading.limits import require_table_size

_EXPECTED = 'It needs an object per row, as in {"id": 1, "tree": "yes"}, one to a line or in [ ].'
# The readers of pandas and Arrow guess a type per column, which changes long ids and dates.
_CONSTANTS = {"NaN": None, "Infinity": "inf", "-Infinity": "-inf"}
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=_CONSTANTS.get)


def looks_like_json(text: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', text))


def parse_json(text: str) -> pd.DataFrame:
    """A column that holds lists or objects keeps them, and is refused only if it is used."""
    rows: Iterable[tuple[int, Any]]
    if is_array := bool(re.match(r"\s*\[", text)):
        rows = enumerate(_decoded(text, 1), 1)
    else:
        lines = enumerate((found[0] for found in re.finditer(r".*\n?", text)), 1)
        rows = ((n, _decoded(line.rstrip(), n)) for n, line in lines if line.strip())
    unit, blocks, names, count = "row" if is_array else "line", [], dict[str, None](), 0
    while block := dict(islice(rows, 10_000)):  # as Python objects, rows take ten times the room
        if stray := next((n for n, row in block.items() if not isinstance(row, dict)), None):
            raise InputError(f"has no object in {unit} {stray}. {_EXPECTED}")
        names |= dict.fromkeys(chain.from_iterable(block.values()))
        require_table_size(count := count + len(block), len(names))
        columns = {name: _column([row.get(name) for row in block.values()]) for name in names}
        blocks.append(pd.DataFrame(columns, pd.Index(list(block), name=unit)))
    if not names or (count == 1 and all(blocks[0].dtypes == "object")):
        raise InputError(f"has no rows of plain values. {_EXPECTED}")
    return pd.concat(blocks).fillna("")


def _decoded(text: str, line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        problem = f"line {line + error.lineno - 1}: {error.msg.removesuffix(' at')}"
    except RecursionError:
        problem = f"line {line}: it is nested too deeply"
    raise InputError(f"cannot be read as JSON in {problem}. {_EXPECTED}")


def _column(values: list[Any]) -> Any:
    cells = [str(value) if isinstance(value, bool) else value for value in values]
    try:
        return pd.arrays.ArrowExtensionArray(pa.array(cells, pa.string()))
    except pa.ArrowTypeError:
        return pd.Series(cells, dtype=object).to_numpy()
    except UnicodeEncodeError:  # half an emoji, where a text was cut short
        return _column(
            [v.encode(errors="replace").decode() if type(v) is str else v for v in cells]
        )
