"""Predictions that other tools wrote: one table, or a file per model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cod_lib.core.errors import InputError, warn
from cod_lib.core.labels import look_like_scores
from cod_lib.reading.column_types import (
    IDENTIFIER,
    column_type,
    is_named_as_counter,
    is_named_as_id,
)
from cod_lib.reading.file_names import file_stem
from cod_lib.reading.formats import as_table
from cod_lib.reading.numbers import readings, with_common_spelling
from cod_lib.reading.table import Table
from cod_lib.toolkit.importing.column_names import find_roles
from cod_lib.toolkit.importing.label_codings import (
    advice_for_scores,
    advice_if_not_a_model,
    check_codings,
    recode,
)
from cod_lib.toolkit.importing.long_form import (
    KEY,
    NEEDS_ID,
    answer_columns,
    refuse_long,
    to_wide_form,
)
from cod_lib.toolkit.importing.options import ImportOptions

Names = Sequence[str]

_FOLDS = ["fold", "kfold", "cv_fold", "fold_id", "outer_fold"]
_FOUND_BY_NAME = {"fold": _FOLDS, "repeat": ["repeat"], "task": ["task"]}


class Predictions(NamedTuple):
    answers: pd.DataFrame  # a column per model
    about: pd.DataFrame  # a column per role: truth, fold, repeat, task, id and any "by NAME"
    gap: str = ""  # words that lead to a missing answer


def read_prediction_files(
    files: Names,
    roles: Mapping,
    columns: Names,
    drop: Names,
    mapping: Names,
    options: ImportOptions,
) -> Predictions:
    """`roles` names the columns of `about`, and for long form the model and the prediction."""
    roles = dict(roles)
    if (prediction := roles.pop("prediction")) and not roles["model"] and len(files) == 1:
        raise InputError("--prediction needs --model, the column that names the models.")
    if roles["model"] and not prediction and not options.probabilities:
        raise InputError("--model needs --prediction, the column of their answers.")
    if prediction and columns:
        raise InputError("Give --prediction or --columns, not both.")
    if mapping and options.regression:
        raise InputError("--map is for classes, so it cannot go with --regression.")
    tables = [_with_wekas_folds(as_table(file, with_index=True)) for file in files]
    if prediction:
        columns = [n for t in tables for n in answer_columns(t.frame, prediction)] or [prediction]
    for typed in filter(None, [*roles.values(), *columns, *drop]):
        if not any(_find(table, typed) for table in tables):
            tables[0].column(typed)  # raises, with the nearest names
    truths = (_values(t.as_typed(name)) for t in tables if (name := _find(t, roles["truth"])))
    truth = None if options.is_numeric else next(truths, None)
    parts = [_read(table, roles, columns, drop, truth, options) for table in tables]
    stems = list(map(file_stem, files))
    answers, about, gap = parts[0] if len(parts) == 1 else _join(parts, stems, roles, options)
    if answers.shape[1] < 2:
        raise InputError(f"COD needs two models' columns, and found only {list(answers)}.")
    marks = max((table.usual_marks for table in tables), key=len)
    has_classes = "truth" in about and not options.regression
    first = [about["truth"].rename(roles["truth"])] if has_classes else []
    if labels := first if options.is_numeric else [*first, answers]:
        recoded, vouched_for = recode(pd.concat(labels, axis=1), mapping, marks)
        about = about.assign(truth=recoded.iloc[:, 0]) if first else about
        if not options.is_numeric:
            # A gap that is about to be refused may hide a label, and so pass for another coding.
            if (
                (recoded.iloc[:, : len(first)] if options.missing else recoded)
                .notna()
                .all(axis=None)
            ):
                check_codings(recoded, bool(first), vouched_for)
            answers = recoded.iloc[:, len(first) :]
    elif mapping:
        raise InputError("With --probabilities, --map renames the true classes. Give --truth.")
    described = {r: _as_numbers_if_all_are(about[r]) for r in about if r.startswith("by ")}
    rows = pd.RangeIndex(1, len(answers) + 1)
    return Predictions(answers.set_axis(rows), about.assign(**described), gap)


def quantities(table: Table, name: str, options: ImportOptions) -> np.ndarray:
    """A column of probabilities or of a regressor's numbers, with NaN where it is blank."""
    values, is_word = table.numbers(name)
    if is_word.any() and options.probabilities:  # a model that gives only hard answers
        words = table.frame[name][is_word].astype(str).str.strip().str.lower()
        values[is_word] = words.map({"true": 1.0, "false": 0.0}).to_numpy(float, na_value=np.nan)
        is_word = is_word & np.isnan(values)
    if is_word.any():
        remedy = "Mend it." if is_word.mean() < 0.5 else advice_if_not_a_model(name)
        raise InputError(f"{table.not_a_number(name, is_word)}. {remedy}")
    if np.isinf(values).any():
        raise InputError(
            f"{table.place(name, np.isinf(values))} is infinite. Mend it, or remove that row."
        )
    return values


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
    table: Table, given: Mapping, columns: Names, drop: Names, truth: Any, options: ImportOptions
) -> Predictions:
    roles = {role: name for role, typed in given.items() if (name := _find(table, typed))}
    chosen, dropped = ([_find(table, typed) for typed in names] for names in (columns, drop))
    is_long = "model" in roles
    for role, usual in (_FOUND_BY_NAME | ({"id": ["id"]} if given["model"] else {})).items():
        name = next(filter(None, (_find(table, typed) for typed in usual)), None)
        if name and not given.get(role) and name not in [*roles.values(), *chosen, *dropped]:
            roles[role] = name
    if is_long and "id" not in roles:
        raise InputError(NEEDS_ID)
    for role in roles.keys() & {"fold", "repeat"}:
        table.refuse_stray_words(roles[role])
    models = [name for name in table.frame if name not in [*roles.values(), *dropped]]
    if columns:
        models = [name for name in models if name in chosen]
    else:
        models, ids = _without_identifiers(table, models, options)
        if len(ids) == 1 and not given.get("id"):
            roles.setdefault("id", ids[0])
    if given["model"] and not is_long and models:
        table.column(given["model"])  # raises: only a file of truths may lack it
    answers = pd.DataFrame({name: _answers(table, name, truth, options) for name in models})
    about = pd.DataFrame({role: _role(table, role, name, options) for role, name in roles.items()})
    gaps = (table.place(name, own.isna()) for name, own in answers.items() if own.hasnans)
    gap = next((f"{place} is blank, or marked as missing. " for place in gaps), "")
    if is_long:
        answers, about = to_wide_form(answers, about)
        if not options.is_numeric:
            answers = answers.apply(lambda own: own.cat.remove_unused_categories())
    return Predictions(answers, about, gap)


