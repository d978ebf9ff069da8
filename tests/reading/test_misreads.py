"""Files that are easy to misread give the right table, or a message with the cause."""

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from cod_lib import InputError, load_task

TABLE = pd.DataFrame({"a": np.arange(60) / 7, "site": list("xyz") * 20, "ill": ["no", "yes"] * 30})


def workbook(path, formula=None, hidden=False):
    book = Workbook()
    for sheet in [book.active, *[book.create_sheet("lists")] * hidden]:
        for row in [list(TABLE), *TABLE.to_numpy().tolist()]:
            sheet.append(row)
    book.worksheets[-1].sheet_state = "hidden" if hidden else "visible"
    book.active["A3"] = formula or 0.5
    book.save(path)
    return path


def test_a_hidden_sheet_is_passed_over_and_a_formula_without_a_result_is_named(tmp_path):
    assert len(load_task(workbook(tmp_path / "t.xlsx", hidden=True)).y) == 60
    with pytest.raises(InputError, match=r"formulas whose results were never stored, as in A3"):
        load_task(workbook(tmp_path / "t.xlsx", "=A2+1"))


def test_parquet_folders(tmp_path):
    TABLE.to_parquet(tmp_path / "parts", partition_cols=["site"])
    with pytest.raises(InputError, match=r"Which column .* is the target"):
        load_task(tmp_path / "parts")
    assert list(load_task(tmp_path / "parts", "ill").X) == ["a", "site"]
    (tmp_path / "uneven").mkdir()
    TABLE.drop(columns="a").to_parquet(tmp_path / "uneven" / "0.parquet")
    TABLE.to_parquet(tmp_path / "uneven" / "1.parquet")
    with pytest.raises(InputError, match="files with and without the column"):
        load_task(tmp_path / "uneven")
    (tmp_path / "parts" / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta table"):
        load_task(tmp_path / "parts", "ill")


def test_long_ids_with_a_gap_stay_distinct(tmp_path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    ids = pa.array([2**60 + row // 2 for row in range(59)] + [None])
    table = pa.table({"g": ids, "a": TABLE["a"], "ill": [*TABLE["ill"][:59], None]})
    pq.write_table(table, tmp_path / "t.parquet")
    assert load_task(tmp_path / "t.parquet", groups="g").groups.nunique() == 30


@pytest.mark.parametrize("row", [0, 40])
@pytest.mark.parametrize("word", ["long ", "two\nlines, "])
def test_a_long_cell_is_read_and_one_past_the_limit_is_named(tmp_path, row, word):
    def saved(size):
        notes = [word * (size // len(word) if n == row else 1) + f"of row {n}" for n in range(60)]
        TABLE.assign(notes=notes).to_csv(tmp_path / "t.csv", index=False)
        return tmp_path / "t.csv"

    assert len(load_task(saved(200_000), "ill").given.X["notes"][row]) > 199_000
    line = 2 + row * (1 + word.count("\n"))
    with pytest.raises(InputError, match=f"over 2 MB in the row at line {line},"):
        load_task(saved(6_000_000), "ill")
