"""From a row per model and pattern to a row per pattern."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from cod_lib.core.errors import InputError
from cod_lib.reading.limits import MOST_CELLS, MOST_MODELS, require_at_most
from cod_lib.toolkit.importing.column_names import find_roles

KEY = ["task", "repeat", "id"]  # what makes two rows be about the same prediction
NEEDS_ID = "A row per model needs the column that names the patterns: --id COLUMN (id= in Python)."


def answer_columns(names: Iterable[str], prediction: str) -> list[str]:
    """The column `prediction`, or else the columns PREDICTION:CLASS."""
    names, typed = list(names), prediction.casefold()
    return (
        [name for name in names if name == prediction]
        or [name for name in names if name.casefold() == typed]
        or [name for name in names if name.casefold().startswith(f"{typed}:")]
    )


def refuse_long(table: pd.DataFrame) -> None:
    """A column with a name such as "model", whose words no other column has, names the models."""
    name = find_roles(table.columns).get("algorithm")
    if name is None or table.columns.has_duplicates:
        return
    words = pd.Series(table[name].dropna().unique(), dtype=object)
    if len(words) < 2 or pd.to_numeric(words, errors="coerce").notna().any():
        return
    if not any(table[other].isin(words).any() for other in table if other != name):
        raise InputError(
            f"{name!r} seems to name the models, with a row for each. If so, add --model {name} "
            "--prediction COLUMN --id COLUMN (model=, prediction= and id= in Python). If not, "
            "rename it or leave it out."
        )


def to_wide_form(answers: pd.DataFrame, about: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`about` has a column per role, with model and id. An absent row leaves a missing answer.

    Several columns of answers are those of classes, and become MODEL:CLASS.
    """
    key = [role for role in KEY if role in about]
    for role in ["model", *key]:
        if (is_blank := about[role].isna()).any():
            raise InputError(f"Row {is_blank.argmax() + 1} has no {role}. Fill it in.")
    model, names = pd.factorize(about["model"])
    require_at_most(len(names), MOST_MODELS, "models", "The column of models")
    pattern = about.groupby(key, sort=False, observed=True).ngroup().to_numpy()
    patterns = int(pattern.max()) + 1
    require_at_most(patterns * len(names) * answers.shape[1], MOST_CELLS, "cells", "The table")
    if patterns == len(about) and len(names) > 1:
        raise InputError(f"No two models share an id. {NEEDS_ID}")
    rows = np.full((len(names), patterns), -1)
    rows[model, pattern] = np.arange(len(about))
    if (is_overwritten := rows[model, pattern] != np.arange(len(about))).any():
        row = about.iloc[is_overwritten.argmax()]
        raise InputError(
            f"{row['model']} has the id {row['id']} twice. Remove one, or name the column that "
            "tells them apart with --repeat or --task."
        )
    wide = {}
    for name, own in zip(names, rows, strict=True):
        for column, values in answers.items():
            suffix = f":{str(column).rpartition(':')[2]}" if answers.shape[1] > 1 else ""
            wide[f"{name}{suffix}"] = values.array.take(own, allow_fill=True)
    once = {role: _agreed(about, role, pattern) for role in about if role != "model"}
    return pd.DataFrame(wide), pd.DataFrame(once)


def _agreed(about: pd.DataFrame, role: str, pattern: np.ndarray) -> pd.Series:
    """Each pattern's value. It is enough that one of its rows gives it."""
    codes = pd.factorize(about[role])[0]
    given, source = np.flatnonzero(codes >= 0), np.full(pattern.max() + 1, -1)
    source[pattern[given]] = given
    if len(differ := given[codes[given] != codes[source[pattern[given]]]]):
        one, other = about[role].iloc[[differ[0], source[pattern[differ[0]]]]]
        raise InputError(
            f"The rows of the id {about['id'].iloc[differ[0]]} differ in "
            f"{role.removeprefix('by ')}: {one} and {other}. Mend that, or leave the column out. "
            "If they are different patterns, see --id, --task and --repeat."
        )
    return pd.Series(about[role].array.take(source, allow_fill=True))
