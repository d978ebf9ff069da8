"""Predictions that other tools wrote: one table, or a file per model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import ne

import numpy as np
import pandas as pd

from cod_lib.errors import InputError, warn
from cod_lib.measures.labels import look_like_scores
from cod_lib.storage.files import file_stem
from cod_lib.storage.reading.codings import check_codings, recode
from cod_lib.storage.reading.column_names import find_roles
from cod_lib.storage.reading.formats import as_table
from cod_lib.storage.reading.kinds import IDENTIFIER, is_named_as_id, kind_of
from cod_lib.storage.reading.numbers import readings, spelt_alike
from cod_lib.storage.reading.table import Table

Names = Sequence[str]
Predictions = tuple[pd.DataFrame, pd.DataFrame]  # a column per model, and a column per role

_FOLDS = ["fold", "kfold", "cv_fold", "fold_id", "outer_fold"]
_FOUND_BY_NAME = {"fold": _FOLDS, "repeat": ["repeat"], "task": ["task"]}


def read_predictions(
    files: Names, roles: dict[str, str | None], columns: Names, drop: Names, mapping: Names
) -> Predictions:
    """`roles` names the truth, fold, repeat, task, id and any "by NAME". The rest are models."""
    tables = [_with_wekas_folds(as_table(file, with_index=True)) for file in files]
    for typed in filter(None, [*roles.values(), *columns, *drop]):
        if not any(_find(table, typed) for table in tables):
            tables[0].column(typed)  # raises, with the nearest names
    truth = next((_values(t, name) for t in tables if (name := _find(t, roles["truth"]))), None)
    parts = [_read(table, roles, columns, drop, truth) for table in tables]
    labels, about = parts[0] if len(parts) == 1 else _join(parts, list(map(file_stem, files)))
    if labels.shape[1] < 2:
        raise InputError(f"COD needs two models' columns, and found only {list(labels)}.")
    marks = max((table.usual_marks for table in tables), key=len)
    first = [about["truth"].rename(roles["truth"])] if "truth" in about else []
    labels, vouched_for = recode(pd.concat([*first, labels], axis=1), mapping, marks)
    check_codings(labels, bool(first), vouched_for)
    return labels.iloc[:, len(first) :], about.assign(truth=labels.iloc[:, 0]) if first else about


def _with_wekas_folds(table: Table) -> Table:
    """Weka numbers the rows of each test fold from 1, and says no more of the folds."""
    if "inst#" not in (frame := table.frame) or frame["inst#"].is_unique or _find(table, "fold"):
        return table
    warn("Weka's rows are matched by their order, so its runs need the same data, seed and folds.")
    added = {"fold": np.cumsum(table.numbers("inst#")[0] == 1), "inst#": range(1, len(frame) + 1)}
    return replace(table, frame=frame.assign(**added))


def _find(table: Table, typed: str | None) -> str | None:
    return table.column(typed) if typed and typed.lower() in map(str.lower, table.frame) else None


def _read(
    table: Table, given: Mapping, columns: Names, drop: Names, truth: np.ndarray | None
) -> Predictions:
    roles = {role: name for role, typed in given.items() if (name := _find(table, typed))}
    chosen, dropped = ([_find(table, typed) for typed in names] for names in (columns, drop))
    for role, usual in _FOUND_BY_NAME.items():
        name = next(filter(None, (_find(table, typed) for typed in usual)), None)
        if name and not given.get(role) and name not in [*roles.values(), *chosen, *dropped]:
            roles[role] = name
    for role in roles.keys() & {"fold", "repeat"}:
        table.refuse_stray_words(roles[role])
    models, ids = [], []
    for name in table.frame:
        if name in [*roles.values(), *dropped] or (columns and name not in chosen):
            continue
        if not columns and _is_identifier(table, name):
            warn(f"Column {name!r} is taken for an identifier, not a model.")
            # A row number says nothing of which pattern a row is.
            if not name.startswith("Unnamed") and table.as_typed(name).notna().all():
                ids.append(name)
            continue
        remedy = "Leave it out with --drop, or name the models' columns with --columns."
        if look_like_scores(_values(table, name), truth):
            raise InputError(f"{table.name}: column {name!r} holds scores, not labels. {remedy}")
        if not columns and find_roles([name]).keys() & {"fold", "repeat"}:
            raise InputError(f"Is {name!r} a model? It may be for --fold or --repeat. {remedy}")
        models.append(name)
    if len(ids) == 1 and not given.get("id"):
        roles["id"] = ids[0]
    blank = "is blank, or marked as missing. Give it a label, remove the row, or --drop the column."
    # The truth and the models stay as typed, for `recode` to spell them all together.
    read = {role: table.as_typed if role == "truth" else table.labels for role in roles}
    about = {r: read[r](name, "" if r.startswith("by ") else blank) for r, name in roles.items()}
    return pd.DataFrame({n: table.as_typed(n, blank) for n in models}), pd.DataFrame(about)


def _values(table: Table, name: str) -> np.ndarray:
    labels = table.as_typed(name)
    found = (next(iter(readings(text).values()), None) for text in labels.categories)
    return np.array([*found, None], dtype=float)[labels.codes]


def _is_identifier(table: Table, name: str) -> bool:
    if name.casefold() == "id" or not (cells := table.frame[name]).is_unique:
        return name.casefold() == "id"
    return is_named_as_id(name) or (len(cells) > 20 and kind_of(table, name) == IDENTIFIER)


def _join(parts: list[Predictions], stems: list[str]) -> Predictions:
    """Match the files' rows by id, and by task and repeat where they all have those."""
    key = [role for role in ("task", "repeat", "id") if all(role in about for _, about in parts)]
    if "id" not in key:
        raise InputError("Several files are joined on a column that all have. Name it with --id.")
    indexes = [pd.MultiIndex.from_frame(about[key].astype(str)) for _, about in parts]
    labels, roles = {}, dict[str, pd.Categorical]()
    for (own, about), stem, index in zip(parts, stems, indexes, strict=True):
        if index.has_duplicates:
            raise InputError(f"{stem} has the id {index[index.duplicated()][0][-1]!r} twice.")
        if len(unmatched := index.symmetric_difference(indexes[0])):
            raise InputError(
                f"{len(unmatched):,} ids, such as {unmatched[0][-1]!r}, are in only one of "
                f"{stems[0]} and {stem}. Every model must predict the same rows."
            )
        order = index.get_indexer(indexes[0])
        for column, values in own.items():
            name = stem if own.shape[1] == 1 else f"{stem}: {column}"
            if name in labels:
                raise InputError(f"Two files are called {stem}. Rename one: it names the model.")
            labels[name] = values.array[order]
        for role, values in about.iloc[order].items():
            both = [roles.setdefault(role, values.array), values.array]
            if both[0] is not both[1] and ne(*map(list, spelt_alike(both))):
                raise InputError(f"{stem} and an earlier file give the same id a different {role}.")
    return pd.DataFrame(labels), pd.DataFrame(roles)
