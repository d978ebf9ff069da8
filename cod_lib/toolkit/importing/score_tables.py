"""Per-fold scores that other tools wrote, brought to our long form."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.core import InputError, warn
from cod_lib.measures.scores import METRICS, SCORE_COLUMNS
from cod_lib.reading.column_types import DATE, column_type, is_named_as_id
from cod_lib.reading.formats import as_table, file_stem, folder_names
from cod_lib.reading.table import NUMBERED, Table
from cod_lib.toolkit.importing import column_names as known
from cod_lib.toolkit.importing.column_names import canonical_metric, key_of

_FRACTIONS = [*METRICS, "specificity", "balanced_accuracy", "average_precision"]
_OF_A_CLASS = ["precision", "recall", "specificity", "f_score"]
_ROLE_OF = {"model": "algorithm", "fold": "fold", "repeat": "repeat", "task": "task"}  # by option
_BOX = ["task", "algorithm", "setting", "metric", "repeat"]


def read_scores(
    files: Sequence[str | Path],
    names: Sequence[str] | None = None,
    wide: bool = False,
    given: Mapping[str, Any] = {},
) -> tuple[pd.DataFrame, list[str]]:
    """All the files' scores, and the measures worth drawing. `wide` has a column per model.

    `given` has the user's columns for the `model`, `fold`, `repeat` and `task`, those to `drop`,
    and a `where`.
    """
    if names and len(names) != len(files):
        raise InputError(f"There are {len(files)} files but {len(names)} names. Give one per file.")
    tables, drawn = [], []
    for number, folder in enumerate(folder_names(Path(file).parent for file in files)):
        table = as_table(file := files[number])
        table = table.only(table.where(query)) if (query := given.get("where")) else table
        dropped = list(map(table.column, given.get("drop") or []))
        table = replace(table, frame=table.frame.drop(columns=dropped))
        scores = _in_common_units(_long_form(table, file_stem(file), wide, given), table.name)
        if {"Resample", ".metric"} & {*table.frame} and scores["metric"].isin(_OF_A_CLASS).any():
            warn(
                "Of two classes, caret and tidymodels give recall and the like for "
                "the first level, and scikit-learn for the second."
            )
        if names and scores["algorithm"].nunique() > 1:
            raise InputError(f"{table.name} holds several models, so it cannot take one name.")
        found = list(scores["metric"].unique())
        if "Key_Scheme" in table.frame:  # Weka writes some fifty measures
            usual = METRICS if "accuracy" in found else ["correlation_coefficient", "mae", "rmse"]
            found = [metric for metric in usual if metric in found] or found
        drawn += found
        tables.append(scores.assign(folder=folder, **{"algorithm": names[number]} if names else {}))
    scores = pd.concat(tables, ignore_index=True)
    varies = scores.groupby("algorithm")["setting"].transform("nunique") > 1
    scores.loc[varies, "algorithm"] = (scores["algorithm"] + " " + scores["setting"]).str.strip()
    if scores.duplicated(SCORE_COLUMNS[:-1]).any() and scores["folder"].nunique() > 1:
        scores["algorithm"] = scores["folder"] + ": " + scores["algorithm"]
    if len(twice := scores["algorithm"][scores.duplicated(SCORE_COLUMNS[:-1])]):
        raise InputError(f"Two files hold the model {twice.iloc[0]!r}. Tell them apart: --names")
    return scores[SCORE_COLUMNS], list(dict.fromkeys([*(m for m in METRICS if m in drawn), *drawn]))


def _long_form(table: Table, stem: str, wide: bool, given: Mapping) -> pd.DataFrame:
    """Each cell of scores becomes a row, named by its header and by the columns with a role."""
    chosen = {role: table.column(given[name]) for name, role in _ROLE_OF.items() if given.get(name)}
    free = [c for c in table.frame if c not in chosen.values()]
    subset = next((c for c in free if _names_subsets(table.frame[c])), None)
    roles = known.find_roles(c for c in free if c != subset) | chosen
    table = _without_summaries(table, roles, subset)
    others = [c for c in table.frame if c not in [subset, *roles.values()]]
    others = [c for c in others if not known.NO_MEASURE.match(key_of(c))]
    headers = _headers(table, others, roles, "algorithm" if wide else "metric")
    about = {"task": "", "algorithm": stem, "setting": "", "repeat": "0", "metric": "score"}
    named = {role: _names(table, roles[role], role) for role in roles if role != "value"}
    if roles.get("setting") == "params" and all("fold" in parts for parts in headers.values()):
        named["setting"] = _search_settings(table, pd.DataFrame(named))
    scores = pd.concat(
        pd.DataFrame({**about, **named, **parts, "value": _values(table, column)})
        for column, parts in headers.items()
    )
    if subset:
        is_training = np.array(["train" in cell.lower() for cell in table.frame[subset]])
        scores["metric"] = np.where(is_training[scores.index], "train_", "") + scores["metric"]
    if "Resample" in table.frame and {"AUC", "F"} <= {*scores["metric"]}:  # caret's prSummary
        scores["metric"] = scores["metric"].replace({"AUC": "pr_auc", "F": "f_score"})
    as_measures = [column for column, parts in headers.items() if parts == {"metric": column}]
    unknown = [c for c in as_measures if not known.SOUNDS_MEASURED.search(key_of(c))]
    if unknown == list(headers) and "algorithm" not in roles:
        warn(f"{', '.join(unknown)}: read as measures. If they are models: --columns-are-models")
    unsure = [c for c in others if c not in headers or (c in unknown and unknown != list(headers))]
    return _with_folds(scores, table, unsure, subset, "algorithm" in chosen)


def _names_subsets(cells: pd.Series) -> bool:
    return all(known.SUBSET.fullmatch(key_of(cell)) for cell in cells)


def _headers(table: Table, others: list[str], roles: dict[str, str], role: str) -> dict[str, dict]:
    """The columns of scores, each with what its header says of them."""
    said = {c: m.groupdict() for c in others for p in known.HEADERS if (m := p.fullmatch(c))}
    if said or "value" in roles:
        return said or {roles["value"]: {}}
    scored = {column: {role: column} for column in others if _has_numbers(table, column)}
    scored = {c: own for c, own in scored.items() if not (is_named_as_id(c) or c[:7] == "params.")}
    if not scored or role in roles:
        raise InputError(f"{table.name} has no column of scores by fold. It needs a row per fold.")
    return scored


def _search_settings(table: Table, named: pd.DataFrame) -> np.ndarray:
    """A halving search tries a setting again on more rows, and a random one may draw it twice."""
    if "n_resources" in table.frame:
        named["setting"] += " n_resources=" + _names(table, "n_resources", "setting")
    tries = 1 + named.groupby([role for role in _BOX if role in named]).cumcount()
    return (named["setting"] + tries.map(" (try {})".format).where(tries > 1, "")).to_numpy()


def _with_folds(
    scores: pd.DataFrame, table: Table, unsure: list[str], subset: Any, has_model: bool
) -> pd.DataFrame:
    """Refuse unless the rows of a box differ in their fold, or in nothing but their scores."""
    box = scores.groupby([*_BOX, "fold"] if "fold" in scores else _BOX).ngroup().to_numpy()
    model = scores.groupby(_BOX[:-1]).ngroup().to_numpy()
    splitting = []
    for column in [*unsure, *filter(None, [subset])]:
        cells = table.frame[column].astype(object).iloc[scores.index]
        if _has_numbers(table, column) or column == subset:
            varies = cells.groupby(box).nunique().max() > 1
        else:  # words may name the models, unless they name each row, or only rename the fold
            varies = cells.groupby(model).nunique().max() > 1
            if "fold" in scores:
                by_fold = cells.groupby(scores["fold"].to_numpy()).nunique().max()
                varies &= by_fold > 1 and not table.is_unique(column)
                varies = varies and column_type(table, column) != DATE
        splitting += [column] * bool(varies)
    if splitting := sorted(splitting, key=lambda column: table.frame[column].nunique()):
        role = "repeat" if has_model else "model"
        raise InputError(
            f"{table.name}: column {splitting[0]!r} splits the rows of a model. Say what it is, "
            f"with `{role}={splitting[0]!r}`, `task` or `fold`. Or choose rows with `where`, or "
            "`drop` it. If it is a measure, name the column of folds."
        )
    if "fold" not in scores:
        has_means = any(known.SUMMARISED.search(key_of(column)) for column in table.frame)
        has_one_each = not scores.duplicated(["task", "algorithm", "setting", "metric"]).any()
        is_named = not all(map(NUMBERED.fullmatch, [*scores["repeat"], *scores.get("row", [])]))
        if has_means or is_named or (has_one_each and len(table.frame) > 1):
            raise InputError(f"{table.name} shows no folds. If its rows are, name them: `fold`.")
        if "fit_time" not in table.frame:  # which cross_validate writes
            warn(f"{table.name} has no column of folds, so each of its rows is taken for one.")
        scores["fold"] = scores.get("row", scores.groupby(box).cumcount().astype(str))
    if len(twice := scores["fold"][scores.duplicated([*_BOX, "fold"])]):
        raise InputError(f"{table.name} has fold {twice.iloc[0]} twice. See `model` and `repeat`.")
    return scores.reset_index(drop=True)


def _without_summaries(table: Table, roles: dict[str, str], subset: str | None) -> Table:
    dropped = np.zeros(len(table.frame), bool)
    for column in {table.frame.columns[0], *roles.values()} - {roles.get("metric")}:
        keys = table.frame[column].astype(object).fillna("").map(key_of)
        is_summary = keys.str.fullmatch(known.SUMMARY)
        if column in (roles.get("algorithm"), roles.get("task")):  # a model may be called Mean
            is_summary &= ~keys.duplicated(keep=False)
        is_whole_set = bool(subset) and column == roles.get("fold")  # PyCaret's last row
        dropped |= (is_summary | keys.isin(["", "nan"] * is_whole_set)).to_numpy(bool)
    if dropped.any():
        warn(f"{table.place(table.frame.columns[0], dropped)}: summary rows are left out.")
    return replace(table, frame=table.frame[~dropped])


def _names(table: Table, column: str, role: str) -> np.ndarray:
    if_missing = "" if role in ("task", "setting") else "is empty. Fill it in."
    labels = pd.Series(table.labels(column, if_missing)).astype(object)
    if role in ("fold", "row"):
        table.refuse_stray_words(column)
    # Weka quotes text and names its classes in full, and we put a quote before a formula.
    names = labels.fillna("").str.replace(r"^'(.*)'$|^'([-=+@].*)$", r"\1\2", regex=True)
    return (names.str.rpartition(".")[2] if column == "Key_Scheme" else names).to_numpy()


def _has_numbers(table: Table, column: str) -> bool:
    (numbers, is_word), name = table.numbers(column), canonical_metric(column)[0]
    return name in known.MEASURES or np.sum(~np.isnan(numbers)) > is_word.sum()


def _values(table: Table, column: str) -> np.ndarray:
    numbers, is_word = table.numbers(column)
    if is_word.any():
        raise InputError(f"{table.not_a_number(column, is_word)}. Correct it.")
    return numbers


def _in_common_units(scores: pd.DataFrame, file: str) -> pd.DataFrame:
    taken = set()
    for given, rows in sorted(scores.groupby("metric"), key=lambda group: len(group[0])):
        metric, factor = canonical_metric(given)
        if metric in taken:  # as for f1_macro beside f1, where the shorter name wins
            metric = key_of(given)
        taken.add(metric)
        values = rows["value"]
        if metric.removeprefix("training_") in _FRACTIONS:
            factor = 0.01 if values.max() > 1 + 1e-9 else 1.0  # whatever the header says
            middles = values[values > 0].groupby([rows["task"], rows["algorithm"]]).median()
            if (factor < 1 and middles.min() <= 1) or values.min() < 0 or values.max() > 100:
                raise InputError(f"{file}: {given!r} must be all fractions or all percentages.")
        scores.loc[rows.index, "metric"], scores.loc[rows.index, "value"] = metric, values * factor
    return scores
