"""Find the header among a file's first rows, and keep the rows and columns that hold data."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cod_lib.core.errors import InputError
from cod_lib.reading.limits import require_table_size
from cod_lib.reading.numbers import MISSING_NUMBERS, readings

Rows = dict[int, list[str]]  # the cells of each row, by its line number

_ORANGE_TYPES = {"", "c", "d", "s", "t", "continuous", "discrete", "string", "time"}
_ORANGE_ROLES = {"", "class", "meta", "ignore", "weight"}


def find_header(sample: Rows) -> tuple[int, list[str]]:
    """The first row that is not a title or a note, which fill only a cell or two, and its line."""
    if len(sample) < 2:
        raise InputError("needs a header and at least one row.")
    first, *rest = sample.values()
    if all(len(row) == len(first) + 1 and row[0] == str(n) for n, row in enumerate(rest, 1)):
        first.insert(0, "")  # R numbers the rows, and gives that column no place in the header
    typical = sorted(sum(map(bool, row)) for row in sample.values())[len(sample) * 3 // 4]
    width = Counter(map(filled_width, sample.values())).most_common(1)[0][0]

    def is_title(row: list[str]) -> bool:
        is_short = filled_width(row) < width and sum(map(bool, row)) <= max(2, typical / 2)
        return is_short or (row[0].startswith("# ") and len(row) != width)

    start = min(sample, key=lambda line: is_title(sample[line]))
    header, types, roles = (sample.get(start + n, []) for n in range(3))
    is_orange = "class" in roles or (len(rest) > 2 and any(types) and not roles)
    if is_orange and set(roles) <= _ORANGE_ROLES and ("" in roles or set(types) <= _ORANGE_TYPES):
        raise InputError(f"has Orange's types in lines {start + 1} and {start + 2}. Remove them.")
    return start, header


def filled_width(row: list[str]) -> int:
    return max((position + 1 for position, cell in enumerate(row) if cell), default=0)


def under_header(cells: pa.Table, lines: np.ndarray, start: int, header: list[str]) -> pd.DataFrame:
    """Without titles, empty rows and columns, or the header where joined files repeat it."""
    columns, is_kept = [_trimmed(column) for column in cells.columns], lines > start
    is_kept[_rows_of(columns, header)] = is_kept[_rows_of(columns, [""] * len(header))] = False
    if not is_kept.any():
        raise InputError(f"has no rows under its header, in line {start}.")
    require_table_size(is_kept.sum(), len(header))
    mask, names, arrays, is_data = pa.array(is_kept), [], [], True
    for number, (name, column) in enumerate(zip(header, columns, strict=True)):
        column = column.filter(mask)
        if name or pc.any(pc.not_equal(column, "")).as_py():
            # A table that pandas has saved twice has a column of this name already.
            unnamed = f"Unnamed: {number}" + " (again)" * (f"Unnamed: {number}" in header)
            names.append(" ".join(name.split()) or unnamed)
            arrays.append(pd.arrays.ArrowExtensionArray(column))
            is_data = is_data and _is_value(name, column)
    if is_data and names != [str(n) for n in range(len(names))]:  # which are pandas' own names
        raise InputError(f"has data in line {start}, where the header should be. Add a header.")
    index = pd.Index(lines[is_kept], name="line")
    return pd.DataFrame(dict(enumerate(arrays)), index, copy=False).set_axis(names, axis=1)


def _trimmed(column: pa.ChunkedArray) -> pa.DictionaryArray:
    whole = column.combine_chunks()
    codes = whole.indices.to_numpy().astype(np.min_scalar_type(-len(whole.dictionary)))
    texts = pc.utf8_trim_whitespace(whole.dictionary)
    return pa.DictionaryArray.from_arrays(codes, texts, safe=False)


def _rows_of(columns: list[pa.DictionaryArray], cells: list[str]) -> np.ndarray:
    rows = np.arange(len(columns[0]))
    for column, cell in zip(columns, cells, strict=True):
        rows = rows[np.asarray(pc.equal(column.take(rows), cell))]
    return rows


def _is_value(name: str, column: pa.DictionaryArray) -> bool:
    return name in MISSING_NUMBERS or bool(readings(name) or pc.any(pc.equal(column, name)).as_py())
