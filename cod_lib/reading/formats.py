"""Open a file in any of the formats that we read, and stop as soon as it passes a limit."""

import gzip
import io
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import pandas as pd

from cod_lib.core import InputError
from cod_lib.reading.arff_files import parse_arff
from cod_lib.reading.csv_files import parse_csv, parse_sheet
from cod_lib.reading.json_files import looks_like_json, parse_json, with_fields
from cod_lib.reading.limits import MOST_ROWS, require_table_size
from cod_lib.reading.table import Table

LARGEST_FILE = 2**30  # bytes, after unzipping
_WORKBOOKS, _PARQUET = (".xlsx", ".xlsm"), (".parquet", ".parq", ".pq")


def as_table(
    source: str | Path | pd.DataFrame, fields: Sequence[str] = (), widest: int | None = None
) -> Table:
    """A DataFrame, a folder of Parquet files, or a file in any of our formats, gzipped or not.

    Those of the `fields` that are dotted paths into a column of objects become columns.
    A CSV file of more than `widest` columns of models is refused by its header.
    """
    if isinstance(source, pd.DataFrame):
        frame = source.rename(columns=str).reset_index(drop=True)
        return with_fields(Table("the table", frame, typed=True), fields)
    path = Path(source).expanduser()
    try:
        return with_fields(_read(path, fields, widest), fields)
    except FileNotFoundError:
        problem = f"does not exist in the folder {path.absolute().parent}."
    except (OSError, EOFError, zlib.error) as error:
        problem = f"cannot be opened: {getattr(error, 'strerror', None) or error}."
    except InputError as error:
        problem = str(error).removeprefix(f"{path.name} ")
    raise InputError(f"{path.name} {problem}")


def is_parquet_folder(path: Path) -> bool:
    """As Spark and pyarrow write a table, perhaps with a folder for each value of a column."""
    parts = (any(path.glob(pattern)) for pattern in ("*.parquet", "*=*/**/*.parquet"))
    return any(parts) and not (path / "run.json").exists()


def _read(path: Path, named: Sequence[str], widest: int | None) -> Table:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if (is_folder := is_parquet_folder(path)) or suffix in (*_WORKBOOKS, *_PARQUET):
        source = path if is_folder else io.BytesIO(_content(path))
        return _read_binary(source, path.name, "xlsx" if suffix in _WORKBOOKS else "Parquet")
    if suffix in (".npy", ".npz"):
        raise InputError("is in NumPy's format. Save it as CSV, or pass the arrays in Python.")
    is_json = suffix in (".json", ".jsonl", ".ndjson")
    text = _decode(_content(path, counts_lines=not is_json))
    if "\0" in text:
        raise InputError("is not text, nor named .xlsx or .parquet. Rename it, or save it as CSV.")
    if suffix == ".arff":
        return parse_arff(text, path.name)
    if is_json or looks_like_json(text):
        return Table(path.name, parse_json(text, named))
    frame, delimiter = parse_csv(text, widest)
    # Semicolons come from countries that write decimal commas, though not only from those.
    return Table(path.name, frame, ".," if delimiter == ";" else ".")


def _read_binary(source: Any, name: str, kind: str) -> Table:
    try:
        return _read_workbook(source, name) if kind == "xlsx" else _read_parquet(source, name)
    except InputError:
        raise
    except Exception as error:  # each library has many kinds of error for a damaged file
        raise InputError(f"cannot be read as {kind}: {error}") from None


def _read_parquet(source: Any, name: str) -> Table:
    from pyarrow.parquet import ParquetDataset

    if isinstance(source, Path) and (source / "_delta_log").exists():
        raise InputError("is a Delta table, whose files also hold deleted rows. Export it first.")
    parts = ParquetDataset(source)
    require_table_size(sum(p.metadata.num_rows for p in parts.fragments), len(parts.schema))
    columns = [set(part.physical_schema.names) for part in parts.fragments]
    if uneven := set.union(*columns) - set.intersection(*columns):
        raise InputError(f"has files with and without the column {min(uneven)!r}. Make them alike.")
    frame = pd.read_parquet(source)
    # A gap turns whole numbers into floats, which cannot hold a long id.
    whole = [own.name for own in parts.schema if "int64" in str(own.type) and own.name in frame]
    if long := [c for c in whole if frame[c].dtype == float and frame[c].abs().max() >= 2**53]:
        exact = pd.read_parquet(source, columns=long, dtype_backend="numpy_nullable")
        frame = frame.assign(**{column: exact[column].array for column in long})
    named = [level for level in frame.index.names if level and level not in frame]
    frame, is_partitioned = frame.reset_index(named), len(parts.schema) > len(columns[0])
    return Table(name, frame.rename(columns=str), typed=True, is_ordered=not is_partitioned)


