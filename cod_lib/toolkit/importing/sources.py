"""Predictions that were made elsewhere: in files, in folders of logs, or in a table in memory."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.core import InputError, look_like_scores, require_same_order, warn
from cod_lib.reading.formats import as_table, file_stem, folder_names, is_parquet_folder, to_pandas
from cod_lib.reading.limits import MOST_MODELS
from cod_lib.reading.numbers import spelt_alike
from cod_lib.reading.parameters import as_list
from cod_lib.reading.table import PLAIN_NUMBER, Table
from cod_lib.settings import Judging, ReadingPredictions, Settings
from cod_lib.toolkit.importing.conversion import Imported, import_predictions
from cod_lib.toolkit.importing.joining import Predictions, join
from cod_lib.toolkit.importing.label_codings import in_one_coding
from cod_lib.toolkit.importing.lm_eval_logs import find_logs, read_logs
from cod_lib.toolkit.importing.prediction_tables import Roles, find_column, label_values, read_table

_ROLES = ["truth", "fold", "repeat", "task", "id", "groups", "model"]
_FOR_LOGS = {"by", "missing", "filter", "where", "graded"}


def import_files(paths: list[Path], settings: Settings) -> Imported:
    """From files, folders of Parquet files, or the logs of lm-evaluation-harness."""
    if not paths:
        raise InputError("Name the files of predictions, as in: files = ['predictions.csv']")
    has_layout = settings.changed(ReadingPredictions).keys() - _FOR_LOGS
    if (logs := find_logs(paths)) and not has_layout:
        read = read_logs(logs, settings)
        settings = replace(settings, metric=None)  # which has chosen among the harness's scores
    elif settings.filter:
        raise InputError("`filter` is for lm-evaluation-harness's logs, with no columns named.")
    elif folders := [path for path in paths if path.is_dir() and not is_parquet_folder(path)]:
        raise InputError(
            f"The harness's folders have no columns to name. Leave `{min(has_layout)}` out."
            if logs
            else f"{folders[0]} is not the folder of a run, of Parquet files or of "
            "lm-evaluation-harness's --log_samples. Give only folders of one kind, or files."
        )
    else:
        read = read_files(paths, settings)
    for role in read.about.filter(regex="^by "):
        read.about[role] = _as_numbers_or_dates(read.about[role])
    return import_predictions(read, replace(settings, truth=settings.truth or read.target))


def import_table(table: Any, options: Mapping[str, Any]) -> Imported:
    """From a table in memory. In place of a column's name, `options` may hold its values."""
    frame, named = pd.DataFrame(to_pandas(table)).rename(columns=str), dict(options)
    given = {role: to_pandas(named.pop(role)) for role in _ROLES if np.ndim(named.get(role, ""))}
    if isinstance(about := to_pandas(named.get("by")), pd.Series | pd.DataFrame):
        named["by"] = list(about := pd.DataFrame(about))
        given |= {f"by {name}": values for name, values in about.items()}
    settings = Settings().updated(named, ReadingPredictions, Judging)
    roles = _roles(settings)
    if settings.model and not ("id" in {*frame, *roles, *given} or frame.index.is_unique):
        given["id"] = frame.index.to_flat_index()
    roles |= {role: _added(frame, role, values) for role, values in given.items()}
    read = _read([Table("the table", frame, typed=True, by_value=True)], [""], roles, settings)
    if "truth" in given:
        name = getattr(given["truth"], "name", None)
        read = read._replace(target=name if isinstance(name, str) else None)
    else:
        settings = replace(settings, truth=settings.truth or read.target)
    return import_predictions(in_one_coding(read, settings, by_value=True), settings)


def model_names(paths: Sequence[Path]) -> list[str]:
    """After the files, or after their folders if some files share a name."""
    names = [file_stem(path) for path in paths]
    if len(set(names)) == len(names):
        return names
    return folder_names(path.parent / name for path, name in zip(paths, names, strict=True))


