"""A column of dates gives the order of time, or a message that asks for its format."""

import numpy as np
import pandas as pd
import pytest

from cod_lib import InputError, load_task
from tests.builders import CASES

DAYS = pd.date_range("2019-11-03 09:00", periods=40, freq="247h")
WEEKS = pd.date_range("2019-11-03 09:00", periods=40, freq="175h")
MONTHS = pd.date_range("2019-01-01", periods=30, freq="MS")
MAYBE_YEAR_FIRST = ["%d.%m.%y", "%d-%b-%y"]


def order(texts, **options):
    table = pd.DataFrame({"when": texts, "x": 0.5, "y": np.arange(len(texts)) % 2})
    return load_task(table, date="when", **options).split.tolist()


@pytest.mark.parametrize(
    ("file", "form"), [("month_dot_year", None), ("short_year", None), ("month_year", "%b-%y")]
)
def test_the_files_own_order(file, form):
    task = load_task(CASES / f"{file}.csv", date="when", date_format=form, regression=True)
    assert task.split.tolist() == list(range(len(task.y)))


def test_what_fits_two_formats_is_asked_about():
    with pytest.raises(InputError, match="`date_format='%b-%d'` or `date_format='%b-%y'`"):
        load_task(CASES / "month_year.csv", date="when", regression=True)
    with pytest.raises(InputError, match="`date_format='%y-%m-%d'`"):
        order(DAYS.strftime("%y-%m-%d"))
    with pytest.raises(InputError, match="`date_format='%y-%m-%d'`"):  # or a few days of each month
        order(MONTHS.strftime("%y-%m-%d"))


@pytest.mark.parametrize(
    "form",
    [
        "%d.%m.%y",
        "%m/%d/%y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%d-%b-%y",
        "%A, %B %d, %Y",
        "%a %b %d %H:%M:%S %Y",
        "%Y%m%d",
        "%d%m%Y",
    ],
)
def test_days(form):
    assert order(WEEKS.strftime(form)) == list(range(len(WEEKS)))
    if form not in MAYBE_YEAR_FIRST:
        assert order(DAYS.strftime(form)) == list(range(len(DAYS)))


@pytest.mark.parametrize("form", MAYBE_YEAR_FIRST)
def test_days_that_leave_out_the_ends_of_the_months_might_be_years(form):
    with pytest.raises(InputError, match=f"`date_format='{form}'`"):
        order(DAYS.strftime(form))  # from the 3rd to the 28th
    assert order(DAYS.strftime(form), date_format=form) == list(range(len(DAYS)))


@pytest.mark.parametrize(
    "texts",
    [
        MONTHS.strftime("%m/%Y"),
        MONTHS.strftime("%B %Y"),
        [f"{month.year}.{month.month}" for month in MONTHS],
        ["2019Q3", "2019Q4", "2020Q1"],
        ["May 1st, 2020", "June 2nd, 2020", "April 3rd, 2021"],
        ["9:30", "10:15", "14:00"],
        [1.5, 2.25, 10.0],
    ],
)
def test_other_times(texts):
    assert order(texts) == list(range(len(texts)))


@pytest.mark.parametrize(
    ("form", "words"), [(None, "One format"), ("%d/%m/%y", "row 2"), ("%Q", "not a strftime")]
)
def test_one_format_must_fit_every_row(form, words):
    with pytest.raises(InputError, match=words):
        order(["25/01/23", "01/26/23", "27/01/23"], date_format=form)


def test_the_named_index_of_a_parquet_file_is_a_column(tmp_path):
    table = pd.DataFrame({"x": 0.5, "y": [0, 1] * 20}, DAYS[::-1].rename("day"))
    table.to_parquet(tmp_path / "t.parquet")
    assert load_task(tmp_path / "t.parquet", date="day").split.tolist() == list(range(40))[::-1]
