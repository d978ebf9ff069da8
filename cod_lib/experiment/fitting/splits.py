"""Which cases each fit learns from and is tested on: our folds, or the user's own split."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator, check_cv

from cod_lib.core import UNTESTED, Labels, stratified_folds
from cod_lib.core.errors import InputError, join_names, require_whole_number
from cod_lib.experiment.fitting.group_folds import group_folds
from cod_lib.tasks import Task

# Whatever `cross_val_score` takes as its `cv`.
Splitter: TypeAlias = int | BaseCrossValidator | Iterable[tuple[np.ndarray, np.ndarray]]


class Split(NamedTuple):
    """One repeat, in which no case is tested twice."""

    fold: np.ndarray  # each case's test fold
    training: Sequence[np.ndarray] | None = None  # for each fold, unless it is all the others

    @property
    def folds(self) -> int:
        return int(self.fold.max()) + 1

    def rows(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each fold, those to train on and those to test."""
        for number in range(self.folds):
            is_test = self.fold == number
            train = self.training[number] if self.training else np.flatnonzero(~is_test)
            yield train, np.flatnonzero(is_test)


def assign_folds(task: Task, folds: int = 10, repeat: int = 0, seed: int = 0) -> np.ndarray:
    """Give each case a test fold, stratified by class, or for regression by decile.

    If the dataset has groups, each group stays whole in one fold.

    Parameters
    ----------
    task : Task
        The dataset.
    folds : int
        The number of folds.
    repeat, seed : int
        Together they decide the shuffle.

    Returns
    -------
    ndarray of shape (n_cases,)
        The fold in which each case is held out, counting from 0.

    Examples
    --------
    >>> import numpy as np
    >>> from cod_lib import load_task
    >>> from cod_lib.experiment import assign_folds
    >>> np.bincount(assign_folds(load_task("iris"), folds=5)).tolist()
    [30, 30, 30, 30, 30]
    """
    require_whole_number("folds", folds, least=2)
    require_whole_number("seed", seed, least=0)
    strata = task.kind.strata(task.y)
    group = None if task.groups is None else pd.factorize(task.groups)[0]
    amount, unit = (len(strata), "rows") if group is None else (group.max() + 1, "groups")
    if folds > amount:
        raise InputError(
            f"Task {task.name} has {amount} {unit}, too few for {folds} folds. Lower `folds`."
        )
    if group is None:
        return stratified_folds(strata, folds, repeat, seed)
    return group_folds(group, strata, folds, repeat, seed)


def split_task(
    task: Task, repeats: int, folds: int, seed: int, cv: Splitter | None = None
) -> list[Split]:
    """A user's own split decides the repeats too."""
    if task.split is None and cv is None:
        return [Split(assign_folds(task, folds, repeat, seed)) for repeat in range(repeats)]
    if task.split is None:
        return _from_splitter(task, cv)
    if cv is not None:
        raise InputError(f"Task {task.name} has a split of its own. Leave out `cv`.")
    return [_forward(task, folds) if task.is_forward else Split(task.split.to_numpy(np.int32))]


def split_cautions(task: Task, splits: list[Split], cv: Splitter | None = None) -> Iterator[str]:
    """The ways in which these splits may flatter the models."""
    if task.split is not None and not task.is_forward:
        yield from _mismatches(task, *next(splits[0].rows()))
    if task.groups is not None and (task.split is not None or cv is not None):
        groups = task.groups.factorize()[0]
        if any(np.isin(groups[test], groups[train]).any() for train, test in splits[0].rows()):
            yield f"In {task.name}, your split trains and tests on the same {task.groups.name}."


def _mismatches(task: Task, train: np.ndarray, test: np.ndarray) -> Iterator[str]:
    """Signs that a test set was cut from the training set, or that its classes are spelt anew."""
    from scipy.special import bdtrc

    rows = pd.util.hash_pandas_object(task.X, index=False)
    copies = np.isin(rows.iloc[test], rows.iloc[train]).sum()
    # Where inputs have few values, rows coincide anyway, as they do within the training set.
    usual = max(rows.iloc[train].duplicated(keep=False).mean(), 1 / len(train))
    if copies > 2 * usual * len(test) and bdtrc(copies - 1, len(test), usual) < 0.001:
        yield (
            f"In {task.name}, {copies:,} of {len(test):,} test rows have the same inputs as a "
            "training row. If they are the same cases, these scores may be far too good."
        )
    if task.kind is Labels and task.split is not None and task.split.max() == 0:
        taught, asked = (set(task.y.iloc[part]) for part in (train, test))
        if new := sorted(map(str, asked - taught)):
            problem = f"In {task.name}, no training row has the test set's {join_names(new)}"
            if asked.isdisjoint(taught):
                known = join_names(sorted(map(str, taught)))
                raise InputError(f"{problem}: they have {known}. Spell the classes alike in both.")
            yield f"{problem}, so every model gets those rows wrong."


def _forward(task: Task, folds: int) -> Split:
    """Blocks of about one size. Each but the first is tested, after training on all before it."""
    require_whole_number("folds", folds, least=1)
    times = np.asarray(task.split)
    order = np.argsort(times, kind="stable")
    block = np.searchsorted(times[order], times) * (folds + 1) // len(times)
    fold = np.unique(block, return_inverse=True)[1].astype(np.int32) - 1
    if fold.max() < 0:
        raise InputError(f"Nearly all of {task.name} has one time, so there is no later block.")
    return Split(fold, [order[fold[order] < number] for number in range(fold.max() + 1)])


def _from_splitter(task: Task, cv: Splitter) -> list[Split]:
    """Whatever `cross_val_score` takes. A test set that overlaps the last ones begins a repeat."""
    given, rows = task.original_table(), np.arange(len(task.y))
    X, y = (given.X, given.y) if given else (task.X, np.asarray(task.y))
    if task.rows_without_class and (hasattr(cv, "test_fold") or isinstance(cv, list)):
        raise InputError(
            f"cv counts rows, but some of {task.name} have no target. Drop them first."
        )
    try:
        with warnings.catch_warnings(action="ignore"):
            splitter = check_cv(cv, y, classifier=task.kind is Labels)
            pairs = [(rows[a], rows[b]) for a, b in splitter.split(X, y, groups_as_given(task))]
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(f"cv cannot split {task.name}: {error}") from None
    if not pairs or any(not (len(a) and len(b)) or np.isin(b, a).any() for a, b in pairs):
        raise InputError("Each split of cv needs rows to train on, and other rows to test.")
    tests = [test for _, test in pairs]
    size = next(size for size in range(len(pairs), 0, -1) if _are_repeats(tests, size))
    splits = []
    for start in range(0, len(pairs), size):
        fold = np.full(len(rows), UNTESTED, dtype=np.int32)
        for number, test in enumerate(tests[start : start + size]):
            fold[test] = number
        splits.append(Split(fold, [train for train, _ in pairs[start : start + size]]))
    return splits


def groups_as_given(task: Task) -> Any:
    """A splitter goes by the groups' order, and as text 10 would come before 2."""
    if (groups := task.groups) is None:
        return None
    numbers = pd.to_numeric(np.asarray(groups), errors="coerce")
    return numbers if pd.Series(numbers).nunique() == groups.nunique() else np.asarray(groups)


def _are_repeats(tests: list[np.ndarray], size: int) -> bool:
    runs = (np.concatenate(tests[start : start + size]) for start in range(0, len(tests), size))
    return size == 1 or (len(tests) % size == 0 and all(np.bincount(r).max() == 1 for r in runs))