def _without_identifiers(table: Table, names: Names, options: ImportOptions) -> tuple[list, list]:
    """The models among the columns, and those of the others that could name the patterns."""
    for name in names:
        if table.frame[name].dtype == object:
            table.as_typed(name)  # raises if it holds lists
    refuse_long(table.frame[names])
    models, ids = [], []
    for name in names:
        if _is_identifier(table, name, options):
            warn(f"Column {name!r} is taken for an identifier, not a model.")
            # A row number says nothing of which pattern a row is.
            if not name.startswith("Unnamed") and table.as_typed(name).notna().all():
                ids.append(name)
        elif find_roles([name]).keys() & {"fold", "repeat"}:
            raise InputError(
                f"Is {name!r} a model? It may be for --fold or --repeat. "
                "Leave it out with --drop, or name the models' columns with --columns."
            )
        else:
            models.append(name)
    return models, ids


def _answers(table: Table, name: str, truth: np.ndarray | None, options: ImportOptions) -> Any:
    """Labels stay as typed, for `recode` to spell them all together."""
    if options.is_numeric:
        return quantities(table, name, options)
    labels = table.as_typed(name)
    if look_like_scores(values := _values(labels)[labels.notna()], truth):
        raise InputError(
            f"{table.name}: column {name!r} holds scores, not labels. "
            f"{advice_for_scores(values)} {advice_if_not_a_model(name)}"
        )
    return labels


