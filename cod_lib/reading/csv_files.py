"""Rows of text to a table. The first of them give the layout, and pyarrow reads a CSV's body."""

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
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from cod_lib.core import InputError
from cod_lib.reading.limits import MOST_MODELS, require_table_size
from cod_lib.reading.numbers import MISSING_NUMBERS, readings

Rows = dict[int, list[str]]  # the cells of each row, by its line number

_ORANGE_TYPES = {"", "c", "d", "s", "t", "continuous", "discrete", "string", "time"}
_ORANGE_ROLES = {"", "class", "meta", "ignore", "weight"}
_SAMPLE_ROWS = 200
_LONGEST_ROW = 2_000_000  # bytes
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


def parse_csv(text: str, widest: int | None = None) -> tuple[pd.DataFrame, str]:
    """Dictionary-encoded text, indexed by the line on which each row starts, and the delimiter.

    Apostrophes or titles mislead `csv.Sniffer` and clevercsv.
    """
    usual = csv.field_size_limit(_LONGEST_ROW)
    try:
        return _parsed(text, widest)
    except (InputError, csv.Error) as error:
        raise InputError(_too_long_a_row(text) or str(error)) from None
    finally:
        csv.field_size_limit(usual)


def _too_long_a_row(text: str) -> str:
    starts = np.flatnonzero(np.frombuffer(f"\n{text}\n".encode(), np.uint8) == ord("\n"))
    for delimiter in ",;\t":
        lines, unclosed = _first_lines(text, Dialect(delimiter))
        sizes = np.diff(starts[lines - 1], append=starts[-1])
        if not unclosed and sizes.max(initial=0) > _LONGEST_ROW:
            return f"has over 2 MB in the row at line {lines[sizes.argmax()]}, which is the limit."
    return ""


def _parsed(text: str, widest: int | None) -> tuple[pd.DataFrame, str]:
    delimiters = "\t;|,"  # the comma is last because it also occurs within numbers
    if announced := re.match(r'"?sep=([\t -~])"?.*', text):  # Excel's convention
        delimiters, text = announced[1], text[announced.end() :]
    head = "\n".join(text[: 2 * _LONGEST_ROW].split("\n")[: 10 * _SAMPLE_ROWS])
    dialects = [Dialect(delimiter, quote) for quote in "\"'" for delimiter in delimiters]
    dialect = max(dialects, key=lambda dialect: _regularity(head, dialect))
    if not _regularity(head, dialect) and _regularity(head, Dialect(" ")):  # as R writes
        dialect = Dialect(" ")
    require_table_size(1, head.partition("\n")[0].count(dialect.delimiter) // 2)
    lines, unclosed = _first_lines(text := _unpadded(text, dialect), dialect)
    if unclosed:
        raise InputError(f"cannot be read from line {unclosed}: a quotation mark is not closed.")
    start, header = _find_header(_sample(text, lines, dialect))
    require_table_size(len(lines) // 2, len(header))
    if widest and len(header) > widest:
        raise InputError(f"has {len(header):,} columns, and the limit is {MOST_MODELS} models.")
    cells = _cells(text, lines, start, header, dialect)
    return _under_header(cells.columns, lines, start, header), dialect.delimiter


def parse_sheet(cells: pd.DataFrame) -> pd.DataFrame:
    """The same for a spreadsheet's cells, which are indexed by their row."""
    sample = {n: [*map(str.strip, row)] for n, *row in cells.head(_SAMPLE_ROWS).itertuples()}
    columns = [pa.chunked_array([own.tolist()], _TEXT) for _, own in cells.items()]
    return _under_header(columns, cells.index.to_numpy(), *_find_header(sample))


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
    writer, named = csv.writer(evened, **form), _filled_width(header)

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


def _find_header(sample: Rows) -> tuple[int, list[str]]:
    """The first row that is not a title or a note, which fill only a cell or two, and its line."""
    if len(sample) < 2:
        raise InputError("needs a header and at least one row.")
    first, *rest = sample.values()
    if all(len(row) == len(first) + 1 and row[0] == str(n) for n, row in enumerate(rest, 1)):
        first.insert(0, "")  # R numbers the rows, and gives that column no place in the header
    typical = sorted(sum(map(bool, row)) for row in sample.values())[len(sample) * 3 // 4]
    width = Counter(map(_filled_width, sample.values())).most_common(1)[0][0]

    def is_title(row: list[str]) -> bool:
        is_short = _filled_width(row) < width and sum(map(bool, row)) <= max(2, typical / 2)
        return is_short or (row[0].startswith("# ") and len(row) != width)

    start = min(sample, key=lambda line: is_title(sample[line]))
    header, types, roles = (sample.get(start + n, []) for n in range(3))
    is_orange = "class" in roles or (len(rest) > 2 and any(types) and not roles)
    if is_orange and set(roles) <= _ORANGE_ROLES and ("" in roles or set(types) <= _ORANGE_TYPES):
        raise InputError(f"has Orange's types in lines {start + 1} and {start + 2}. Remove them.")
    below = [line for line in sample if line > start]
    columns = zip(*(sample[line] for line in below[:20]), strict=False) if len(below) > 3 else []
    over_numbers = [first for first, *own in columns if all(map(readings, own))]
    is_words = len(over_numbers) > 1 and not any(map(readings, sample[below[0]]))
    if is_words and len({*over_numbers} - MISSING_NUMBERS) > 1:
        raise InputError(f"has a second header, or units, in line {below[0]}. Keep only one.")
    return start, header


def _filled_width(row: list[str]) -> int:
    return max((position + 1 for position, cell in enumerate(row) if cell), default=0)


def _under_header(cells: list, lines: np.ndarray, start: int, header: list[str]) -> pd.DataFrame:
    """Without titles, empty rows and columns, or the header where joined files repeat it."""
    columns, is_kept = [_trimmed(column) for column in cells], lines > start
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
