"""A file as people really save it gives the same task as a clean one."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cod_lib import InputError, load_task
from cod_lib.reading import formats
from cod_lib.reading.csv_files import parse_csv
from tests.builders import CASES

CLEAN = """weight,town,outcome
1.5,Köln,no
,Zürich,NA
1200.25,Köln,None
-3,NA,no
"""
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def through_pandas(method, **options):
    table = pd.read_csv(io.StringIO(CLEAN), keep_default_na=False, na_values=[""])
    buffer = io.BytesIO()
    getattr(table, method)(buffer, index=False, **options)
    return buffer.getvalue()


def read(tmp_path, content, name="data.csv", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return load_task(tmp_path / name, **options)


def test_a_clean_file(tmp_path):
    task = read(tmp_path, CLEAN)
    np.testing.assert_equal(task.X["weight"].to_numpy(), [1.5, np.nan, 1200.25, -3])
    assert task.X["town"].tolist() == ["Köln", "Zürich", "Köln", "NA"]
    assert task.y.tolist() == ["no", "NA", "None", "no"]


VARIANTS = {
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "semicolons.csv": SEMICOLONS,
    "announced.csv": "sep=;\n" + SEMICOLONS,
    "grouped.csv": SEMICOLONS.replace("1200,25", "1.200,25"),
    "quoted.csv": CLEAN.replace("1200.25", '"1,200.25"').replace("-3", "−3"),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.csv": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "windows.csv": CLEAN.encode("cp1252"),
    "title.csv": "My patients, 2024\n\n" + CLEAN,
    "padded_title.csv": "My patients,,\n,,\n" + CLEAN,
    "empty_rows.csv": CLEAN.replace("\n", "\n\n,,\n"),
    "trailing_commas.csv": CLEAN.replace("\n", ",,\n"),
    "joined.csv": CLEAN.replace("1200.25", "weight,town,outcome\n1200.25"),
    "spaces.csv": CLEAN.replace(",", " , "),
    "question_mark.csv": CLEAN.replace("\n,", "\n?,"),
    "not_available.csv": CLEAN.replace("\n,", "\nN/A,"),
    "write_table.txt": '"weight" "town" "outcome"\n"1" 1.5 "Köln" "no"\n"2" NA "Zürich" "NA"\n'
    '"3" 1200.25 "Köln" "None"\n"4" -3 "NA" "no"\n',
    "zipped.csv.gz": gzip.compress(CLEAN.encode()),
    "sheet.xlsx": through_pandas("to_excel", startrow=2, startcol=1, engine="openpyxl"),
    "columns.parquet": through_pandas("to_parquet"),
    "columns.parquet.gz": gzip.compress(through_pandas("to_parquet")),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_is_the_same_task(tmp_path, name):
    assert read(tmp_path, VARIANTS[name], name).checksum() == read(tmp_path, CLEAN).checksum()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN + "1,2,3,4\n", "4 fields in line 6"),
        (CLEAN + "1,x\n", "2 fields in line 6"),
        (CLEAN.replace("Zürich", '"Zürich'), "line 3.*not closed"),
        (CLEAN.replace("town", "weight"), "two columns called 'weight'"),
        (CLEAN.split("\n", 1)[1], "where the header should be"),
        ("x;y\n1.234;a\n2.500;b\n", r"line 2, column 'x': 1.234 may be 1.234 or 1234"),
        ("", "needs a header"),
        ((CASES / "orange_three_row_header.tab").read_text(), "lines 2 and 3"),
        ("x\ty\ncontinuous\tno yes\n\tclass\n1\tno\n2\tyes\n", "lines 2 and 3"),
        (b"\xd0\xcf\x11\xe0\0\0", "save it as CSV"),
        (through_pandas("to_excel", engine="openpyxl"), r"nor named \.xlsx"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_an_unclear_file_names_the_cause(tmp_path, content, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, content)


@pytest.mark.parametrize(("name", "kind"), [("sheet.xlsx", "xlsx"), ("columns.parquet", "Parquet")])
def test_a_damaged_file_is_named_with_its_format(tmp_path, name, kind):
    with pytest.raises(InputError, match=f"{name} cannot be read as {kind}"):
        read(tmp_path, VARIANTS[name][:500], name)


def test_other_columns_settle_what_a_separator_means(tmp_path):
    task = read(tmp_path, "x;z;y\n1.234;0,5;a\n2.500;1;b\n")
    assert task.X["x"].tolist() == [1234, 2500]


def test_a_file_that_unzips_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "LARGEST_FILE", 2**20)
    with pytest.raises(InputError, match="larger than 1 MB"):
        read(tmp_path, gzip.compress(b"0" * 2**21), "big.csv.gz")


CELLS = st.sampled_from(["no", "it's", "'tis", "the 'big' one", "a, b", "1,5", "x;y", "A|B", "5'"])


@given(st.lists(st.tuples(CELLS, CELLS), min_size=3, max_size=9), st.sampled_from(",;\t"))
def test_what_the_csv_module_wrote_is_split_as_it_was_written(rows, delimiter):
    rows, text = [("first one", "second"), *rows], io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    table = parse_csv(text.getvalue())[0]
    assert [tuple(table), *table.itertuples(index=False)] == rows
