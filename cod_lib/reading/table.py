"""A table whose columns can be read as numbers or as labels."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa

from cod_lib.core import InputError, join_names, resolve_name
from cod_lib.reading.numbers import MISSING, MISSING_NUMBERS, decimal_mark, readings, spelt_alike

NUMBERED = re.compile(r"(?ai)(fold[ _]?)?-?\d+([.,]\d+)?|")
PLAIN_NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d+)?"  # 007 is a code
TEXT = pd.ArrowDtype(pa.string())
_PLACE = ["file and unit", "number"]


@dataclass(frozen=True, eq=False)
class Table:
    name: str  # for messages
    frame: pd.DataFrame  # cells of text, unless the format has types of its own
    usual_marks: str = "."  # the decimal marks that its format makes likely
    typed: bool = False  # whether the dtypes are the user's own
    declared: dict[str, str] = field(default_factory=dict)  # ARFF's "string" and "date" columns
    by_value: bool = False  # predictions in memory are compared as they are, and a file's as text
    is_ordered: bool = True  # whether the last column was last for its author

    def __post_init__(self) -> None:
        if len(twice := self.frame.columns[self.frame.columns.duplicated()]):
            raise InputError(f"{self.name} has two columns called {twice[0]!r}. Rename one.")
        if self.frame.empty:
            raise InputError(f"{self.name} has no rows.")

    def column(self, typed: str, role: str = "column") -> str:
        """The name of the column that the user means."""
        return resolve_name(str(typed), self.frame.columns, f"{role} in {self.name}:")

    def place(self, column: str, rows: Any) -> str:
        """Words that lead to the first of the marked rows."""
        where, number = self.places()[int(np.argmax(rows))]
        return f"{where} {number}, column {column!r}"

    def places(self) -> pd.Index:
        """Each row's file and number. As an index, it keeps them when rows are dropped or added."""
        if (index := self.frame.index).names == _PLACE:
            return index
        word = "line" if index.name == "line" else "row"
        numbers = index if word == "line" else 1 + np.arange(len(index))
        return pd.MultiIndex.from_product([[f"{self.name}, {word}"], numbers], names=_PLACE)

    def numbers(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """The column as floats, and which cells are neither a number nor missing."""
        if (cells := self.frame[column]).dtype.kind in "iuf":
            return cells.to_numpy(float, na_value=np.nan), np.zeros(len(cells), dtype=bool)
        codes, distinct = self._factorize(column)
        if self.usual_marks == "." and distinct.dtype == TEXT:
            with suppress(pa.ArrowInvalid):  # the quickest way, for numbers as programs write them
                plain = pa.array(distinct.where(~distinct.isin(MISSING_NUMBERS))).cast(pa.float64())
                return np.append(plain, np.nan)[codes], np.zeros(len(cells), dtype=bool)
        texts = _as_text(distinct)
        values = np.array(self._floats(column, codes, texts), dtype=float)
        is_word = np.isnan(values) & [text not in MISSING_NUMBERS for text in texts]
        return values[codes], is_word[codes]

    def finite(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """As `numbers`, for a column in which infinity has no meaning."""
        numbers, is_word = self.numbers(column)
        if (is_infinite := np.isinf(numbers)).any():
            raise InputError(f"{self.place(column, is_infinite)} is infinite. Correct or clear it.")
        return numbers, is_word

    def as_typed(self, column: str, if_missing: str = "") -> pd.Categorical:
        """The column as text. Given words to say `if_missing`, it refuses a missing cell."""
        codes, distinct = self._factorize(column)
        texts = _as_text(distinct)
        present = [text for text in texts if text == "None" or text not in MISSING_NUMBERS]
        is_numeric = present and all(text.isdigit() or readings(text) for text in present)
        missing = MISSING_NUMBERS if is_numeric else MISSING  # elsewhere, NA may be a class
        labels = pd.Categorical([None if text in missing else text for text in texts])[codes]
        if if_missing and labels.isna().any():
            raise InputError(f"{self.place(column, labels.isna())} {if_missing}")
        return labels

    def labels(self, column: str, if_missing: str = "") -> pd.Categorical:
        """A column whose labels are compared with no other's, in one spelling."""
        return spelt_alike([self.as_typed(column, if_missing)], self.usual_marks)[0]

    def plain_numbers(self, column: str) -> pd.Categorical | None:
        """The column's text, if it is all numbers as a program writes them, or blank."""
        codes, distinct = self._factorize(column)
        if not distinct.astype(str).str.fullmatch(f"{PLAIN_NUMBER}|").all():
            return None
        return pd.Categorical([text or None for text in _as_text(distinct)])[codes]

    def where(self, query: str) -> np.ndarray:
        """Which rows a pandas query selects. A file's columns are numbers if they can be."""
        columns: dict[str, Any] = {}
        for name in self.mentioned(query):
            if self.typed:
                columns[name] = self.frame[name].array
            elif (found := self.numbers(name))[1].any():
                texts = pd.Series(np.asarray(self.labels(name), object))
                self._refuse_near_misses(name, texts, re.findall(r"""["']([^"']*)["']""", query))
                is_boolean = texts.isin(["True", "False"]).all()
                columns[name] = texts == "True" if is_boolean else texts
            else:
                columns[name] = found[0]
        try:
            rows = pd.DataFrame(columns).eval(query, engine="python", local_dict={}, global_dict={})
            if not (isinstance(rows, pd.Series) and rows.dtype.kind == "b"):
                raise ValueError("it must be true or false for each row")
        except Exception as error:  # a query can raise almost anything
            raise InputError(
                f"`where` cannot select rows of {self.name}: {error}. Compare with ==. Put text in "
                f"quotes, and a name with dots or spaces in backticks. "
                f"It has {join_names(self.frame, 12)}."
            ) from None
        if not rows.any():
            raise InputError(f"`where` selects no row of {self.name}.")
        return rows.to_numpy(bool, na_value=False)

    def _refuse_near_misses(self, column: str, texts: pd.Series, asked: list[str]) -> None:
        """A query for "test" would pass over "Test" in silence."""
        keys = {loosely(own) for own in asked}
        if near := [k for k in texts.dropna().unique() if k not in asked and loosely(k) in keys]:
            place = self.place(column, texts == near[0])
            raise InputError(f"{place} has {near[0]!r}. Correct it, or name it in `where` too.")

    def mentioned(self, query: str | None) -> list[str]:
        """The columns that a query names."""
        found = re.findall(r"""`([^`]+)`|"[^"]*"|'[^']*'|(\w+)""", query or "")
        return [name for name in self.frame if any(name in own for own in found)]

    def only(self, rows: np.ndarray) -> "Table":
        """These rows, which keep their places for messages."""
        frame = self.frame if self.by_value else self.frame.set_axis(self.places())
        return replace(self, frame=frame[rows])

    def is_unique(self, column: str) -> bool:
        cells = self.frame[column]
        if cells.dtype != object and not cells.head(100).is_unique:  # which spares reading it all
            return False
        return len(self._factorize(column)[1]) >= cells.count()

    def refuse_stray_words(self, column: str) -> None:
        """For folds and the like, where a word among the numbers would make a fold of its own."""
        codes, distinct = self._factorize(column)
        stray = np.array([not NUMBERED.fullmatch(text) for text in _as_text(distinct)])[codes]
        if 0 < stray.sum() < len(stray) / 2:
            raise InputError(f"{self.not_a_number(column, stray)}. Correct or remove that row.")

    def refuse_total(self, column: str, numbers: np.ndarray) -> None:
        """A spreadsheet's row of totals would count as a case, and outweigh all the others."""
        is_total = np.isclose(2 * numbers, np.nansum(numbers), rtol=1e-5, atol=0)
        is_total[1:-1] = False
        is_largest = np.abs(numbers) == np.fmax.reduce(np.abs(numbers))
        if (is_total & is_largest).any() and len(np.unique(numbers)) > 5:
            raise InputError(
                f"{self.place(column, is_total)} is the total of the other rows. Remove that row, "
                "or if it is a case, move it in among them."
            )

    def not_a_number(self, column: str, rows: np.ndarray) -> str:
        return f"{self.place(column, rows)}: {self.frame[column][rows].iloc[0]!r} is not a number"

    def _factorize(self, column: str) -> tuple[np.ndarray, pd.Index]:
        """Each row's position among the distinct values, or −1. Only those are ever cleaned."""
        is_arrow = isinstance((cells := self.frame[column]).dtype, pd.ArrowDtype)
        try:  # a Series would encode a dictionary's values again
            codes, values = (cells.array if is_arrow else cells).factorize()
        except (TypeError, NotImplementedError):
            raise InputError(
                f"{self.name}: column {column!r} holds lists or objects. Name a part of it, as in "
                f"{column}.FIELD or {column}.0, or leave it out with `drop`."
            ) from None
        is_used = np.zeros(len(values) + 1, dtype=bool)  # a dictionary outlasts dropped rows
        is_used[codes] = True
        return np.append(is_used[:-1].cumsum() - 1, -1)[codes], pd.Index(values[is_used[:-1]])

    def _floats(self, column: str, codes: np.ndarray, texts: list[str]) -> list[Any]:
        if self.usual_marks == "." and not any("_" in text for text in texts):  # 1_2 is not 12
            with suppress(ValueError):  # the quick way, for the usual column
                return [None if text in MISSING_NUMBERS else float(text) for text in texts]
        found = [readings(text) for text in texts]
        mark: str | None = "."
        if unclear := [t for t, f in zip(texts, found, strict=True) if len({*f.values()}) > 1]:
            # What settles a number such as 1,234: its column, the other columns, or the format.
            usual = self.usual_marks if self.usual_marks in unclear[0] else None
            mark = decimal_mark(texts) or self._detected_decimal_mark or usual
        if mark is None:
            raise InputError(
                f"{self.place(column, codes == texts.index(unclear[0]))}: {unclear[0]} may be "
                f"{' or '.join(map(str, readings(unclear[0]).values()))}. Save it with commas "
                "between fields, decimal points and no digit grouping."
            )
        return [either.get(mark, next(iter(either.values()), None)) for either in found]

    @cached_property
    def _detected_decimal_mark(self) -> str | None:
        return decimal_mark(set(map(str, self.frame.head(1000).to_numpy().ravel())))


def loosely(label: str) -> str:
    """What labels share if they differ only in capitals, spaces or punctuation around them."""
    return " ".join(normalize("NFKC", label).casefold().split()).rstrip(".,;:'\" ").lstrip("'\"")


def _as_text(distinct: pd.Index) -> list[str]:
    """With a blank at the end, for the position −1."""
    return [*(str(value).strip() for value in distinct.astype(object)), ""]
