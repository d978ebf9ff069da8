"""Open a file in any of the formats that we read."""

import gzip
import io
import os
import unicodedata
import zlib
from pathlib import Path
from typing import Any

import pandas as pd

from cod_lib.errors import InputError
from cod_lib.reading.arff_files import parse_arff
from cod_lib.reading.grids import split_text, to_frame
from cod_lib.reading.table import Table

LARGEST_FILE = 2**30  # bytes, after unzipping


def as_table(source: str | Path | pd.DataFrame) -> Table:
    """A DataFrame, or a CSV, TSV, xlsx, Parquet or ARFF file, gzipped or not."""
    if isinstance(source, pd.DataFrame):
        return Table("the table", source.rename(columns=str).reset_index(drop=True))
    path = Path(source)
    try:
        frame, usual_marks = _parse(_content(path), Path(_unzipped_name(path)).suffix.lower())
    except InputError as error:
        raise InputError(f"{path.name} {error}") from None
    return Table(path.name, frame, usual_marks)


def file_stem(path: str | Path) -> str:
    return Path(_unzipped_name(Path(path))).stem


def _unzipped_name(path: Path) -> str:
    return path.stem if path.suffix.lower() == ".gz" else path.name


def _content(path: Path) -> bytes:
    try:
        with path.expanduser().open("rb") as file:
            is_gzipped = file.peek(2).startswith(b"\x1f\x8b")
            too_large = os.fstat(file.fileno()).st_size > LARGEST_FILE
            opened = gzip.GzipFile(fileobj=file) if is_gzipped else file
            content = b"" if too_large else opened.read(LARGEST_FILE + 1)
    except FileNotFoundError:
        raise InputError(f"does not exist: there is no file {path}.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"cannot be opened: {getattr(error, 'strerror', None) or error}."
        ) from None
    if too_large or len(content) > LARGEST_FILE:
        raise InputError(f"is larger than {LARGEST_FILE // 2**20:,} MB. Use a sample of its rows.")
    return content


def _parse(content: bytes, suffix: str) -> tuple[pd.DataFrame, str]:
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        return _with_library(pd.read_parquet, content, "Parquet").rename(columns=str), "."
    if content.startswith(b"PK\x03\x04"):
        return _parse_workbook(content), "."
    text = _decode(content)
    if "\0" in text or suffix in (".xlsx", ".xls", ".parquet"):
        raise InputError(
            "is damaged, or not CSV, TSV, xlsx, Parquet or ARFF. Save it as UTF-8 CSV."
        )
    if suffix == ".arff":
        return parse_arff(text), "."
    grid, delimiter = split_text(text)
    # Semicolons come from countries that write decimal commas, though not only from those.
    return to_frame(grid), ".," if delimiter == ";" else "."


def _decode(content: bytes) -> str:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    return (
        unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    )


def _parse_workbook(content: bytes) -> pd.DataFrame:
    options = {"sheet_name": None, "header": None, "dtype": object, "keep_default_na": False}
    sheets = _with_library(pd.read_excel, content, "xlsx", engine="openpyxl", **options)
    tables = {name: sheet for name, sheet in sheets.items() if min(sheet.shape) > 1}
    if len(tables) != 1:
        raise InputError(
            f"has {len(tables)} sheets with a table ({', '.join(sheets)}). Save one by itself."
        )
    cells = tables.popitem()[1].map(lambda cell: "" if pd.isna(cell) else str(cell).strip())
    return to_frame(dict(enumerate(cells.to_numpy().tolist(), start=1)))


def _with_library(read: Any, content: bytes, kind: str, **options: Any) -> Any:
    try:
        return read(io.BytesIO(content), **options)
    except Exception as error:  # each reader has many kinds of error for a damaged file
        raise InputError(f"cannot be read as {kind}: {error}") from None
