"""A column cut into bins, and sets of those bins written as conditions for `DataFrame.query`."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import ROUND_CEILING, Decimal
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.core import warn

FEWEST_ROWS = 10  # in a slice, and with a value that a rule may name
_MOST_NAMED = 6  # values in one list
_MOST_CODES = 50
_QUANTILES = np.r_[0, 0.1, 0.3, 1:100, 99.7, 99.9, 100] / 100


@dataclass(frozen=True, eq=False)
class Ordered:
    """Numbers or dates. There is a bin on each side of every cut, and a last for missing values."""

    name: str
    bins: np.ndarray  # of each row
    labels: list[str]  # the cuts
    signs: tuple[str, str]

    def choices(self, excess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sets of bins worth trying, one a row, and how many like each there are."""
        below = np.tri(len(self.labels) + 1, len(excess), dtype=bool)
        above, missing = ~below, np.arange(len(excess)) == len(excess) - 1
        sets = np.vstack([below, above & ~missing, above, below | missing])
        n_candidates = np.full((4, len(below)), 2.0 * len(below))
        n_candidates[2:] *= 2  # "or missing" makes a longer rule
        n_candidates[:, -1] = 2  # missing or not, without a cut
        return sets, n_candidates.ravel()

    def write(self, chosen: np.ndarray) -> str:
        (edges,) = np.nonzero(np.diff(chosen[:-1]))
        if not len(edges):
            return f"{self.name}.{'isna' if chosen[-1] else 'notna'}()"
        text = f"{self.name} {self.signs[not chosen[0]]} {self.labels[edges[0]]}"
        return f"({text} or {self.name}.isna())" if chosen[-1] else text


