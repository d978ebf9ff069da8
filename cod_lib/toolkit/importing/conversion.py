"""From a table of predictions made anywhere to held-out predictions."""

import re
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cod_lib.core.classes import is_no_answer, no_answer
from cod_lib.core.errors import InputError, warn
from cod_lib.core.held_out import HeldOut
from cod_lib.core.labels import encode_labels
from cod_lib.core.prediction_types import Labels, Numbers, PredictionType
from cod_lib.reading.limits import MOST_MODELS, require_at_most
from cod_lib.settings import Settings
from cod_lib.toolkit.importing.joining import Predictions, missing_flags
from cod_lib.toolkit.importing.probabilities import Probabilities, read_probabilities


class Imported(NamedTuple):
    held_out: dict[str, HeldOut]  # with no threshold applied
    settings: Settings  # with `truth` and `positive` filled in, where the import settles them
    dropped: dict[str, pd.DataFrame]  # by task, the cases left out, and which models lack each


def import_predictions(read: Predictions, settings: Settings) -> Imported:
    table, about, gap, *_ = read
    table = table.set_axis(pd.Index(about["id"])) if "id" in about else table
    truth, probabilities = about.get("truth"), None
    if truth is not None and truth.hasnans:
        raise InputError(
            f"The truth is missing for {truth.isna().sum():,} of {len(truth):,} cases, first "
            f"for {table.index[truth.isna().argmax()]}. `missing` is only for models' answers: "
            "fill it in, remove those rows, or leave the truth's column out (`drop`)."
        )
    if settings.probabilities:
        truth = None if truth is None else truth.astype("category").cat.rename_categories(str)
        probabilities = read_probabilities(table, truth, settings.positive)
        table = probabilities.labels().set_axis(table.index)
        settings = replace(settings, positive=probabilities.positive)
    if table.shape[1] < 2:
        raise InputError(f"COD needs two models' columns, and found only {list(table)}.")
    require_at_most(table.shape[1], MOST_MODELS, "models", "The table")
    is_missing = table.isna().to_numpy().T
    _check_missing(table, is_missing, settings, gap)
    rows_of = _rows_by_task(table.index, about)
    if "id" in about and any(table.index[rows[0]].has_duplicates for rows in rows_of.values()):
        warn("Some ids repeat, and each row counts as a case of its own. See `repeat` and `task`.")
    dropped = {}
    if settings.missing == "drop":
        for name, rows in rows_of.items():
            lacks = is_missing[:, rows].any(axis=1).T
            dropped[name] = pd.DataFrame(lacks[lacks.any(axis=1)], columns=table.columns)
        rows_of = _complete(rows_of, is_missing.any(axis=0), pd.concat(dropped).sum())
    kind: PredictionType = Numbers if settings.regression else Labels
    if settings.regression:
        columns = [*(own for _, own in table.items()), *([] if truth is None else [truth])]
        values, classes = np.array(columns, dtype=float), list[str]()
    else:
        values, classes = _numbered(table, truth, is_missing, probabilities)
    fold = _in_order("fold", about.get("fold"), len(table))
    described = about.filter(regex="^by ").rename(columns=lambda role: role.removeprefix("by "))
    tasks = {}
    for name, rows in rows_of.items():
        own, its_classes = values.take(rows, axis=1), classes
        if classes:
            own, its_classes = _renumbered(
                own, classes, len(probabilities.classes) if probabilities else 0
            )
        task = _held_out(table, own, its_classes, rows, fold, kind)
        if settings.regression and np.ptp(task.truth) == 0:
            raise InputError(
                f"The truth of {name} is always {task.truth[0]:g}, so distances cannot be scaled "
                "by its spread. Check `truth`, or leave that column out (`drop`)."
            )
        if probabilities:
            task = replace(task, scores=partial(_scores, probabilities, its_classes, rows))
        if not described.empty:
            task = replace(task, about=described.iloc[rows[0]].set_axis(task.ids))
        tasks[name] = replace(task, target=read.target or task.target)
    return Imported(tasks, settings, dropped)


