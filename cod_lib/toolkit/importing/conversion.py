"""From a table of predictions made anywhere to held-out predictions."""

import re
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cod_lib.core import WRONG, HeldOut, Labels, Numbers, encode_labels, is_no_answer, no_answer
from cod_lib.core.errors import InputError, join_names, warn
from cod_lib.reading.limits import MOST_MODELS, require_at_most
from cod_lib.reading.parameters import in_query
from cod_lib.settings import Settings
from cod_lib.toolkit.importing.joining import Predictions, missing_flags
from cod_lib.toolkit.importing.probabilities import Probabilities, read_probabilities

_Rows = dict[str, np.ndarray]  # by task, its row numbers: a line per repeat, a column per case


class Imported(NamedTuple):
    held_out: dict[str, HeldOut]  # with no threshold applied
    settings: Settings  # with `truth` and `positive` filled in, where the import settles them
    dropped: dict[str, pd.DataFrame]  # by task, the cases left out, and which models lack each


def import_predictions(read: Predictions, settings: Settings) -> Imported:
    about, truth, probabilities = read.about, read.about.get("truth"), None
    table = read.answers.set_axis(pd.Index(about["id"])) if "id" in about else read.answers
    if truth is not None and truth.hasnans:
        labelled = f"{in_query(read.target or 'truth')}.notna()"
        raise InputError(
            f"The truth is missing for {truth.isna().sum():,} of {len(truth):,} cases, first "
            f"for {table.index[truth.isna().argmax()]}. `missing` is only for models' answers: "
            f"fill it in, or leave those rows out with `where={labelled!r}`. If you labelled only "
            "rows on which two models disagree, give `partial_truth` to diff instead."
        )
    if settings.probabilities:
        truth = None if truth is None else truth.astype("category").cat.rename_categories(str)
        probabilities = read_probabilities(table, truth, settings.positive)
        table = probabilities.labels().set_axis(table.index)
        classes = [] if truth is None else list(truth.unique())
        if len(classes) == 1 and probabilities.positive not in (None, *classes):
            raise InputError(f"The truth has only one class, {classes[0]!r}. Check that column.")
        settings = replace(settings, positive=probabilities.positive)
    if (models := table.shape[1]) < 2:
        raise InputError(f"COD needs two models' columns, and found only {list(table)}.")
    require_at_most(models, MOST_MODELS, "models", "The table")
    _check_missing(gaps := table.isna(), settings, read.gap)
    if settings.graded and settings.missing == "wrong" and gaps.any(axis=None):
        warn(f"{gaps.sum().sum():,} missing grades count as wrong.")
        table, gaps = table.fillna(WRONG), gaps & False
    rows_of, dropped = _rows_by_task(table.index, about), dict[str, pd.DataFrame]()
    groups = about.get("groups")
    ids_repeat = (table.index[rows[0]].has_duplicates for rows in rows_of.values())
    are_ids = groups is None and not settings.groups and ("id" in about or table.index.name)
    if are_ids and any(ids_repeat):
        warn("Some ids repeat, so rows that share one count as a group. See `groups` and `repeat`.")
        groups = table.index.to_series()
    if settings.missing == "drop":
        rows_of, dropped = _complete(rows_of, gaps)
    columns = [*table.items(), *([] if truth is None else [("truth", truth)])]
    scored = probabilities.classes if probabilities else []
    if settings.regression:
        values, classes = np.array([own for _, own in columns], dtype=float), list[str]()
    else:
        values, classes = _numbered(columns, gaps, scored)
    kind = Numbers if settings.regression else Labels
    fold, tasks = _in_order("fold", about.get("fold"), len(table)), {}
    described = about.filter(regex="^by ").rename(columns=lambda role: role.removeprefix("by "))
    for name, rows in rows_of.items():
        own, labels = values.take(rows, axis=1), classes
        if classes:
            own, labels = _renumbered(own, classes, scored)
        true = np.full(rows.shape, kind.unknown) if truth is None else own[models]
        folds = np.array([np.searchsorted(np.unique(own), own) for own in fold[rows]], fold.dtype)
        if (truth is not None and (true != true[0]).any()) or np.ptp(folds.max(axis=1)):
            raise InputError("Repeats must have the same cases and as many folds. See `id`.")
        if settings.regression and np.ptp(true) == 0:
            raise InputError(
                f"The truth of {name} is always {true[0, 0]:g}, so distances cannot be scaled "
                "by its spread. Check `truth`, or leave that column out (`drop`)."
            )
        ids, predicted = table.index[rows[0]].to_flat_index(), own[:models].swapaxes(0, 1)
        task = HeldOut(list(table.columns), labels, predicted, true[0], folds, ids=ids, kind=kind)
        if probabilities:
            task = replace(task, scores=partial(_scores, probabilities, labels, rows))
        if groups is not None:
            task = replace(task, groups=groups.iloc[rows[0]].factorize(use_na_sentinel=False)[0])
        cases = None if described.empty else described.iloc[rows[0]].set_axis(ids)
        facts = read.facts.get(name, {"graded": 1.0} if settings.graded else {})
        tasks[name] = replace(task, about=cases, target=read.target or task.target, **facts)
    return Imported(tasks, settings, dropped)


