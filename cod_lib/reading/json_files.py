"""JSON with an object per row. Values become the text that a CSV file would hold."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from cod_lib.core import InputError, join_names, warn
from cod_lib.reading.limits import require_table_size
from cod_lib.reading.table import Table

_EXPECTED = 'It needs an object per row, as in {"id": 1, "tree": "yes"}, one to a line or in [ ].'
_MANY_KEYS = 200
# The readers of pandas and Arrow guess a type per column, which changes long ids and dates.
_CONSTANTS = {"NaN": None, "Infinity": "inf", "-Infinity": "-inf"}
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=_CONSTANTS.get)


def looks_like_json(text: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', text))


def parse_json(text: str, named: Sequence[str] = ()) -> pd.DataFrame:
    """A column that holds lists or objects keeps them, and is refused only if it is used."""
    unit, rows = _rows(text)
    blocks, names, count = [], dict[str, None](), 0
    rare: dict[str, dict[int, Any]] = defaultdict(dict)  # or many such keys would fill the memory
    while block := dict(islice(rows, 10_000)):  # as Python objects, rows take ten times the room
        if stray := next((n for n, row in block.items() if not isinstance(row, dict)), None):
            raise InputError(f"has no object in {unit} {stray}. {_EXPECTED}")
        uses = Counter(chain.from_iterable(block.values()))
        least = len(block) / 100 if len(uses) + len(rare) > _MANY_KEYS else 0
        names |= dict.fromkeys(name for name in uses if uses[name] > least)
        require_table_size(count := count + len(block), len(names))
        for number, row in block.items() if not uses.keys() <= names.keys() else []:
            for name in (name for name in row if name not in names):
                rare[name][number] = row[name]
        columns = {name: _column([row.get(name) for row in block.values()]) for name in names}
        blocks.append(pd.DataFrame(columns, pd.Index(list(block), name=unit)))
    if not names or (count == 1 and all(blocks[0].dtypes == "object")):
        raise InputError(f"has no rows of plain values. {_EXPECTED}")
    table = pd.concat(blocks)
    wanted = rare.keys() & {*names, *named, *(path.partition(".")[0] for path in named)}
    for name in wanted:
        early = pd.Series(_column(list(rare[name].values())), list(rare[name]))
        table[name] = early.combine_first(table[name]) if name in table else early
    if unread := sorted(rare.keys() - wanted):
        warn(f"Keys in under 1% of the rows are read only if named: {join_names(unread, 3)}.")
    return table.fillna("")


def _rows(text: str) -> tuple[str, Iterator[tuple[int, Any]]]:
    """From an array, a line for each, or one object whose keys are the rows' ids."""
    if re.match(r"\s*\[", text):
        return "row", enumerate(_decoded(text, 1), 1)
    if re.match(r'\s*\{[ \t]*\n|\s*\{\s*"[^"]*"\s*:\s*\{.*\s*\Z', text):
        whole = _decoded(text, 1)
        is_keyed = all(isinstance(own, dict) for own in whole.values())
        # pandas writes an object for each column, whose keys are then the rows' ids.
        inner = set(chain.from_iterable(whole.values())) if is_keyed else set()
        is_keyed &= len(inner) <= len(whole) and not all(map(str.isdecimal, inner))
        rows = ({"id": key, **own} for key, own in whole.items()) if is_keyed else [whole]
        return "row", enumerate(rows, 1)
    lines = enumerate((found[0] for found in re.finditer(r".*\n?", text)), 1)
    return "line", ((n, _decoded(line.rstrip(), n)) for n, line in lines if line.strip())


def with_fields(table: Table, paths: Sequence[str]) -> Table:
    """A column of objects gives way to the fields of it that are named, as in doc.choices.0."""
    frame = table.frame
    for name, dtype in table.frame.dtypes.items():
        inside = [path for path in paths if path.startswith(f"{name}.") and path not in frame]
        inside = [path for path in inside if dtype == "object" or path == f"{name}.0"]
        for path in dict.fromkeys(inside):
            keys = path.removeprefix(f"{name}.").split(".")
            frame = frame.copy(deep=False)
            frame.insert(list(frame).index(name), path, field_values(frame[name], keys))
            if frame[path].isna().all():
                raise InputError(f"{table.name} has no record with a value at {path}.")
        if inside:
            frame = frame.drop(columns=name)
        elif dtype == "object" and isinstance(frame[name].iloc[0], np.ndarray):  # from Parquet
            frame = frame.assign(**{str(name): frame[name].map(_unwrapped)})
    return replace(table, frame=frame)


def field_values(records: Iterable[object], keys: Sequence[str]) -> ArrayLike:
    """What each record holds at the end of these keys and positions, or nothing."""
    return _column([reduce(_item, keys, record) for record in records])


def _item(value: object, key: str) -> object:
    if key.isdecimal() and not isinstance(value, dict):
        items = value if isinstance(value, list | np.ndarray) else [value]
        return items[int(key)] if int(key) < len(items) else None
    return value.get(key) if isinstance(value := _unwrapped(value), dict) else None


def _unwrapped(value: object) -> object:
    """A list of one value is that value."""
    while isinstance(value, list | np.ndarray) and len(value) == 1:
        value = value[0]
    return value


def _decoded(text: str, line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        problem = f"line {line + error.lineno - 1}: {error.msg.removesuffix(' at')}"
    except RecursionError:
        problem = f"line {line}: it is nested too deeply"
    raise InputError(f"cannot be read as JSON in {problem}. {_EXPECTED}")


def _column(values: list[Any]) -> Any:
    cells = [value if type(value) is str else _unwrapped(value) for value in values]
    cells = [str(cell) if isinstance(cell, int | float) else cell for cell in cells]
    try:
        return pd.arrays.ArrowExtensionArray(pa.array(cells, pa.string()))
    except pa.ArrowTypeError:
        return pd.Series(values, dtype=object).to_numpy()
    except UnicodeEncodeError:  # half an emoji, where a text was cut short
        return _column(
            [v.encode(errors="replace").decode() if type(v) is str else v for v in cells]
        )
