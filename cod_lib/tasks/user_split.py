"""What a user's table says about which rows to test: its folds, its times, or a second table."""

import re
import warnings
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from cod_lib.core import UNTESTED, InputError, join_names
from cod_lib.reading.table import TEXT, Table

TEST_SET = "(test set)"  # the column that `with_test_set` adds
_ISO = "ISO8601"
_FIELD_ORDERS = {"dmy", "mdy", "ymd", "my", "ym", "dm", "md", "m", ""}
_FIELDS = str.maketrans("YbB", "ymm", "aA")
_DAYS_APART = 27  # the first and the last of the shortest month
_LIKE_NUMBERS = ["%m.%Y", "%Y.%m", "%m%Y", "%d%m%Y", "%m%d%Y"]


def read_folds(table: Table, column: str) -> np.ndarray:
    """Folds numbered from 0. As in scikit-learn, −1 is never tested, and nor is "train"."""
    table.refuse_stray_words(column)
    labels = table.labels(column, "is empty. Give every row a fold, or -1 to only train on it.")
    names = labels.categories.str.casefold()
    is_training = names.isin(["train", "training"])
    tested = sorted(labels.categories[~is_training & (names != "-1")], key=lambda n: (len(n), n))
    if is_training.any() and len(tested) > 1:
        raise InputError(
            f"{table.name}: {column!r} has training rows and also {', '.join(tested[:5])}. "
            "Keep one test set, or number the folds."
        )
    if len(names) < 2 and column == TEST_SET:
        raise InputError(f"{table.name} has no value of the target. Both tables need them.")
    if len(names) < 2 or not tested:
        raise InputError(f"{table.name}: {column!r} needs two folds, or train and test.")
    return pd.Index(tested).get_indexer(labels.categories)[labels.codes]


def with_test_set(training: Table, test: Table, spare: list[str]) -> Table:
    """One table, so that both are read alike. The test set need not have the `spare` columns."""
    if lacking := [name for name in training.frame if name not in [*test.frame, *spare]]:
        raise InputError(
            f"The test set, {test.name}, lacks the column {lacking[0]!r}. "
            f"It has {join_names(map(repr, test.frame))}."
        )
    if test.name == training.name:
        test = replace(test, name="the test set")
    frames = [training.frame, test.frame.reindex(columns=training.frame.columns)]
    if not (typed := training.typed and test.typed):
        frames = [f.astype("string").fillna("").astype(TEXT) for f in frames]
    both = pd.concat(frames).set_axis(training.places().append(test.places()))
    both = both.astype(dict.fromkeys(training.frame.select_dtypes("category"), "category"))
    both[TEST_SET] = np.repeat([UNTESTED, 0], list(map(len, frames)))
    marks = max(training.usual_marks, test.usual_marks, key=len)
    return Table(f"{training.name} or {test.name}", both, marks, typed, training.declared)


def read_times(
    table: Table, column: str, date_format: str | None = None, is_a_glance: bool = False
) -> np.ndarray:
    """Each row's place in time, from dates or numbers. Equal times have equal places.

    A glance refuses nothing, and takes the reading that fits the most rows.
    """
    if table.frame[column].dtype.kind in "mM" and not table.frame[column].hasnans:
        return table.frame[column].factorize(sort=True)[0]
    labels = table.as_typed(column, "" if is_a_glance else "is empty. Every row needs a time.")
    texts = labels.categories
    if date_format is None:
        texts = texts.str.replace(r"(\d)(?:st|nd|rd|th)\b", r"\1", regex=True)
        numbers, is_word = table.numbers(column)
        readings = _guessed_readings(texts) if is_word.any() else _readings_of_numbers(texts)
        if not readings:
            return pd.factorize(numbers, sort=True)[0]
    else:
        readings = {date_format: _parsed(texts, date_format)}
    if is_a_glance:
        best = min(readings.values(), key=lambda dates: dates.isna().sum())
        return best.factorize(sort=True)[0][labels.codes]
    fitting = {form: dates for form, dates in readings.items() if not dates.hasnans}
    if not fitting:
        unread = min((dates.isna() for dates in readings.values()), key=np.sum)[labels.codes]
        raise InputError(
            f"{table.place(column, unread)}: cannot read {labels[unread.argmax()]!r} as a date. "
            "One format must fit every row. Give it as in `date_format='%d/%m/%Y %H:%M'`."
        )
    orders = {form: dates.factorize(sort=True)[0] for form, dates in _plausible(fitting).items()}
    first, *others = orders.values()
    if any((other != first).any() for other in others):
        choices = " or ".join(f"`date_format={form!r}`" for form in orders)
        raise InputError(
            f"{table.name}: {column!r} can be read in ways that order the rows differently, such "
            f"as with the day or the month first. Say what {labels[0]!r} is: {choices}"
        )
    return first[labels.codes]


