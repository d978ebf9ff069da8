"""From the text of a CSV file, or the cells of a sheet, to a header and rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.compute import utf8_trim_whitespace

from cod_lib.core.errors import InputError
from cod_lib.reading.limits import require_table_size
from cod_lib.reading.numbers import MISSING_NUMBERS, readings

Row = tuple[int, list[str]]  # its line number, and its cells

_SAMPLE_ROWS = 200
_ORANGE_TYPES = {"", "c", "d", "s", "t", "continuous", "discrete", "string", "time"}
_ORANGE_ROLES = {"", "class", "meta", "ignore", "weight"}


def split_text(text: str) -> tuple[Iterator[Row], str]:
    """The rows and the delimiter. Apostrophes or titles mislead `csv.Sniffer` and clevercsv."""
    delimiters = "\t;|,"  # the comma is last because it also occurs within numbers
    if announced := re.match(r'"?sep=(.)"?.*', text):  # Excel's convention
        delimiters, text = announced[1], text[announced.end() :]
    dialects = [(delimiter, quote) for quote in "\"'" for delimiter in delimiters]
    delimiter, quote = max(dialects, key=lambda dialect: _regularity(text, *dialect))
    if not _regularity(text, delimiter, quote) and _regularity(text, " ", quote):  # as R writes
        delimiter = " "
    require_table_size(1, text[:2_000_000].partition("\n")[0].count(delimiter) // 2)
    return _rows(text, delimiter, quote), delimiter


def _rows(text: str, delimiter: str, quote: str) -> Iterator[Row]:
    lines, raw, line = (found[0] for found in re.finditer(r".+\n?|\n", text)), [], 1
    noted = (raw.append(each) or each for each in lines)  # type: ignore[func-returns-value]
    reader = csv.reader(noted, delimiter=delimiter, quotechar=quote, skipinitialspace=True)
    try:
        for row in reader:
            # A quote that is never closed swallows the following rows without a complaint.
            if len(raw) > 1 and any(s.count(delimiter) >= len(row) - 1 > 0 for s in raw[1:]):
                list(csv.reader(raw, reader.dialect, strict=True))
            if "".join(row).strip():
                yield line, row
            line += len(raw)
            raw.clear()
    except csv.Error as error:
        cause = "a quotation mark is not closed" if len(raw) > 1 else error
        raise InputError(f"cannot be read from line {line}: {cause}.") from None


def _regularity(text: str, delimiter: str, quote: str) -> float:
    """The share of the first rows that have the commonest width, if that is more than one."""
    widths: Counter[int] = Counter()
    with suppress(InputError):  # judged on the rows so far, and reported if this dialect wins
        for _, row in islice(_rows(text[:2_000_000], delimiter, quote), _SAMPLE_ROWS):
            widths[len(row)] += 1
    width, rows = max(widths.items(), key=lambda item: item[1], default=(0, 0))
    return rows / widths.total() if width > 1 else 0


def to_frame(rows: Iterator[Row]) -> pd.DataFrame:
    """Text cells under their header, indexed by line. Titles are passed over."""
    sample = {line: list(map(str.strip, row)) for line, row in islice(rows, _SAMPLE_ROWS)}
    if len(sample) < 2:
        raise InputError("needs a header and at least one row.")
    first, *rest = sample.values()
    if all(len(row) == len(first) + 1 and row[0] == str(n) for n, row in enumerate(rest, 1)):
        first.insert(0, "")  # R numbers the rows, and gives that column no place in the header
    start = _find_header(sample)
    header, types, roles = (sample.get(start + n, []) for n in range(3))
    is_orange = "class" in roles or (len(rest) > 2 and any(types) and not roles)
    if is_orange and set(roles) <= _ORANGE_ROLES and ("" in roles or set(types) <= _ORANGE_TYPES):
        raise InputError(f"has Orange's types in lines {start + 1} and {start + 2}. Remove them.")
    frame = _body(chain((row for row in sample.items() if row[0] > start), rows), header, start)
    used = [n for n, name in enumerate(header) if name or frame[n].ne("").any()]
    names = [" ".join(header[n].split()) or f"Unnamed: {n}" for n in used]
    frame = frame[used].set_axis(names, axis=1)
    is_default = names == [str(n) for n in range(len(names))]  # pandas' own names
    if not is_default and all(
        header[n] in MISSING_NUMBERS or readings(name) or cells.eq(name).any()
        for n, (name, cells) in zip(used, frame.items(), strict=True)
    ):
        raise InputError(f"has data in line {start}, where the header should be. Add a header.")
    return frame


def _body(rows: Iterator[Row], header: list[str], start: int) -> pd.DataFrame:
    """A block at a time into Arrow, where a cell takes a tenth of the room of a Python string."""
    blocks, lines, width, named = [], list[int](), len(header), _filled_width(header)
    while block := dict(islice(rows, max(100, 100_000 // width))):
        require_table_size(len(lines) + len(block), width)
        for line, row in (item for item in block.items() if len(item[1]) != width):
            if len(row) < named or "".join(row[width:]).strip():
                expected = f"but {width} in the header (line {start}). Mend or remove that line."
                raise InputError(f"has {len(row)} fields in line {line}, {expected}")
            row[:] = (row + [""] * width)[:width]
        kept = {n: r for n, r in block.items() if any(map(str.__ne__, map(str.strip, r), header))}
        lines += kept  # all but the header, where joined files repeat it
        cells = pa.array(list(chain.from_iterable(kept.values())), pa.string())
        by_column = np.arange(len(cells)).reshape(-1, width).T.ravel()
        blocks.append((utf8_trim_whitespace(cells).take(by_column), len(kept)))
    if not lines:
        raise InputError(f"has no rows under its header, in line {start}.")
    columns = (pa.chunked_array(c.slice(k * n, n) for c, n in blocks) for k in range(width))
    arrays = dict(enumerate(map(pd.arrays.ArrowExtensionArray, columns)))
    return pd.DataFrame(arrays, pd.Index(lines, name="line"), copy=False)


def _find_header(sample: dict[int, list[str]]) -> int:
    """The first line that is not a title or a note, which fill only a cell or two."""
    typical = sorted(sum(map(bool, row)) for row in sample.values())[len(sample) * 3 // 4]
    width = Counter(map(_filled_width, sample.values())).most_common(1)[0][0]
    for line, row in sample.items():
        is_short = _filled_width(row) < width and sum(map(bool, row)) <= max(2, typical / 2)
        if not is_short and not (row[0].startswith("# ") and len(row) != width):
            return line
    return min(sample)


def _filled_width(row: list[str]) -> int:
    return max((position + 1 for position, cell in enumerate(row) if cell), default=0)
