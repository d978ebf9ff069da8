"""Tell what a column holds: quantities, categories, or nothing to learn from."""

import re

import numpy as np
import pandas as pd

from cod_lib.core import InputError
from cod_lib.reading.table import Table

NUMERIC, NOMINAL = "numeric", "nominal"
IDENTIFIER, DATE, FREE_TEXT = "identifier", "date", "free text"
NOT_LEARNED_FROM = (IDENTIFIER, DATE, FREE_TEXT)

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(?i)(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?:\d\d(?::\d\d)?"
    rf"|\d\d?\.?[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})(?:[ T].*)?"
)
# A name that ends so is that of an identifier only if no two rows share a value.
_COUNTER = re.compile("index|key|no|nr|number|row|patient|subject|customer|case")
_ENTITY = re.compile(
    "(patient|subject|participant|person|customer|client|user|member|account)"
    "(id|no|nr|nbr|num|number|key|code)?|uid|mrn"
)


def split_into_words(name: str) -> list[str]:
    """patientID, Patient-Id and patient_id are all ["patient", "id"]."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_named_as_id(name: str) -> bool:
    return bool({"id", "uuid", "guid", "unnamed"}.intersection(split_into_words(name)))


def is_named_as_entity(name: str) -> bool:
    """Whether it names someone or something that may have several rows."""
    return is_named_as_id(name) or bool(_ENTITY.fullmatch("".join(split_into_words(name))))


def is_named_as_counter(name: str) -> bool:
    return is_named_as_id(name) or any(map(_COUNTER.fullmatch, split_into_words(name)[-1:]))


def column_type(table: Table, column: str) -> str:
    cells = table.frame[column]
    if cells.dtype.kind in "mM" or table.declared.get(column) == "date":
        return DATE
    if column in table.declared:
        return FREE_TEXT if table.declared[column] == FREE_TEXT else _kind_of_text(table, column)
    if isinstance(cells.dtype, pd.CategoricalDtype):  # declared, so believed
        is_many_ids = is_named_as_entity(column) and cells.nunique() > 20
        return IDENTIFIER if is_many_ids or (len(cells) >= 20 and cells.is_unique) else NOMINAL
    numbers, is_word = table.numbers(column)
    present = numbers[~np.isnan(numbers)]
    if not is_word.any():
        if "date" in split_into_words(column) and len(present) and present.min() > 10_000:
            return DATE  # a spreadsheet's count of days, or such as 20240131
        is_long_id = is_named_as_id(column) and np.abs(present).max(initial=0) > 2**53
        return IDENTIFIER if is_long_id or _counts_rows(column, present) else NUMERIC
    share = len(present) / (len(present) + is_word.sum())
    mostly_numbers = share >= 0.9 or (share >= 0.5 and len(np.unique(present)) > 10)
    if mostly_numbers and not is_named_as_id(column):
        raise InputError(
            f"{table.not_a_number(column, is_word)}, as most of the column is. Correct it, or pass "
            "the column to `numeric` (such cells are then missing), `nominal` or `drop`."
        )
    return _kind_of_text(table, column)


def _counts_rows(name: str, numbers: np.ndarray) -> bool:
    distinct = np.unique(numbers)
    if name.startswith("Unnamed: 0") and (np.diff(numbers) == 1).all():
        return True
    if len(distinct) < 5 or not np.isfinite(distinct).all() or (distinct % 1).any():
        return False
    if len(distinct) < len(numbers):
        return is_named_as_entity(name) and len(distinct) > min(20, len(numbers) / 10)
    is_a_run = np.ptp(distinct) == len(distinct) - 1 and len(distinct) >= 20
    return is_a_run or is_named_as_counter(name)


def _kind_of_text(table: Table, name: str) -> str:
    labels = table.as_typed(name).dropna()
    distinct = labels.categories
    if sum(bool(_DATE.fullmatch(label)) for label in distinct) >= 0.8 * len(distinct) > 0:
        return DATE
    words = sum(len(label.split()) for label in distinct) / max(1, len(distinct))
    is_personal = len(distinct) > len(labels) / 2 or words >= 5 or is_named_as_entity(name)
    if len(distinct) == len(labels) >= 5 or (len(distinct) > 20 and is_personal):
        return FREE_TEXT if words >= 3 else IDENTIFIER
    return NOMINAL
