"""Predictions that other tools wrote: one table, or a file per model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from cod_lib.errors import InputError
from cod_lib.reading.codings import check_codings, recode
from cod_lib.reading.formats import as_table, file_stem
from cod_lib.reading.kinds import IDENTIFIER, is_named_as_id, kind_of
from cod_lib.reading.table import Table

_FOUND_BY_NAME = {
    "fold": ["fold", "kfold", "cv_fold", "fold_id"],
    "repeat": ["repeat"],
    "task": ["task"],
}


@dataclass
class Predictions:
    """Labels as text: a column per model, and beside them the columns that have a role."""

    labels: pd.DataFrame
    roles: pd.DataFrame  # those of truth, fold, repeat, task and id that there are
    notes: list[str] = field(default_factory=list)  # choices that the user should hear of


def read_predictions(
    files: Sequence[str | Path],
    roles: dict[str, str | None],
    columns: Sequence[str] = (),
    drop: Sequence[str] = (),
    mapping: Sequence[str] = (),
) -> Predictions:
    """`roles` names the columns for truth, fold, repeat, task and id.

    The others are models, or only `columns` if that is given. `mapping` holds OLD=NEW rules.
    """
    tables = [as_table(file) for file in files]
    for typed in filter(None, [*roles.values(), *columns, *drop]):
        if not any(_find(table, typed) for table in tables):
            tables[0].column(typed)  # raises, with the nearest names
    parts = [_read(table, roles, columns, drop) for table in tables]
    read = parts[0] if len(parts) == 1 else _join(parts, [file_stem(file) for file in files])
    if read.labels.shape[1] < 2:
        raise InputError(f"COD needs two models' columns, and found only {list(read.labels)}.")
    truth = read.roles.get("truth")
    both = (
        read.labels
        if truth is None
        else pd.concat([truth.rename(roles["truth"]), read.labels], axis=1)
    )
    both, vouched_for = recode(both, mapping)
    read.notes += check_codings(both, truth is not None, vouched_for)
    if truth is not None:
        read.roles["truth"], both = both.iloc[:, 0], both.iloc[:, 1:]
    return Predictions(both, read.roles, read.notes)


def _find(table: Table, typed: str | None) -> str | None:
    known = {column.casefold() for column in table.frame}
    return table.column(typed) if typed and typed.casefold() in known else None


def _read(
    table: Table, given: dict[str, str | None], columns: Sequence[str], drop: Sequence[str]
) -> Predictions:
    roles = {role: name for role, typed in given.items() if (name := _find(table, typed))}
    chosen, dropped = ([_find(table, typed) for typed in names] for names in (columns, drop))
    for role, usual in _FOUND_BY_NAME.items():
        name = next(filter(None, (_find(table, typed) for typed in usual)), None)
        if name and not given.get(role) and name not in [*roles.values(), *chosen, *dropped]:
            roles[role] = name
    for role in roles.keys() & {"fold", "repeat"}:
        table.refuse_stray_words(roles[role])
    models, notes, ids = [], [], []
    for name in table.frame.columns.difference(
        [*roles.values(), *filter(None, dropped)], sort=False
    ):
        if not columns and _is_identifier(table, name):
            notes.append(f"Column {name!r} is taken for an identifier, not a model.")
            # A row number says nothing of which pattern a row is.
            if not name.startswith("Unnamed") and table.labels(name).notna().all():
                ids.append(name)
        elif not columns or name in chosen:
            _refuse_scores(table, name)
            models.append(name)
    if len(ids) == 1 and not given.get("id"):
        roles["id"] = ids[0]
    labels = pd.DataFrame({name: _complete(table, name) for name in models})
    about = pd.DataFrame({role: _complete(table, name) for role, name in roles.items()})
    return Predictions(labels, about, notes)


def _is_identifier(table: Table, name: str) -> bool:
    cells = table.frame[name]
    if is_named_as_id(name) and (cells.is_unique or name.casefold() == "id"):
        return True
    return len(cells) > 20 and cells.is_unique and kind_of(table, name) == IDENTIFIER


def _refuse_scores(table: Table, name: str) -> None:
    numbers, is_word = table.numbers(name)
    fractional = np.unique(numbers[np.modf(np.nan_to_num(numbers))[0] != 0])
    if not is_word.any() and len(fractional) > min(10, max(2, len(numbers) / 3)):
        raise InputError(
            f"{table.name}: column {name!r} holds scores such as {fractional[0]:g}, not labels. "
            "Leave it out with --drop, or name the models' columns with --columns."
        )


def _complete(table: Table, name: str) -> pd.Categorical:
    labels = table.labels(name)
    if labels.isna().any():
        raise InputError(
            f"{table.place(name, labels.isna())} is blank, or marked as missing. "
            "Give it a label, remove the row, or --drop the column."
        )
    return labels


def _join(parts: list[Predictions], stems: list[str]) -> Predictions:
    """Match the files' rows by id, and by task and repeat where they all have those."""
    if not all("id" in part.roles for part in parts):
        raise InputError(
            "Several files are joined on a column that they all have. Name it with --id."
        )
    key = [role for role in ("task", "repeat", "id") if all(role in part.roles for part in parts)]
    indexes = [pd.MultiIndex.from_frame(part.roles[key].astype(str)) for part in parts]
    labels, roles = {}, pd.DataFrame()
    for part, stem, index in zip(parts, stems, indexes, strict=True):
        if index.has_duplicates:
            raise InputError(f"{stem} has the id {index[index.duplicated()][0][-1]!r} twice.")
        if len(unmatched := index.symmetric_difference(indexes[0])):
            raise InputError(
                f"{len(unmatched):,} ids, such as {unmatched[0][-1]!r}, are in only one of "
                f"{stems[0]} and {stem}. Every model must predict the same rows."
            )
        order = index.get_indexer(indexes[0])
        for column, values in part.labels.items():
            name = stem if part.labels.shape[1] == 1 else f"{stem}: {column}"
            if name in labels:
                raise InputError(f"Two files are called {stem}. Rename one: it names the model.")
            labels[name] = values.array[order]
        for role, values in part.roles.items():
            if role not in roles:
                roles[role] = values.array[order]
            elif (np.asarray(roles[role]) != np.asarray(values)[order]).any():
                raise InputError(f"{stem} and an earlier file give the same id a different {role}.")
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    return Predictions(pd.DataFrame(labels), roles, notes)