def _parsed(texts: pd.Index, form: str) -> pd.DatetimeIndex:
    try:
        return pd.DatetimeIndex(pd.to_datetime(texts, format=form, errors="coerce", utc=True))
    except (ValueError, re.error) as error:
        raise InputError(f"`date_format={form!r}` is not a strftime format: {error}") from None


def _readings_of_numbers(texts: pd.Index) -> dict[str, pd.DatetimeIndex]:
    """Dates that pass for numbers but do not sort as numbers do, such as 01.2019."""
    forms = _LIKE_NUMBERS + ["%m.%y", "%y.%m"] * bool(texts.str.match(r"0\d\.").any())
    likely = (form for form in forms if not _parsed(texts[:100], form).hasnans)
    readings = {form: _parsed(texts, form) for form in likely}
    return {f: dates for f, dates in readings.items() if dates.year.isin(range(1900, 2100)).all()}


def _guessed_readings(texts: pd.Index) -> dict[str, pd.DatetimeIndex]:
    if not (dates := _parsed(texts, _ISO)).hasnans:
        return {_ISO: dates}
    examples = {texts[0], texts[len(texts) // 2], texts[-1]}  # in case one of them is no date
    forms = {form for text in examples for form in _formats_of(text)}
    return {_ISO: dates} | {form: _parsed(texts, form) for form in sorted(forms)}


def _formats_of(text: str) -> list[str]:
    """Every usual way to read it. pandas guesses only one, and none for a year of two digits."""
    day, time = re.split(r"(?=[ T]\d\d?:\d\d|\Z)", f" {text}", maxsplit=1)
    with warnings.catch_warnings(action="ignore"):  # pandas remarks on each guess
        guessed = guess_datetime_format(text) or ""
        morning = re.sub(r"(?i)\d+(:.*?)[ap]m\b", r"03\1AM", time)  # it needs the hour as written
        clock = (guess_datetime_format(f"2000-01-02{morning}") or "").removeprefix("%Y-%m-%d")
    parts = re.findall(r"(?s)\d+|[^\W\d]+|.", day)
    choices = product(*map(_directives, parts)) if len(parts) < 12 else []
    forms = [form for form in map("".join, choices) if form.lower().count("%a") < 2]
    found = [f"{form}{clock}".strip() for form in forms if _field_order(form) in _FIELD_ORDERS]
    fitting = [form for form in found if not _parsed(pd.Index([text]), form).hasnans]
    return [form for form in fitting or [guessed] if "%" in form]


def _directives(part: str) -> list[str]:
    if part.isdigit():
        return ["%Y"] if len(part) == 4 else ["%d", "%m", "%y"]
    if part.isalpha() and len(part) > 2:
        return ["%b", "%B", "%a", "%A"]
    return [part.replace("%", "%%")]


def _field_order(form: str) -> str:
    return "".join(re.findall(r"%(.)", form)).translate(_FIELDS)


def _plausible(readings: dict[str, pd.DatetimeIndex]) -> dict[str, pd.DatetimeIndex]:
    """25/01/23 is not of the year 2025 if those years would run as far as a month's days do."""
    likely = {
        form: dates
        for form, dates in readings.items()
        if not re.match(r"%y.*%d", form) or np.ptp(dates.year) < _DAYS_APART
    }
    return likely or readings
