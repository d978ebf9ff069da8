"""CSV text to a table. The head of the file gives the layout, and pyarrow reads the body."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from cod_lib.core.errors import InputError
from cod_lib.reading.headers import Rows, filled_width, find_header, under_header
from cod_lib.reading.limits import require_table_size

_SAMPLE_ROWS = 200
_TEXT = pa.dictionary(pa.int32(), pa.string())
# In both cases, D stands for the delimiter and Q for the quotation mark.
_PADDED_FIELD = r"(?m)(^|D) *(Q(?:[^Q]++|QQ)*+Q)?"
_TO_NEXT_MULTILINE_FIELD = (
    r"(?m)(?:[^Q]++|(?<=[^D\n])Q|Q(?:[^Q\n]++|QQ)*+Q)*+"
    r"(?:(?P<field>Q(?:[^Q]++|QQ)*+Q)(?=D| *$)|(?P<unclosed>Q)|\Z)"
)


class Dialect(NamedTuple):
    delimiter: str = ","
    quote: str = '"'

    def pattern(self, template: str) -> re.Pattern[str]:
        marks = {ord("D"): re.escape(self.delimiter), ord("Q"): self.quote}
        return re.compile(template.translate(marks))


def parse_csv(text: str) -> tuple[pd.DataFrame, str]:
    """The table and its delimiter. Apostrophes or titles mislead `csv.Sniffer` and clevercsv."""
    delimiters = "\t;|,"  # the comma is last because it also occurs within numbers
    if announced := re.match(r'"?sep=([\t -~])"?.*', text):  # Excel's convention
        delimiters, text = announced[1], text[announced.end() :]
    head = "\n".join(text[:2_000_000].split("\n")[: 10 * _SAMPLE_ROWS])
    dialects = [Dialect(delimiter, quote) for quote in "\"'" for delimiter in delimiters]
    dialect = max(dialects, key=lambda dialect: _regularity(head, dialect))
    if not _regularity(head, dialect) and _regularity(head, Dialect(" ")):  # as R writes
        dialect = Dialect(" ")
    require_table_size(1, head.partition("\n")[0].count(dialect.delimiter) // 2)
    lines, unclosed = _first_lines(text := _unpadded(text, dialect), dialect)
    if unclosed:
        raise InputError(f"cannot be read from line {unclosed}: a quotation mark is not closed.")
    return parse_rows(text, lines, dialect), dialect.delimiter


def parse_rows(text: str, lines: np.ndarray, dialect: Dialect) -> pd.DataFrame:
    """Dictionary-encoded text under its header, indexed by the line on which each row starts."""
    start, header = find_header(_sample(text, lines, dialect))
    require_table_size(len(lines) // 2, len(header))
    return under_header(_cells(text, lines, start, header, dialect), lines, start, header)


def _unpadded(text: str, dialect: Dialect) -> str:
    """pyarrow would not see a quotation mark after a space, nor several spaces as one delimiter."""
    is_padded = dialect.delimiter == " " or (dialect.quote in text and f" {dialect.quote}" in text)
    return dialect.pattern(_PADDED_FIELD).sub(r"\1\2", text) if is_padded else text


def _first_lines(text: str, dialect: Dialect) -> tuple[np.ndarray, int]:
    """The line on which each row starts, as far as a quote that is not closed, and that line."""
    line, end, continued = 1, 0, list[int]()
    pattern = dialect.pattern(_TO_NEXT_MULTILINE_FIELD)
    for found in pattern.finditer(text, 0, len(text) if dialect.quote in text else 0):
        line, end = line + text.count("\n", *found.span()), found.end()
        continued += range(line - (found["field"] or "").count("\n"), line)
        if found["unclosed"]:
            return np.delete(np.arange(1, line + 1), continued)[:-1], line
    last = line + text.count("\n", end) - text.endswith("\n")
    require_table_size((last - len(continued)) // 2, 1)  # every other line may be blank
    return np.delete(np.arange(1, last + 1), continued), 0


def _sample(text: str, lines: np.ndarray, dialect: Dialect) -> Rows:
    texts, sample = (found[0] for found in re.finditer(r".+\n?|\n", text)), Rows()
    reader = csv.reader(texts, delimiter=dialect.delimiter, quotechar=dialect.quote)
    filled = ((n, row) for n, row in zip(lines, reader, strict=False) if "".join(row).strip())
    with suppress(csv.Error):  # a very long field ends the sample
        sample.update((int(n), [*map(str.strip, row)]) for n, row in islice(filled, _SAMPLE_ROWS))
    return sample


def _regularity(head: str, dialect: Dialect) -> float:
    """The share of the first rows that have the commonest width, if that is more than one."""
    lines, _ = _first_lines(head := _unpadded(head, dialect), dialect)
    widths = Counter(map(len, _sample(head, lines, dialect).values()))
    width, rows = max(widths.items(), key=lambda item: item[1], default=(0, 0))
    return rows / widths.total() if width > 1 else 0


def _cells(
    text: str, lines: np.ndarray, start: int, header: list[str], dialect: Dialect
) -> pa.Table:
    """Every row, titles too. One of another width is evened out if that loses nothing."""
    width, uneven, evened, problems = len(header), list[int](), io.StringIO(), list[str]()
    form: dict = {"delimiter": dialect.delimiter, "quotechar": dialect.quote}
    writer, named = csv.writer(evened, **form), filled_width(header)

    def even_out(row: arrow_csv.InvalidRow) -> str:
        cells, line = next(csv.reader([row.text], **form)), lines[row.number - 1]
        if line > start and "".join(cells[width if len(cells) >= named else 0 :]).strip():
            problems.append(f"has {len(cells)} fields in line {line}, but {width} in the header")
            return "error"
        writer.writerow((cells + [""] * width)[:width])
        uneven.append(row.number - 1)
        return "skip"

    names = list(map(str, range(width)))
    read = partial(
        arrow_csv.read_csv,
        # Rows are numbered only on one thread.
        read_options=arrow_csv.ReadOptions(
            use_threads=False, block_size=2**21 + 2**13 * width, column_names=names
        ),
        parse_options=arrow_csv.ParseOptions(
            delimiter=dialect.delimiter,
            quote_char=dialect.quote,
            newlines_in_values=dialect.quote in text,
            ignore_empty_lines=False,
            invalid_row_handler=even_out,
        ),
        convert_options=arrow_csv.ConvertOptions(
            check_utf8=False, column_types=dict.fromkeys(names, _TEXT)
        ),
    )
    try:
        cells = read(pa.BufferReader(text.encode()))
    except pa.ArrowInvalid as error:
        remedy = f"(line {start}). Correct or remove that line."
        raise InputError(f"{problems[0]} {remedy}" if problems else f"is no CSV: {error}") from None
    if not uneven:
        return cells
    order = np.argsort(np.append(np.delete(np.arange(len(lines)), uneven), uneven))
    return pa.concat_tables([cells, read(pa.BufferReader(evened.getvalue().encode()))]).take(order)