def read_files(paths: Sequence[Path], settings: Settings) -> Predictions:
    names, roles = model_names(paths), _roles(settings)
    # `truth` FILE:COLUMN is for when the models' files call their answers by the truth's name.
    source, _, column = roles.get("truth", "").partition(":")
    roles |= {"truth": column} if (has_source := source in names and bool(column)) else {}
    named = _named(roles, settings)
    # With some room for ids and folds. The other layouts have columns that are no models.
    has_spare = settings.columns or settings.prediction or settings.model or settings.probabilities
    most = None if has_spare else MOST_MODELS + len(named) + 10
    tables = [_with_wekas_folds(as_table(path, named, most)) for path in paths]
    read = _read(tables, names, roles, settings, source * has_source)
    return in_one_coding(read, settings, max((table.usual_marks for table in tables), key=len))


def _roles(settings: Settings) -> Roles:
    given = {role: getattr(settings, role) for role in _ROLES} | {"groups": settings.group_column}
    named = {role: name for role, name in given.items() if name}
    return named | {f"by {name}": name for name in settings.by}


def _named(roles: Roles, settings: Settings) -> list[str]:
    return [*roles.values(), *as_list(settings.prediction), *settings.columns, *settings.drop]


def _read(
    tables: list[Table], names: list[str], roles: Roles, settings: Settings, source: str = ""
) -> Predictions:
    """One row per case, from these tables. If `source` names one, it alone has the truth."""
    settings = _with_prediction_as_columns(tables, settings)
    for typed in (named := _named(roles, settings)):
        if not any(find_column(table, typed) for table in tables):
            tables[0].column(typed)  # raises, with the nearest names
    typed = roles.get("truth", "" if "truth" in map(str.lower, named) else "truth")
    if settings.graded and any(find_column(table, typed) for table in tables):
        settings, typed = replace(settings, drop=[*settings.drop, typed]), ""
    kept = [t.where(str(settings.where)) if t.mentioned(settings.where) else None for t in tables]
    if settings.where and all(rows is None for rows in kept):
        tables[0].where(settings.where)  # raises
    tables = [t if rows is None else t.only(rows) for t, rows in zip(tables, kept, strict=True)]
    truths = [(table, name) for table in tables if (name := find_column(table, typed))]
    target, values = truths[0][1] if truths else None, None
    if truths and not (settings.probabilities or settings.regression):
        values = label_values(truths[0][0].as_typed(truths[0][1]))
    roles, parts = roles | {"truth": typed} if truths else roles, []
    may_be_submissions = settings.probabilities and len(tables) > 1
    for name, table, rows in zip(names, tables, kept, strict=True):
        its_roles, own = roles, settings
        if source and name == source:
            its_roles, own = {"id": "id", **roles}, replace(settings, columns=[typed])
        elif source or (may_be_submissions and _is_submission(table, target)):
            its_roles = {role: column for role, column in roles.items() if role != "truth"}
        numbers = pd.RangeIndex(len(table.frame)) if rows is None else pd.Index(rows.nonzero()[0])
        parts.append(read_table(table, its_roles, own, values, numbers)._replace(name=name))
    parts = list(_with_selected_ids(parts, kept))
    *others, widest = sorted(parts, key=lambda part: part.answers.shape[1])
    if target and len(others) > 1 and all(part.answers.empty for part in others):
        raise InputError(
            f"Several files have no model's column. If their {target!r} holds answers, name the "
            f"file in which it is the truth, as in `truth={widest.name + ':' + target!r}`"
        )
    marks = max((table.usual_marks for table in tables), key=len)
    for role in {role for part in parts[1:] for role in part.about} - {"id", "model"}:
        abouts = [part.about for part in parts if role in part.about]
        if role != "truth" or not settings.regression:  # so that 1.0 in one file agrees with 1
            texts = [pd.Categorical(about[role]) for about in abouts]
            for about, spelt in zip(abouts, spelt_alike(texts, marks, texts), strict=True):
                about[role] = spelt
    return join(parts, settings)._replace(target=target)


def _with_selected_ids(parts: list[Predictions], kept: list) -> Iterator[Predictions]:
    """A file that lacks the columns of `where` follows the others by its ids."""
    sides = list(zip(parts, kept, strict=True))
    ids = [part.about["id"] for part, rows in sides if rows is not None and "id" in part.about]
    for part, rows in sides:
        if rows is None and ids and "id" in part.about:
            is_kept = part.about["id"].isin(pd.concat(ids))
            part = part._replace(answers=part.answers[is_kept], about=part.about[is_kept])
        yield part


