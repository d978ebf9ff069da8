"""A table whose columns can be read as numbers or as labels."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.errors import InputError, resolve_name
from cod_lib.reading.numbers import MISSING, MISSING_NUMBERS, evident_mark, readings


@dataclass(frozen=True, eq=False)
class Table:
    name: str  # for messages
    frame: pd.DataFrame  # cells of text, unless the format has types of its own
    usual_marks: str = "."  # the decimal marks that its format makes likely

    def __post_init__(self) -> None:
        twice = self.frame.columns[self.frame.columns.duplicated()]
        if len(twice):
            raise InputError(f"{self.name} has two columns called {twice[0]!r}. Rename one.")
        if self.frame.empty:
            raise InputError(f"{self.name} has no rows.")

    def column(self, typed: str, role: str = "column") -> str:
        """The name of the column that the user means."""
        return resolve_name(str(typed), self.frame.columns, f"{role} in {self.name}:")

    def place(self, column: str, rows: Any) -> str:
        """Words that lead to the first of the marked rows."""
        position = int(np.argmax(rows))
        by_line = self.frame.index.name == "line"
        row = f"line {self.frame.index[position]}" if by_line else f"row {position + 1}"
        return f"{self.name}, {row}, column {column!r}"

    def numbers(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """The column as floats, and which cells are neither a number nor missing."""
        cells = self.frame[column]
        if cells.dtype.kind in "iuf":
            return cells.to_numpy(float, na_value=np.nan), np.zeros(len(cells), dtype=bool)
        codes, texts = self._distinct(column)
        values = _plain_numbers(texts) if self.usual_marks == "." else None
        if values is None:
            exact = self._exact_numbers(column, texts)
            values = np.array([np.nan if value is None else float(value) for value in exact])
        is_word = np.isnan(values) & [text not in MISSING_NUMBERS for text in texts]
        return values[codes], is_word[codes]

    def refuse_stray_words(self, column: str) -> None:
        """For folds and the like, where a word among the numbers would make a fold of its own."""
        numbers, is_word = self.numbers(column)
        stray = is_word | np.isinf(numbers)
        if 0 < stray.sum() < len(numbers) / 2:
            raise InputError(
                f"{self.place(column, stray)}: {self.frame[column][stray].iloc[0]!r} is not a "
                "number, as the others are. Mend or remove that row."
            )

    def labels(self, column: str) -> pd.Categorical:
        """The column as text in one spelling: 1.0 is 1, and TRUE is True."""
        codes, texts = self._distinct(column)
        exact = self._exact_numbers(column, texts)
        words = {text for text, value in zip(texts, exact, strict=True) if value is None}
        is_numeric = words <= MISSING_NUMBERS - {"None"} and len(words) < len(texts)
        # 250.1 and 250.10 side by side are codes, not one number.
        spellings = Counter(value for value in exact if value and value != value.to_integral())
        exact = [None if value is None or spellings[value] > 1 else value for value in exact]
        missing = MISSING_NUMBERS if is_numeric else MISSING
        spelt = pd.Categorical(
            [
                None if t in missing else spell(t, value)
                for t, value in zip(texts, exact, strict=True)
            ]
        )
        return pd.Categorical.from_codes(spelt.codes[codes], spelt.categories)

    def _distinct(self, column: str) -> tuple[np.ndarray, list[str]]:
        try:
            codes, values = self.frame[column].factorize(use_na_sentinel=False)
        except TypeError:
            raise InputError(f"{self.name}: column {column!r} holds lists. Drop it.") from None
        return codes, ["" if pd.isna(value) else str(value).strip() for value in values]

    def _exact_numbers(self, column: str, texts: list[str]) -> list[Decimal | None]:
        found = [readings(text) for text in texts]
        unclear = next(
            (t for t, f in zip(texts, found, strict=True) if len({*f.values()}) > 1), None
        )
        mark = "." if unclear is None else self._decimal_mark(column, texts, unclear)
        return [either.get(mark, next(iter(either.values()), None)) for either in found]

    def _decimal_mark(self, column: str, texts: list[str], unclear: str) -> str:
        """What settles a number such as 1,234: its column, the other columns, or the format."""
        if mark := evident_mark(texts) or self._evident_mark:
            return mark
        if self.usual_marks in unclear:
            return self.usual_marks
        first, second = readings(unclear).values()
        raise InputError(
            f"{self.place(column, self.frame[column] == unclear)}: {unclear} may be {first} or "
            f"{second}. Save it with commas between fields, decimal points and no digit grouping."
        )

    @cached_property
    def _evident_mark(self) -> str | None:
        return evident_mark(set(map(str, self.frame.head(1000).to_numpy().ravel())))


def spell(text: str, number: Decimal | None = None) -> str:
    """A label's one spelling. A code such as 007 is not a number, and stays as it is."""
    if number is not None and not (text.isdigit() and text.startswith("0")):
        return format(number.normalize() + 0, "f")
    return text.capitalize() if text.lower() in ("true", "false") else text


def _plain_numbers(texts: list[str]) -> np.ndarray | None:
    """The quick way, for the usual column."""
    if any("_" in text for text in texts):  # Python alone reads 1_2 as twelve
        return None
    try:
        return np.array([np.nan if text in MISSING_NUMBERS else float(text) for text in texts])
    except ValueError:
        return None
