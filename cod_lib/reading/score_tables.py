"""Per-fold scores that other tools wrote, brought to our long form."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cod_lib.errors import InputError
from cod_lib.measures.quality import METRICS, SCORE_COLUMNS
from cod_lib.reading.formats import as_table, file_stem
from cod_lib.reading.kinds import words_of
from cod_lib.reading.table import Table

NO_TASK = ""

# Names are compared as lower-case words joined by underscores.
_ROLES = {
    "task": ["task", "dataset", "data_set", "key_dataset"],
    "algorithm": [
        "algorithm",
        "model",
        "model_name",
        "classifier",
        "learner",
        "method",
        "key_scheme",
        "config",
        "estimator",
    ],
    "repeat": ["repeat", "run", "key_run", "repetition", "seed"],
    "fold": ["fold", "fold_number", "key_fold", "split", "resample", "id", "unnamed_0"],
    "metric": ["metric", "measure"],
    "value": ["value", "score", "estimate"],
}
_SYNONYMS = {
    "accuracy": ["acc"],
    "precision": ["ir_precision", "precision_macro"],
    "recall": ["ir_recall", "recall_macro", "sensitivity"],
    "f_score": ["f1", "f1_score", "f_measure", "fscore", "f1_macro"],
    "auc": ["roc_auc", "area_under_roc", "auroc", "roc_auc_ovr"],
    "mae": ["mean_absolute_error"],
    "mse": ["mean_squared_error"],
    "rmse": ["root_mean_squared_error"],
    "r2": ["coefficient_of_determination", "rsquared", "r_squared"],
    "kappa": ["kappa_statistic"],
}
_CANONICAL = {synonym: name for name, synonyms in _SYNONYMS.items() for synonym in synonyms}
_SUMMARY_WORDS = {
    *("mean", "average", "avg", "median", "min", "max", "total", "overall", "variance", "error"),
    *("standard", "deviation", "std", "stdev", "stddev", "st", "sd", "dev"),
}
_FRACTIONS = [*METRICS, "specificity", "balanced_accuracy", "average_precision"]
_NOT_MEASURES = ("key_", "number_of_", "date_time", "unnamed_", "fit_time", "score_time")
# Weka writes some fifty columns, of which these are drawn unless others are asked for.
_WEKA_CLASSIFICATION, _WEKA_REGRESSION = METRICS, ["correlation_coefficient", "mae", "rmse"]


def read_scores(
    files: Sequence[str | Path], names: Sequence[str] | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """All the files' scores in one table, and the measures that are worth drawing.

    A model's name is the one given for its file, else that in a column, else the file's name.
    """
    if names and len(names) != len(files):
        raise InputError(f"There are {len(files)} files but {len(names)} names. Give one per file.")
    tables, worth_drawing = [], []
    for number, file in enumerate(files):
        table = as_table(file)
        scores = _long_form(table, file_stem(file))
        if names:
            if scores["algorithm"].nunique() > 1:
                raise InputError(f"{table.name} holds several models, so it cannot take one name.")
            scores["algorithm"], scores["options"] = names[number], ""
        found = list(scores["metric"].unique())
        if "Key_Scheme" in table.frame:
            usual = _WEKA_CLASSIFICATION if "accuracy" in found else _WEKA_REGRESSION
            found = [metric for metric in usual if metric in found] or found
        worth_drawing += found
        tables.append(scores.assign(file=table.name))
    scores = _with_distinct_names(pd.concat(tables, ignore_index=True))
    first = [metric for metric in METRICS if metric in worth_drawing]
    return scores[SCORE_COLUMNS], list(dict.fromkeys([*first, *worth_drawing]))


def canonical_metric(name: str) -> tuple[str, float]:
    """A measure's one name, and what its values are multiplied by to get there."""
    words, factor = words_of(name), 0.01 if "%" in name else 1.0
    if words == ["percent", "correct"]:  # Weka's
        return "accuracy", 0.01
    if words[:1] == ["percent"] or words[-1:] in (["percent"], ["pct"]):
        words, factor = [word for word in words if word not in ("percent", "pct")], 0.01
    prefix = "training_" if words[:1] in (["train"], ["training"]) and words[1:] else ""
    if (prefix or words[:1] == ["test"]) and words[1:]:
        words = words[1:]
    if words[:1] == ["neg"] and words[1:]:  # scikit-learn negates errors, so that more is better
        words, factor = words[1:], -factor
    key = "_".join(words) or name
    return prefix + _CANONICAL.get(key, key), factor