@dataclass(frozen=True, eq=False)
class Nominal:
    """There is a bin for each common value, one for all the rare, and a last for missing values."""

    name: str
    bins: np.ndarray
    labels: list[str]  # the common values

    def choices(self, excess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The few bins with the greatest `excess`, or all but the few with the least."""
        named = np.delete(np.arange(len(excess)), -2)
        order, sizes = named[np.argsort(-excess[named])], range(1, _MOST_NAMED + 1)[: len(named)]
        best = [np.bincount(order[:size], minlength=len(excess)) > 0 for size in sizes]
        rest = [np.bincount(order[-size:], minlength=len(excess)) == 0 for size in sizes]
        n_candidates = np.cumsum([float(comb(len(named), size)) for size in sizes])
        # "in" is easier to read than "not in".
        return np.array(best + rest), np.r_[n_candidates, 1.5 * n_candidates]

    def write(self, chosen: np.ndarray) -> str:
        negated = chosen[-2]  # rare values can only be selected by naming the others
        named = [label for label, c in zip(self.labels, chosen, strict=False) if c != negated]
        missing = f"{self.name}.{'notna' if negated else 'isna'}()"
        if not named:
            return missing
        text = f"{self.name} {'not in' if negated else 'in'} [{', '.join(sorted(named))}]"
        # Except on text, `!=` keeps missing values in some dtypes and drops them in others.
        if len(named) == 1 and (not negated or named[0].startswith('"')):
            text = f"{self.name} {'!=' if negated else '=='} {named[0]}"
        if chosen[-1] == negated:
            return text
        return f"{text} and {missing}" if negated else f"({text} or {missing})"


def nameable_columns(about: pd.DataFrame) -> Iterator[tuple[Any, str, pd.Series]]:
    """Each column that a query can name: its label, the query's expression, and its values."""
    hidden = pd.Index([str(label) for label in about]).duplicated(keep=False)
    for place, label in enumerate(about):
        if not hidden[place] and (expression := _query_expression(about.iloc[:, [place]])):
            yield label, *expression
        else:
            warn(f"No rule can name the column {label!r}: rename it.")


def binned(name: str, column: pd.Series) -> Ordered | Nominal:
    return _ordered(name, column) if column.dtype.kind in "iufM" else _nominal(name, column)


def as_categories(name: str, column: pd.Series) -> Nominal | None:
    """Numbers too, if there are so few that they may be codes."""
    is_quantity = column.dtype.kind in "iuf" and column.iloc[:10_000].nunique() > _MOST_CODES
    is_quantity |= column.dtype.kind == "f" and bool(np.isinf(column).any())
    return None if is_quantity or column.dtype.kind == "M" else _nominal(name, column)


def _query_expression(table: pd.DataFrame) -> tuple[str, pd.Series] | None:
    """A query's expression for the only column, in a type that has literals, and its values."""
    label, column = str(table.columns[0]), table.iloc[:, 0]
    names = [label] * label.isidentifier() + ["`" + label.replace("`", "``") + "`"]
    for name in names:
        for conversion in _conversions(column):
            # Which names work depends on pandas' version, and so does what it raises.
            with suppress(Exception):
                table.eval(f"{name}.isna() or {name}.isna()", engine="python")  # some work once
                if isinstance(values := table.eval(name + conversion, engine="python"), pd.Series):
                    return name + conversion, values
    return None


def _conversions(column: pd.Series) -> list[str]:
    as_text, kind = '.astype("string")', column.dtype.kind
    if kind == "m":
        return [".dt.total_seconds()"]
    if kind == "M":  # by the local clock, on which some hours come twice or never
        return [".dt.tz_localize(None)" if getattr(column.dtype, "tz", None) else ""]
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = column.cat.categories
        plain = levels.inferred_type in ("string", "boolean", "integer", "floating")
        return ["" if plain and not {np.inf, -np.inf} & set(levels) else as_text]
    holds = pd.api.types.infer_dtype(column)
    if kind in "iufb" or holds in ("string", "boolean"):
        return [""]
    if holds in ("integer", "floating", "mixed-integer-float", "decimal"):
        return ['.astype("Float64")', as_text]
    return ['.astype("datetime64[s]")', as_text] if holds == "date" else [as_text]


def _ordered(name: str, column: pd.Series) -> Ordered:
    dates, present = column.dtype.kind == "M", column.notna().to_numpy()
    values = column[present].to_numpy()
    finite = np.sort(values[np.isfinite(values)])
    steps = np.unique(finite[(_QUANTILES * (len(finite) - 1)).astype(int)] if len(finite) else [])
    labels = list(map(_round_date if dates else _round_number, steps[:-1], steps[1:]))
    bins = np.full(len(column), len(labels) + 1, dtype=np.uint8)
    cuts = np.array(labels).astype(values.dtype)
    bins[present] = np.searchsorted(cuts, values, side="right" if dates else "left")
    if dates:
        return Ordered(name, bins, list(map(_literal, labels)), ("<", ">="))
    return Ordered(name, bins, labels, ("<=", ">"))


def _nominal(name: str, column: pd.Series) -> Nominal:
    codes, levels = pd.factorize(column)
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    common = np.argsort(-counts, kind="stable")[: min(np.sum(counts >= FEWEST_ROWS), 1000)]
    bins = np.full(len(levels) + 1, len(common), dtype=np.uint16)
    bins[common], bins[-1] = np.arange(len(common)), len(common) + 1
    return Nominal(name, bins[codes], list(map(_literal, levels[common].tolist())))


def _round_number(low: np.number, high: np.number) -> str:
    """The number with the fewest digits that is at least `low` and below `high`."""
    start, end = Decimal(str(low)), Decimal(str(high))
    if start <= 0 < end:
        return "0"
    first = max(start.adjusted(), end.adjusted())
    units = (Decimal(1).scaleb(first - digits) for digits in range(25))
    cut = next(c for unit in units if (c := start.quantize(unit, ROUND_CEILING)) < end)
    return str(int(cut)) if low.dtype.kind != "f" else repr(float(cut)).removesuffix(".0")


def _round_date(low: np.datetime64, high: np.datetime64) -> str:
    """The start of a year, or else of a month and so on, that is after `low` and not `high`."""
    starts = (high.astype(f"M8[{unit}]") for unit in ("Y", "M", "D", "h", "m", "s"))
    return str(np.datetime_as_string(next((s for s in starts if s > low), high), unit="auto"))


def _literal(value: Any) -> str:
    if not isinstance(value, str):
        return str(value)
    # A query is searched for backticks, quotes and line ends before Python reads it.
    text = json.dumps(value, ensure_ascii=False)[1:-1].replace("\\\\", r"\x5c")
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return '"' + text.replace("`", r"\x60") + '"'


def selected(about: pd.DataFrame, rule: str) -> np.ndarray:
    return about.eval(rule).to_numpy(dtype=bool, na_value=False)