def _content(path: Path, counts_lines: bool = False) -> bytes:
    """Unzipped, and kept out of memory until it is known to be allowed."""
    with path.open("rb") as raw, SpooledTemporaryFile(2**24) as kept:
        file, lines = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw, 0
        while block := file.read(2**20):
            _require_bytes(kept.tell() + kept.write(block))
            if counts_lines and (lines := lines + block.count(b"\n")) > 2 * MOST_ROWS:
                raise InputError(
                    f"has more than {MOST_ROWS:,} rows, or twice as many lines. Use fewer."
                )
        kept.seek(0)
        return kept.read()


def _require_bytes(size: int) -> None:
    if size > LARGEST_FILE:
        raise InputError(f"is larger than {LARGEST_FILE // 2**20:,} MB, the limit. Use a sample.")


def _decode(content: bytes) -> str:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
    return unicodedata.normalize("NFC", text.rstrip("\x1a"))


def _read_workbook(file: IO[bytes], name: str) -> Table:
    from openpyxl import load_workbook

    _require_bytes(sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
    sheets = load_workbook(file, read_only=True, data_only=True).worksheets
    shown = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    tables = {sheet.title: rows for sheet in shown if len(rows := _read_sheet(sheet)) > 1}
    if len(tables) != 1:
        raise InputError(f"has {len(tables)} sheets with a table: {list(tables)}. It needs one.")
    ((title, cells),) = tables.items()
    parts = zipfile.ZipFile(file)
    if any(b"</f>" in parts.read(part) for part in parts.namelist() if "worksheets/" in part):
        _require_results(load_workbook(file, read_only=True)[title], cells)
    return Table(name, parse_sheet(cells.fillna("")))


def _require_results(sheet: Any, cells: pd.DataFrame) -> None:
    """A program that writes formulas stores nothing for their results, or 0."""
    sheet.reset_dimensions()
    formulas = [cell for row in sheet.rows for cell in row if cell.data_type == "f"]
    results = (cells.get(own.column - 1, {}).get(own.row) for own in formulas)
    if formulas and all(pd.isna(own) or own == "0" for own in results):
        raise InputError(
            f"has formulas whose results were never stored, as in {formulas[0].coordinate}. "
            "Open it in a spreadsheet and save it again, or paste the values in their place."
        )


def _read_sheet(sheet: Any) -> pd.DataFrame:
    """pandas would first fill in every empty cell, as far as the last stray one."""
    sheet.reset_dimensions()
    rows, width = {}, 0
    for line, cells in enumerate(sheet.rows, 1):
        if filled := [c for c in cells if c.value not in (None, "", " ") and c.data_type != "e"]:
            rows[line] = {cell.column - 1: str(cell.value) for cell in filled}
            width = max(width, filled[-1].column)
            require_table_size(line, width, f"reaches {filled[-1].coordinate}, and so has")
    rows = rows if width > 1 else {}  # a single column is notes
    return pd.DataFrame(list(rows.values()), list(rows), range(width), dtype=object)


def file_stem(path: str | Path) -> str:
    return Path(str(path).removesuffix(".gz").removesuffix(".GZ")).stem


def folder_names(folders: Iterable[Path]) -> list[str]:
    """What tells them apart: s1 and s2, for runs/s1/tables and runs/s2/tables."""
    paths = [folder.resolve().parts for folder in folders]
    for end in (0, -1):
        while min(map(len, paths)) > 1 and len({path[end] for path in paths}) == 1:
            paths = [path[:-1] if end else path[1:] for path in paths]
    return ["/".join(path) for path in paths]


def to_pandas(values: Any) -> Any:
    """Tables and columns of polars and pyarrow, whose names pandas would lose."""
    return values.to_pandas() if hasattr(values, "to_pandas") else values