def _with_prediction_as_columns(tables: Sequence[Table], settings: Settings) -> Settings:
    """That is the column `prediction` itself, or else the columns PREDICTION:CLASS."""
    if not (typed := settings.prediction):
        return settings
    if not settings.model and len(tables) == 1:
        raise InputError("`prediction` needs `model`, the column that names the models.")
    names = [name for table in tables for name in table.frame]
    by_class = [name for name in names if name.casefold().startswith(f"{typed.casefold()}:")]
    is_whole = not by_class or typed.casefold() in map(str.casefold, names)
    return replace(settings, columns=[typed] if is_whole else by_class, prediction=None)


def _is_submission(table: Table, truth: str | None) -> bool:
    """Kaggle's layout: ids, and probabilities under the name of the truth."""
    name = find_column(table, truth)
    if name is None or table.frame.shape[1] != 2:
        return False
    return look_like_scores(table.numbers(name)[0], truth=np.array([0, 1]))


def _with_wekas_folds(table: Table) -> Table:
    """Weka numbers the rows of each test fold from 1, and says no more of the folds."""
    if "inst#" not in table.frame or table.is_unique("inst#") or find_column(table, "fold"):
        return table
    warn("Weka's rows are matched by their order, so its runs need the same data, seed and folds.")
    starts = table.numbers("inst#")[0] == 1
    added = {"fold": np.cumsum(starts), "inst#": range(1, len(starts) + 1)}
    return replace(table, frame=table.frame.assign(**added))


def _as_numbers_or_dates(column: pd.Series) -> pd.Series:
    texts = (labels := column.astype("category")).cat.categories.astype(str)
    if len(texts) and texts.str.match(r"\d{4}-\d\d-\d\d").all():  # so that a rule can be a period
        with suppress(ValueError):
            dates = pd.to_datetime(texts, format="ISO8601")
            return pd.Series(dates.take(labels.cat.codes, fill_value=pd.NaT), column.index)
    if not texts.str.fullmatch(PLAIN_NUMBER).all():
        return labels
    numbers = pd.to_numeric(texts).to_numpy()
    numbers = np.append(numbers, np.nan) if labels.hasnans else numbers
    return pd.Series(numbers[labels.cat.codes], column.index)


def _added(frame: pd.DataFrame, role: str, values: Any) -> str:
    """The name under which the values now are a column. A describing one may be there already."""
    if len(values) != len(frame):
        raise InputError(f"{role} has {len(values)} values for {len(frame)} predictions.")
    require_same_order(frame, values)
    cells, name = pd.Series(values), role.removeprefix("by ")
    if name == role or name not in frame or not frame[name].array.equals(cells.array):
        frame[name := f"({role})"] = cells.set_axis(frame.index)
    return name


def as_columns(models: Mapping[str, Any], about: pd.DataFrame | None) -> pd.DataFrame:
    """Paired by position. The first index among them names the cases.

    A model's table of probabilities becomes its columns MODEL:CLASS.
    """
    indexed = [v for v in (*models.values(), about) if isinstance(v, pd.Series | pd.DataFrame)]
    parts: list[pd.DataFrame] = []
    for name, values in models.items():
        if np.ndim(values) not in (1, 2):
            raise InputError(f"{name} must hold predictions, one for each case, not {values!r}.")
        require_same_order(next(iter(indexed), None), values)
        part = pd.DataFrame(to_pandas(values)).reset_index(drop=True)
        if parts and len(part) != len(parts[0]):
            raise InputError(f"{name} has {len(part):,} predictions, and old {len(parts[0]):,}.")
        names = [f"{name}:{label}" for label in part] if part.shape[1] > 1 else [name]
        parts.append(part.set_axis(names, axis=1))
    table = pd.concat(parts, axis=1)
    return table.set_axis(indexed[0].index) if indexed and len(indexed[0]) == len(table) else table
