"""From the text of a CSV file, or the cells of a sheet, to a header and rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd

from cod_lib.errors import InputError
from cod_lib.reading.numbers import MISSING_NUMBERS, readings

Grid = dict[int, list[str]]  # each row's cells, by its line number

# The comma is last because it also occurs within numbers.
_DELIMITERS = "\t;|,"
_SAMPLE_ROWS = 200


def split_text(text: str) -> tuple[Grid, str]:
    """The cells, and the delimiter that was found.

    `csv.Sniffer` is misled by titles and decimal commas, so each dialect is tried instead.
    """
    delimiters = _DELIMITERS
    if announced := re.match(r'"?sep=(.)"?.*', text):  # Excel's convention
        delimiters, text = announced[1], text[announced.end() :]
    dialects = [(delimiter, quote) for quote in "\"'" for delimiter in delimiters]
    delimiter, quote = max(dialects, key=lambda dialect: _regularity(text, *dialect))
    if not _regularity(text, delimiter, quote) and _regularity(text, " ", quote):  # as R writes
        delimiter = " "
    return dict(_rows(text, delimiter, quote)), delimiter


def _rows(text: str, delimiter: str, quote: str) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            # A quote that is never closed swallows the following rows without a complaint.
            if reader.line_num > line and any(_holds_rows(c, delimiter, len(row)) for c in row):
                _require_closed_quotes(lines[line - 1 : reader.line_num], reader.dialect)
            yield line, [cell.strip() for cell in row]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"cannot be read from line {line}: {error}.") from None


def _require_closed_quotes(lines: list[str], dialect: Any) -> None:
    try:
        list(csv.reader(lines, dialect, strict=True))
    except csv.Error:
        raise csv.Error("a quotation mark is not closed") from None


def _holds_rows(cell: str, delimiter: str, width: int) -> bool:
    lines = cell.splitlines()[1:]
    return width > 1 and bool(lines) and all(line.count(delimiter) >= width - 1 for line in lines)


def _regularity(text: str, delimiter: str, quote: str) -> float:
    """The share of the first rows that have the commonest width, if that is more than one."""
    widths: Counter[int] = Counter()
    try:
        for _, row in islice(_rows(text[:2_000_000], delimiter, quote), _SAMPLE_ROWS):
            widths[len(row)] += any(row)
    except InputError:
        pass  # judged on the rows so far, and reported if this dialect wins
    width, rows = max(widths.items(), key=lambda item: item[1], default=(0, 0))
    return rows / widths.total() if width > 1 and rows else 0


def to_frame(grid: Grid) -> pd.DataFrame:
    """Text cells under their header, indexed by line. Titles and empty rows are passed over."""
    grid = {line: row for line, row in grid.items() if any(row)}
    if len(grid) < 2:
        raise InputError("needs a header and at least one row.")
    first, *rest = grid.values()
    if _has_row_names(first, rest):
        first.insert(0, "")
    header_line = _find_header(grid)
    header = grid[header_line]
    rows = {line: row for line, row in grid.items() if line > header_line and row != header}
    if not rows:
        raise InputError(f"has no rows under its header, in line {header_line}.")
    named = _filled_width(header)
    for line, row in rows.items():
        if len(row) < named or any(row[len(header) :]):
            raise InputError(
                f"has {len(row)} fields in line {line}, but {len(header)} in the header "
                f"(line {header_line}). Mend or remove that line."
            )
        if len(row) != len(header):
            rows[line] = (row + [""] * len(header))[: len(header)]
    frame = pd.DataFrame(list(rows.values()), pd.Index(rows, name="line"), dtype=object)
    used = [n for n, name in enumerate(header) if name or frame[n].any()]
    names = [" ".join(header[n].split()) or f"Unnamed: {n}" for n in used]
    frame = frame[used].set_axis(names, axis=1)
    if _header_is_data(frame):
        raise InputError(
            f"seems to have data in line {header_line}, where the header should be. "
            "Give it a line that names every column."
        )
    return frame


def _has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """R's write.table numbers the rows, and gives that column no place in the header."""
    return all(len(row) == len(header) + 1 and row[0] == str(n) for n, row in enumerate(rows, 1))


def _find_header(grid: Grid) -> int:
    """The first line that is not a title or a note, which fill only a cell or two."""
    sample = list(islice(grid.items(), _SAMPLE_ROWS))
    filled = sorted(sum(map(bool, row)) for _, row in sample)
    typical = filled[len(filled) * 3 // 4]
    width = Counter(_filled_width(row) for _, row in sample).most_common(1)[0][0]
    for line, row in sample:
        is_short = _filled_width(row) < width and sum(map(bool, row)) <= max(2, typical / 2)
        if not is_short and not (row[0].startswith("# ") and len(row) != width):
            return line
    return sample[0][0]


def _filled_width(row: list[str]) -> int:
    return max((position + 1 for position, cell in enumerate(row) if cell), default=0)


def _header_is_data(frame: pd.DataFrame) -> bool:
    if list(frame.columns) == [str(n) for n in range(frame.shape[1])]:  # pandas' default names
        return False
    return all(
        name in MISSING_NUMBERS
        or name.startswith("Unnamed: ")
        or readings(name)
        or (cells == name).any()
        for name, cells in frame.items()
    )