def _check_missing(
    table: pd.DataFrame, is_missing: np.ndarray, settings: Settings, gap: str
) -> None:
    counts = pd.Series(is_missing.sum(axis=1), table.columns)
    counts = counts[counts > 0].sort_values(ascending=False, kind="stable")
    if len(counts) and counts.iloc[0] == len(table):
        raise InputError(f"{counts.index[0]!r} has no answer at all. Leave it out (`drop`).")
    if len(counts) and not settings.missing:
        raise InputError(
            f"{gap}Missing answers: {counts.sum():,} ({_most_missing(counts)}), in "
            f"{is_missing.any(axis=0).sum():,} of {len(table):,} rows. Say what to do with "
            f"{missing_flags(settings)}."
        )


def _complete(
    rows_of: dict[str, np.ndarray], has_gap: np.ndarray, counts: pd.Series
) -> dict[str, np.ndarray]:
    """Without the cases that lack an answer in any repeat."""
    kept = {name: rows[:, ~has_gap[rows].any(axis=0)] for name, rows in rows_of.items()}
    if emptied := [name for name, rows in kept.items() if not rows.size]:
        raise InputError(f"`missing='drop'` leaves nothing of {emptied[0]}: every row has a gap.")
    before, after = (sum(rows.shape[1] for rows in own.values()) for own in (rows_of, kept))
    if after < before:
        share = f"{before - after:,} of {before:,} cases"
        warn(f"Left out for a missing answer: {share} ({_most_missing(counts)}).")
    return kept


def _most_missing(counts: pd.Series) -> str:
    counts = counts[counts > 0].sort_values(ascending=False, kind="stable")
    most = ", ".join(f"{name} {count:,}" for name, count in counts.head(3).items())
    return most + ", ..." * (len(counts) > 3)


def _numbered(
    table: pd.DataFrame, truth: Any, is_missing: np.ndarray, probabilities: Probabilities | None
) -> tuple[np.ndarray, list[str]]:
    """A row of numbers for each model and for any truth, and the label behind each number."""
    columns = [*table.items(), *([] if truth is None else [("truth", truth)])]
    parts = [_codes_and_labels(own) for _, own in columns]
    # Only each column's distinct labels are compared, repeated so that the lengths are equal.
    cycle = np.arange(min(len(table), 2 * sum(len(distinct) for _, distinct in parts)))
    named = [(n, own[cycle % len(own)]) for (n, _), (_, own) in zip(columns, parts, strict=True)]
    numbers, found = encode_labels(named)
    classes = list(map(str, found))
    if probabilities:  # its classes come first, whether or not they are ever said
        order = np.array([probabilities.classes.index(label) for label in classes])
        numbers, classes = order[numbers], [*probabilities.classes]
    elif len(classes) > max(20, len(table) / 2) and all(k.lstrip("-").isdigit() for k in classes):
        warn(
            f"{len(classes):,} numbers are taken for classes. For quantities, add "
            "`regression=True`."
        )
    gapped = np.flatnonzero(is_missing.any(axis=1))
    numbers = numbers.astype(np.min_scalar_type(len(classes) + len(gapped)))
    labels = np.array([own.take(codes) for own, (codes, _) in zip(numbers, parts, strict=True)])
    for row in gapped:
        classes = list(dict.fromkeys([*classes, no_answer(table.columns[row])]))
        labels[row, is_missing[row]] = classes.index(no_answer(table.columns[row]))
    return labels, classes


