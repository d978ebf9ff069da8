"""Predictions in a DataFrame, whose labels are compared by value and not as text."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.core.errors import InputError, resolve_name, warn
from cod_lib.core.labels import look_like_scores, require_same_order
from cod_lib.reading.parameters import as_list
from cod_lib.reading.table import Table
from cod_lib.toolkit.importing.label_codings import advice_for_scores
from cod_lib.toolkit.importing.long_form import NEEDS_ID, answer_columns, refuse_long, to_wide_form
from cod_lib.toolkit.importing.options import ImportOptions
from cod_lib.toolkit.importing.prediction_files import Predictions, quantities


def read_prediction_frame(
    predictions: Any,
    given: Mapping[str, Any],
    by: Any,
    prediction: str | None,
    options: ImportOptions,
) -> Predictions:
    """`given` has for each role the name of a column, a value for every row, or None."""
    table = pd.DataFrame(predictions).rename(columns=str)
    if table.columns.has_duplicates or table.empty:
        raise InputError("COD needs at least two columns of predictions, with different names.")
    by = by.to_frame() if isinstance(by, pd.Series) else by
    described = by.items() if isinstance(by, pd.DataFrame) else ((n, n) for n in as_list(by))
    given = {**given, **{f"by {name}": values for name, values in described}}
    is_long = given["model"] is not None
    # Describing columns that are in the table too are no models.
    own = by.rename(columns=str).items() if isinstance(by, pd.DataFrame) else []
    roles, used = {}, [n for n, cells in own if n in table and table[n].array.equals(cells.array)]
    for role, values in given.items():
        is_found_by_name = role != "model" and (is_long or role != "id")
        values = role if values is None and is_found_by_name and role in table else values
        if isinstance(values, str):
            used.append(resolve_name(values, table.columns, f"{role.split()[0]} column"))
            values = table[used[-1]]
        if values is not None:
            if len(values) != len(table):
                raise InputError(f"{role} has {len(values)} values for {len(table)} predictions.")
            require_same_order(table, values)
            roles[role] = pd.Series(values).reset_index(drop=True)
    names, about = list(table), pd.DataFrame(roles, pd.RangeIndex(len(table)))
    table = table.drop(columns=used, errors="ignore")
    if prediction is not None:
        if not is_long:
            raise InputError("prediction= needs model=, the column that names the models.")
        table = table[
            answer_columns(names, prediction) or resolve_name(prediction, names, "column")
        ]
    if not is_long:
        refuse_long(table)
    elif prediction is None and not options.probabilities:
        raise InputError("model= needs prediction=, the column of their answers.")
    if options.is_numeric:
        cells = Table("the table", table, typed=True)
        table = pd.DataFrame({n: quantities(cells, n, options) for n in table}, table.index)
    if options.regression and "truth" in about:
        about["truth"] = quantities(Table("the table", about, typed=True), "truth", options)
    if is_long:
        if "id" not in about and table.index.is_unique:
            raise InputError(NEEDS_ID)
        ids = about.get("id", table.index.to_flat_index())
        table, about = to_wide_form(table, about.assign(id=ids))
    if not options.is_numeric:
        table = table.apply(_with_blanks_missing)
        _check_labels(table, about.get("truth"))
    return Predictions(table, about)


def _with_blanks_missing(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "f" and column.hasnans and (column.dropna() % 1 == 0).all():
        return column.astype("Int64")  # it was only the gaps that made them floats
    if column.dtype.kind in "biuf":
        return column
    try:
        blanks = [text for text in column.unique() if isinstance(text, str) and not text.strip()]
    except (TypeError, NotImplementedError):
        raise InputError(f"{column.name!r} holds lists, not labels. Leave it out.") from None
    return column.mask(column.isin(blanks)) if blanks else column


def _check_labels(table: pd.DataFrame, truth: pd.Series | None) -> None:
    true = None if truth is None else pd.to_numeric(truth.unique().tolist(), errors="coerce")
    for name, column in table.select_dtypes("floating").items():
        if look_like_scores(values := column.dropna().to_numpy(float), true):
            raise InputError(
                f"{name!r} holds scores, not labels. {advice_for_scores(values)} If it is no "
                'model, see by=. If they are labels after all, use astype("category").'
            )
    if truth is not None and truth.nunique() > 1:
        used = {name: set(column.dropna().unique()) for name, column in table.items()}
        users = Counter(label for own in [*used.values(), set(truth.unique())] for label in own)
        if apart := [n for n, own in used.items() if own and all(users[k] == 1 for k in own)]:
            warn(f"No other column has a label of {', '.join(map(str, apart))}. No model? See by=.")


def as_columns(models: Mapping[str, Any], about: pd.DataFrame | None) -> pd.DataFrame:
    """Paired by position. The first index among them names the patterns.

    A model's table of probabilities becomes its columns MODEL:CLASS.
    """
    indexed = [
        own for own in (*models.values(), about) if isinstance(own, pd.Series | pd.DataFrame)
    ]
    parts: list[pd.DataFrame] = []
    for name, values in models.items():
        if np.ndim(values) not in (1, 2):
            raise InputError(f"{name} must hold predictions, one for each pattern, not {values!r}.")
        require_same_order(next(iter(indexed), None), values)
        part = pd.DataFrame(values).reset_index(drop=True)
        if parts and len(part) != len(parts[0]):
            raise InputError(
                f"{name} has {len(part):,} predictions, and old has {len(parts[0]):,}."
            )
        parts.append(
            part.add_prefix(f"{name}:") if part.shape[1] > 1 else part.set_axis([name], axis=1)
        )
    table = pd.concat(parts, axis=1)
    return table.set_axis(indexed[0].index) if indexed and len(indexed[0]) == len(table) else table