def _long_form(table: Table, stem: str) -> pd.DataFrame:
    keys = {"_".join(words_of(column)): column for column in table.frame}
    roles = {r: next((keys[n] for n in names if n in keys), None) for r, names in _ROLES.items()}
    if roles["metric"] is None:
        roles["value"] = None  # then it is a measure like any other
    table = _without_summary_rows(table, roles["fold"] or table.frame.columns[0])
    if roles["fold"]:
        table.refuse_stray_words(roles["fold"])
    about = pd.DataFrame(
        {"task": NO_TASK, "algorithm": stem, "options": "", "repeat": "0"}, table.frame.index
    )
    for role in ("task", "algorithm", "repeat", "fold"):
        if column := roles[role]:
            about[role] = _names(table, column, may_be_empty=role == "task")
    if roles["algorithm"] == "Key_Scheme":
        about["algorithm"] = about["algorithm"].str.rpartition(".")[2]
        if "Key_Scheme_options" in table.frame:
            about["options"] = _names(table, "Key_Scheme_options", may_be_empty=True)
    if roles["metric"] and roles["value"]:
        given = _names(table, roles["metric"])
        scores = about.assign(given=given, value=_values(table, roles["value"]))
    else:
        measures = [
            column
            for key, column in keys.items()
            if column not in roles.values() and not key.startswith(_NOT_MEASURES)
        ]
        parts = [
            about.assign(given=c, value=_values(table, c))
            for c in measures
            if _has_numbers(table, c)
        ]
        if not parts:
            raise InputError(f"{table.name} has no column of scores. It needs a row per fold.")
        scores = pd.concat(parts)
        if not (roles["algorithm"] and roles["fold"]):
            _refuse_hidden_models(table, [c for c in measures if not _has_numbers(table, c)])
    if "fold" not in scores:
        scores["fold"] = scores.groupby(list(scores.columns.drop("value"))).cumcount().astype(str)
    return _in_common_units(scores.reset_index(drop=True), table.name)


def _without_summary_rows(table: Table, column: str) -> Table:
    cells = table.frame[column].astype(object)
    is_summary = cells.map(lambda cell: _is_summary(words_of(str(cell))))
    return replace(table, frame=table.frame[~is_summary.astype(bool)])


def _is_summary(words: list[str]) -> bool:
    return bool(words) and _SUMMARY_WORDS.issuperset(words)


def _refuse_hidden_models(table: Table, unused: list[str]) -> None:
    """A column of text that varies would have told apart rows that are about to share a box."""
    for column in unused:
        if 1 < table.frame[column].nunique() < len(table.frame):
            raise InputError(
                f"{table.name}: column {column!r} splits the rows into groups. If those are models "
                "or tasks, call it model or task; otherwise remove it."
            )


def _names(table: Table, column: str, may_be_empty: bool = False) -> np.ndarray:
    labels = pd.Series(table.labels(column)).astype(object)
    if labels.isna().any() and not may_be_empty:
        raise InputError(f"{table.place(column, labels.isna())} is empty. Fill it in.")
    # Weka puts text in single quotes, and our own tables put one before a formula.
    return labels.fillna("").str.replace(r"^'(.*)'$|^'([-=+@].*)$", r"\1\2", regex=True).to_numpy()


def _has_numbers(table: Table, column: str) -> bool:
    numbers, is_word = table.numbers(column)
    is_known = canonical_metric(column)[0] in _SYNONYMS
    return is_known or np.count_nonzero(~np.isnan(numbers)) > is_word.sum()


def _values(table: Table, column: str) -> np.ndarray:
    numbers, is_word = table.numbers(column)
    if is_word.any():
        cell = table.frame[column][is_word].iloc[0]
        raise InputError(f"{table.place(column, is_word)}: {cell!r} is not a number. Mend it.")
    return np.where(np.isinf(numbers), np.nan, numbers)


def _in_common_units(scores: pd.DataFrame, file: str) -> pd.DataFrame:
    scores["metric"], taken = "", set()
    for given, rows in sorted(scores.groupby("given"), key=lambda group: len(group[0])):
        metric, factor = canonical_metric(given)
        if metric in taken:  # as for f1_macro beside f1, where the shorter name wins
            metric = "_".join(words_of(given))
        taken.add(metric)
        values = rows["value"]
        if metric.removeprefix("training_") in _FRACTIONS:
            factor = 0.01 if values.max() > 1 + 1e-9 else 1.0  # whatever the header says
            mixed = factor < 1 and values.median() <= 1
            if mixed or values.min() < 0 or values.max() > 100:
                raise InputError(f"{file}: {given!r} must be all fractions or all percentages.")
        scores.loc[rows.index, "metric"], scores.loc[rows.index, "value"] = metric, values * factor
    return scores


def _with_distinct_names(scores: pd.DataFrame) -> pd.DataFrame:
    """Tell Weka's schemes apart by their options where needed, and refuse to pool two models."""
    varies = scores.groupby("algorithm")["options"].transform("nunique") > 1
    scores.loc[varies, "algorithm"] = (scores["algorithm"] + " " + scores["options"]).str.strip()
    repeated = scores[scores.duplicated(SCORE_COLUMNS[:-1], keep=False)]
    if len(repeated):
        first = repeated.iloc[0]
        raise InputError(
            f"Model {first['algorithm']!r} has fold {first['fold']} twice, in "
            f"{' and '.join(repeated['file'].unique())}. Tell models apart with --names or a model "
            "column, and repeats with a repeat column."
        )
    return scores
