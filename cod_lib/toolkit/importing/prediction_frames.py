"""Predictions in a DataFrame, whose labels are compared by value and not as text."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.core.errors import InputError, warn
from cod_lib.core.labels import require_same_order
from cod_lib.reading.table import Table
from cod_lib.toolkit.importing.joining import Predictions, join
from cod_lib.toolkit.importing.options import ImportOptions
from cod_lib.toolkit.importing.prediction_tables import read_table, with_columns_checked


def to_pandas(values: Any) -> Any:
    """Tables and columns of polars and pyarrow, whose names pandas would lose."""
    return values.to_pandas() if hasattr(values, "to_pandas") else values


def read_prediction_frame(
    predictions: pd.DataFrame, given: Mapping[str, Any], options: ImportOptions
) -> Predictions:
    """`given` has for each role the name of a column, or a value for every row."""
    frame, roles = predictions.rename(columns=str), {}
    if frame.columns.has_duplicates or frame.empty:
        raise InputError("COD needs at least two columns of predictions, with different names.")
    usual = {"truth": "truth"} if "truth" in frame else {}
    if "model" in given and "id" not in frame and not frame.index.is_unique:
        usual["id"] = frame.index.to_flat_index()
    for role, values in (usual | dict(given)).items():
        roles[role] = values if isinstance(values, str) else _added(frame, role, to_pandas(values))
    table = Table("the table", frame, typed=True)
    options = with_columns_checked([table], replace(options, roles=roles))
    truth = table.numbers(table.column(roles["truth"]))[0] if "truth" in roles else None
    read = join([read_table(table, options, truth)], options)
    if "truth" in read.about and not options.regression:
        read.about["truth"] = _with_blanks_missing(read.about["truth"])
    if not options.is_numeric:
        read = read._replace(answers=read.answers.apply(_with_blanks_missing))
        _warn_of_lone_labels(read.answers, read.about.get("truth"))
    return read


def _added(frame: pd.DataFrame, role: str, values: Any) -> str:
    """The name under which the values now are a column. A describing one may be there already."""
    if len(values) != len(frame):
        raise InputError(f"{role} has {len(values)} values for {len(frame)} predictions.")
    require_same_order(frame, values)
    cells, name = pd.Series(values), role.removeprefix("by ")
    if name == role or name not in frame or not frame[name].array.equals(cells.array):
        frame[name := f"({role})"] = cells.set_axis(frame.index)
    return name


def _with_blanks_missing(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "f" and column.hasnans and (column.dropna() % 1 == 0).all():
        return column.astype("Int64")  # it was only the gaps that made them floats
    if column.dtype.kind in "biuf":
        return column
    blanks = [text for text in column.unique() if isinstance(text, str) and not text.strip()]
    column = column.mask(column.isin(blanks)) if blanks else column
    return column.cat.remove_unused_categories() if column.dtype == "category" else column


def _warn_of_lone_labels(table: pd.DataFrame, truth: pd.Series | None) -> None:
    if truth is not None and truth.nunique() > 1:
        used = {name: set(column.dropna().unique()) for name, column in table.items()}
        users = Counter(label for own in [*used.values(), set(truth.unique())] for label in own)
        if apart := [n for n, own in used.items() if own and all(users[k] == 1 for k in own)]:
            warn(
                f"No other column has a label of {', '.join(map(str, apart))}. If that is no "
                "model, see `by`."
            )


def as_columns(models: Mapping[str, Any], about: pd.DataFrame | None) -> pd.DataFrame:
    """Paired by position. The first index among them names the cases.

    A model's table of probabilities becomes its columns MODEL:CLASS.
    """
    indexed = [
        own for own in (*models.values(), about) if isinstance(own, pd.Series | pd.DataFrame)
    ]
    parts: list[pd.DataFrame] = []
    for name, values in models.items():
        if np.ndim(values) not in (1, 2):
            raise InputError(f"{name} must hold predictions, one for each case, not {values!r}.")
        require_same_order(next(iter(indexed), None), values)
        part = pd.DataFrame(to_pandas(values)).reset_index(drop=True)
        if parts and len(part) != len(parts[0]):
            raise InputError(
                f"{name} has {len(part):,} predictions, and old has {len(parts[0]):,}."
            )
        parts.append(
            part.add_prefix(f"{name}:") if part.shape[1] > 1 else part.set_axis([name], axis=1)
        )
    table = pd.concat(parts, axis=1)
    return table.set_axis(indexed[0].index) if indexed and len(indexed[0]) == len(table) else table