def _role(table: Table, role: str, name: str, options: ImportOptions) -> Any:
    """The truth may have gaps so far, as another row or file may fill them."""
    if role == "truth":
        return quantities(table, name, options) if options.regression else table.as_typed(name)
    blank = "is blank, or marked as missing. Fill it in, remove the row, or --drop the column."
    read = table.as_typed if role == "model" else table.labels
    return read(name, "" if role.startswith("by ") else blank)


def _values(labels: pd.Categorical) -> np.ndarray:
    found = (next(iter(readings(text).values()), None) for text in labels.categories)
    return np.array([*found, None], dtype=float)[labels.codes]


def _is_identifier(table: Table, name: str, options: ImportOptions) -> bool:
    if name.casefold() == "id" or not (cells := table.frame[name]).is_unique:
        return name.casefold() == "id"
    if is_named_as_id(name) or len(cells) <= 20:
        return is_named_as_id(name)
    if options.is_numeric and not table.numbers(name)[1].all() and not is_named_as_counter(name):
        return False  # a regressor's whole numbers may well all differ
    return column_type(table, name) == IDENTIFIER


def _as_numbers_if_all_are(labels: pd.Series) -> pd.Series:
    is_numeric = (
        labels.cat.categories.astype(str).str.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?").all()
    )
    return pd.to_numeric(labels.astype(object)) if is_numeric else labels


def _join(
    parts: list[Predictions], stems: Names, given: Mapping, options: ImportOptions
) -> Predictions:
    """Match the files' rows by id, and by task and repeat where they all have those."""
    key = [role for role in KEY if all(role in part.about for part in parts)]
    if "id" not in key:
        raise InputError("Several files are joined on a column that all have. Name it with --id.")
    indexes = [pd.MultiIndex.from_frame(part.about[key].astype(str)) for part in parts]
    every = indexes[0].append(indexes[1:]).unique()
    answers, roles = {}, dict[str, Any]()
    for (own, about, _), stem, index in zip(parts, stems, indexes, strict=True):
        if index.has_duplicates:
            raise InputError(f"{stem} has the id {index[index.duplicated()][0][-1]!r} twice.")
        order = index.get_indexer(every)
        if len(absent := every[order < 0]) and not own.empty and not options.missing:
            raise InputError(
                f"{len(absent):,} ids, such as {absent[0][-1]!r}, are in another file but not in "
                f"{stem}. Say what an absent answer means with {options.missing_flags}."
            )
        for column, values in own.items():
            name = column if given["model"] else stem if own.shape[1] == 1 else f"{stem}: {column}"
            if name in answers:
                raise InputError(f"Two files give a model called {name}. Rename one.")
            answers[name] = values.array.take(order, allow_fill=True)
        for role, values in about.items():
            new = values.array.take(order, allow_fill=True)
            roles[role] = _merged(roles[role], new, role, stem) if role in roles else new
    gap = next((part.gap for part in parts if part.gap), "")
    return Predictions(pd.DataFrame(answers), pd.DataFrame(roles), gap)


def _merged(old: Any, new: Any, role: str, stem: str) -> Any:
    """What two files say of the patterns. Either may fill the other's gaps."""
    is_labels, is_known = isinstance(old, pd.Categorical), ~old.isna()
    one, other = map(np.asarray, with_common_spelling([old, new]) if is_labels else [old, new])
    if (one != other)[is_known & ~new.isna()].any():
        raise InputError(f"{stem} and an earlier file give the same id a different {role}.")
    if not is_labels or is_known.all():
        return old if is_labels else pd.array(np.where(is_known, one, other), np.dtype(float))
    return pd.Categorical(np.where(is_known, np.asarray(old), np.asarray(new)))