def _codes_and_labels(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    if column.dtype == "category" and len(column.cat.categories) <= len(column):
        return column.cat.codes.to_numpy(), column.cat.categories
    return pd.factorize(column)


def _renumbered(labels: np.ndarray, classes: list[str], kept: int) -> tuple[np.ndarray, list[str]]:
    """For one task: the classes that it has, and the first `kept`, in alphabetical order."""
    used = set(range(kept))
    for line in labels:
        used.update(pd.unique(line.ravel()).tolist() if len(used) < len(classes) else [])
    present = sorted(used, key=lambda number: (is_no_answer(classes[number]), classes[number]))
    if present == list(range(len(classes))):
        return labels, classes
    numbers = np.zeros(len(classes), dtype=labels.dtype)
    numbers[present] = np.arange(len(present))
    return np.array([numbers.take(line) for line in labels]), [
        classes[number] for number in present
    ]


def _scores(
    probabilities: Probabilities, classes: list[str], rows: np.ndarray, model: str, repeat: int
) -> np.ndarray:
    own = probabilities.values[model][rows[repeat]]
    scores = np.zeros((len(own), len(classes)))
    scores[:, pd.Index(classes).get_indexer(probabilities.classes)] = np.nan_to_num(own)
    if no_answer(model) in classes:
        scores[:, classes.index(no_answer(model))] = np.isnan(own[:, 0])
    return scores


def _rows_by_task(ids: pd.Index, about: pd.DataFrame) -> dict[str, np.ndarray]:
    repeat = _in_order("repeat", about.get("repeat"), len(ids))
    if "task" not in about:
        return {"predictions": _rows_by_repeat(ids, np.arange(len(ids)), repeat)}
    (task,), names = encode_labels([("task", about["task"])])
    rows = pd.Series(task).groupby(task).indices
    return {str(name): _rows_by_repeat(ids, rows[n], repeat) for n, name in enumerate(names)}


def _in_order(role: str, values: pd.Series | None, rows: int) -> np.ndarray:
    """Folds or repeats, numbered from 0 in their own order: Fold2 comes before Fold10."""
    if values is None:
        return np.zeros(rows, dtype=np.uint8)
    (numbers,), names = encode_labels([(role, values)])

    def rank(name: Any) -> Any:
        parts = re.split(r"(^-\d+|\d+)", name) if isinstance(name, str) else [name]
        return [int(part) if position % 2 else part for position, part in enumerate(parts)]

    order = sorted(range(len(names)), key=lambda number: rank(names[number]))
    return np.argsort(order).astype(numbers.dtype)[numbers]


def _rows_by_repeat(ids: pd.Index, in_task: np.ndarray, repeat: np.ndarray) -> np.ndarray:
    """A task's row numbers, with a line per repeat and the same case in each column."""
    repeats = [in_task[own] for own in pd.Series(in_task).groupby(repeat[in_task]).indices.values()]
    if len({len(rows) for rows in repeats}) > 1:
        raise InputError("Every repeat of a task must have the same number of rows.")
    first = ids[repeats[0]]
    only_counts_rows = isinstance(ids, pd.RangeIndex) and ids.name is None
    if only_counts_rows or all(ids[rows].equals(first) for rows in repeats):
        return np.array(repeats)
    if not (first.is_unique and all(first.isin(ids[rows]).all() for rows in repeats)):
        raise InputError(
            "The repeats of a task have different ids, or an id twice. If those only count rows, "
            "leave them out (`drop`, or reset_index(drop=True)) to match the rows by position."
        )
    return np.array([rows[ids[rows].get_indexer(first)] for rows in repeats])


def _held_out(
    table: pd.DataFrame,
    own: np.ndarray,
    classes: list,
    rows: np.ndarray,
    fold: np.ndarray,
    kind: PredictionType,
) -> HeldOut:
    """`own` has a row per column of `table`, and one more if the truth is known."""
    models = table.shape[1]
    is_unlike = len(own) > models and (own[models] != own[models, 0]).any()
    if is_unlike or len({len(np.unique(folds)) for folds in fold[rows]}) > 1:
        raise InputError("Repeats must have the same cases and as many folds. See `id`.")
    truth = own[models, 0] if len(own) > models else np.full(rows.shape[1], kind.unknown)
    ids = table.index[rows[0]].to_flat_index()
    folds = np.array([np.unique(line, return_inverse=True)[1] for line in fold[rows]], fold.dtype)
    predicted = own[:models].swapaxes(0, 1)
    return HeldOut(list(table.columns), classes, predicted, truth, folds, ids=ids, kind=kind)