def _check_missing(gaps: pd.DataFrame, settings: Settings, first_gap: str) -> None:
    if len(silent := gaps.columns[gaps.all()]):
        raise InputError(f"{silent[0]!r} has no answer at all. Leave it out (`drop`).")
    if not settings.missing and gaps.any(axis=None):
        counts = gaps.loc[:, gaps.any()].sum().sort_values(ascending=False, kind="stable")
        who = join_names((f"{name} {count:,}" for name, count in counts.items()), 4)
        raise InputError(
            f"{first_gap}Missing answers: {gaps.sum().sum():,} ({who}), in "
            f"{gaps.any(axis=1).sum():,} of {len(gaps):,} rows. Say what to do with "
            f"{missing_flags(settings)}."
        )


def _complete(rows_of: _Rows, gaps: pd.DataFrame) -> tuple[_Rows, dict[str, pd.DataFrame]]:
    """The cases that have every answer in every repeat, and what each of the others lacks."""
    kept, dropped, is_missing = {}, {}, gaps.to_numpy()
    for name, rows in rows_of.items():
        lacks = is_missing[rows].any(axis=0)
        if (has_gap := lacks.any(axis=1)).all():
            raise InputError(f"`missing='drop'` leaves nothing of {name}: every row has a gap.")
        kept[name] = rows[:, ~has_gap]
        dropped[name] = pd.DataFrame(lacks[has_gap], columns=gaps.columns)
    return kept, dropped


def _numbered(columns: list, gaps: pd.DataFrame, scored: list[str]) -> tuple[np.ndarray, list[str]]:
    """A row of numbers for each of the named columns, and the label behind each number.

    The `scored` classes, which have probabilities, are there whether or not they are ever said.
    """
    parts = [_codes_and_labels(own) for _, own in columns]
    # Only each column's distinct labels are compared, repeated so that the lengths are equal.
    cycle = np.arange(min(len(gaps), 2 * sum(len(distinct) for _, distinct in parts)))
    named = [(n, own[cycle % len(own)]) for (n, _), (_, own) in zip(columns, parts, strict=True)]
    numbers, found = encode_labels(named)
    said, gapped = list(map(str, found)), np.flatnonzero(gaps.any())
    are_many = len(said) > max(20, len(gaps) / 2, len(scored))
    if are_many and all(k.lstrip("-").isdigit() for k in said):
        warn(f"{len(said):,} numbers are taken for classes. For quantities, add `regression=True`.")
    classes = said + [k for k in [*scored, *map(no_answer, gaps.columns[gapped])] if k not in said]
    numbers = numbers.astype(np.min_scalar_type(len(classes)))
    labels = np.array([own.take(codes) for own, (codes, _) in zip(numbers, parts, strict=True)])
    for row in gapped:
        labels[row, gaps.iloc[:, row]] = classes.index(no_answer(gaps.columns[row]))
    return labels, classes


def _codes_and_labels(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    if column.dtype == "category" and len(column.cat.categories) <= len(column):
        return column.cat.codes.to_numpy(), column.cat.categories
    return pd.factorize(column)


def _renumbered(labels: np.ndarray, classes: list, scored: list) -> tuple[np.ndarray, list]:
    """For one task: the classes that it has, and the `scored` ones, in alphabetical order."""
    used = set(map(classes.index, scored))
    for line in labels:
        used.update(pd.unique(line.ravel()).tolist() if len(used) < len(classes) else [])
    present = sorted(used, key=lambda number: (is_no_answer(classes[number]), classes[number]))
    if present == list(range(len(classes))):
        return labels, classes
    numbers = np.zeros(len(classes), dtype=labels.dtype)
    numbers[present] = np.arange(len(present))
    return np.array([numbers.take(line) for line in labels]), [classes[n] for n in present]


def _scores(
    probabilities: Probabilities, classes: list[str], rows: np.ndarray, model: str, repeat: int
) -> np.ndarray:
    own = probabilities.values[model][rows[repeat]]
    scores = np.zeros((len(own), len(classes)))
    scores[:, pd.Index(classes).get_indexer(probabilities.classes)] = own
    scores[np.isnan(scores)] = 0
    if no_answer(model) in classes:
        scores[:, classes.index(no_answer(model))] = np.isnan(own[:, 0])
    return scores


def _rows_by_task(ids: pd.Index, about: pd.DataFrame) -> _Rows:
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
    is_rising = ids.dtype.kind == "i" and ids.is_unique and ids.is_monotonic_increasing
    only_counts_rows = is_rising and ids.name is None  # `where` leaves gaps in the count
    if only_counts_rows or all(ids[rows].equals(first) for rows in repeats):
        return np.array(repeats)
    if not (first.is_unique and all(first.isin(ids[rows]).all() for rows in repeats)):
        raise InputError(
            "The repeats of a task have different ids, or an id twice. If those only count rows, "
            "leave them out (`drop`, or reset_index(drop=True)) to match the rows by position."
        )
    return np.array([rows[ids[rows].get_indexer(first)] for rows in repeats])
