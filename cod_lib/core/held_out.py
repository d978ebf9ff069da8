"""Held-out predictions: what cross-validation produces, and all that any analysis reads."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cod_lib.core.errors import InputError
from cod_lib.core.prediction_types import Labels, PredictionType, are_probabilities
from cod_lib.core.units import Unit

UNTESTED = -1  # the fold of a case that a user's own split only trains on


@dataclass(frozen=True, eq=False, repr=False)
class HeldOut:
    """What each algorithm predicted for each case of one task, while that case was held out.

    Parameters
    ----------
    algorithms : list of str
        The algorithms' names.
    classes : list of str
        The classes' names. `predicted` and `truth` hold positions in this list. It is empty
        for regression, where they hold numbers.
    predicted : ndarray of shape (n_repeats, n_algorithms, n_cases)
        The predictions. A repeat is one whole cross-validation, on folds of its own.
    truth : ndarray of shape (n_cases,)
        The right answers. If they are unknown, all are −1, or NaN for regression.
    fold : ndarray of shape (n_repeats, n_cases)
        The fold in which each case was held out, or −1 if that repeat did not test it.
    scores : callable, optional
        Given an algorithm's name and a repeat, it returns an array of shape (n_cases,
        n_classes) from `predict_proba` or `decision_function`, or None if there is none. It is
        a function so that these large arrays are read only when they are needed.
    ids : Index, optional
        The user's names for the cases.
    about : DataFrame, optional
        Columns that describe the cases, such as the task's inputs.
    kind : Labels or Numbers
        Whether the predictions are classes or numbers.
    groups : ndarray of shape (n_cases,), optional
        Cases that share a number here, such as one patient's visits, are not independent.
    target : str
        The name of what is predicted.
    training_size : float, optional
        The mean number of cases that a fit learned from, if that is not all the untested ones.
    costs : ndarray of shape (n_classes, n_classes), optional
        By true class, what each answer costs, if the user has said so.
    graded : float, optional
        If it is only known which answers are right, the chance that two wrong ones are alike.
    weight : float
        How much it counts in a score over several tasks.

    Examples
    --------
    Two algorithms on three cases, in one repeat with one test set:

    >>> predicted = np.array([[[0, 1, 1], [0, 0, 1]]])
    >>> truth, fold = np.array([0, 1, 0]), np.array([[0, 0, 0]])
    >>> HeldOut(["tree", "bayes"], ["no", "yes"], predicted, truth, fold)
    HeldOut(1 repeats, 2 algorithms, 3 cases)
    """

    algorithms: list[str]
    classes: list[str]
    predicted: np.ndarray
    truth: np.ndarray
    fold: np.ndarray
    scores: Callable[[str, int], np.ndarray | None] = lambda algorithm, repeat: None
    ids: pd.Index | None = None
    about: pd.DataFrame | None = None
    kind: PredictionType = Labels
    groups: np.ndarray | None = None
    target: str = "the target"
    training_size: float | None = None
    costs: np.ndarray | None = None
    graded: float | None = None
    weight: float = 1

    def __repr__(self) -> str:
        return "HeldOut({} repeats, {} algorithms, {} cases)".format(*self.predicted.shape)

    def folds(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Go through every test fold of every repeat.

        Yields
        ------
        predicted : ndarray of shape (n_algorithms, n_cases_in_fold)
            The predictions for the fold's cases.
        truth : ndarray of shape (n_cases_in_fold,)
            Their right answers.

        Examples
        --------
        >>> [predicted.shape for predicted, truth in example_predictions().folds()]
        [(3, 4), (3, 2)]
        """
        for predicted, fold in zip(self.predicted, self.fold, strict=True):
            for number in np.unique(fold[fold != UNTESTED]):
                test = fold == number
                if test.all():  # spare a copy of what may be gigabytes
                    yield predicted, self.truth
                else:
                    yield predicted.compress(test, axis=1), self.truth[test]

    def table(self, repeat: int = 0) -> pd.DataFrame:
        """Show one repeat as a table, with the classes by name.

        Parameters
        ----------
        repeat : int
            Which repeat, counting from 0.

        Returns
        -------
        DataFrame
            A column per algorithm and a row per tested case. The index has the levels
            `pattern` (the case's id), `fold` and `truth`.

        Examples
        --------
        >>> example_predictions().table().reset_index()
           pattern  fold truth tree bayes  knn
        0        0     0   cat  cat   cat  dog
        1        1     0   cat  cat   dog  cat
        2        2     0   dog  dog   dog  dog
        3        3     0   dog  cat   cat  dog
        4        4     1   cat  cat   dog  cat
        5        5     1   dog  dog   dog  cat
        """
        one = self.repeat(repeat)
        truth, predicted = self.label_names(one.truth), self.label_names(one.predicted[0])
        names = ["pattern", "fold", "truth"]
        index = pd.MultiIndex.from_arrays([one.patterns, one.fold[0], truth], names=names)
        return pd.DataFrame(predicted.T, index, self.algorithms)

    def label_names(self, codes: np.ndarray) -> np.ndarray:
        """Turn positions in `classes` into the classes' names.

        Parameters
        ----------
        codes : ndarray
            Any part of `predicted` or `truth`.

        Returns
        -------
        ndarray
            Of the same shape, with None for an unknown truth. Numbers are returned as they are.

        Examples
        --------
        >>> example_predictions().label_names(np.array([1, 0])).tolist()
        ['dog', 'cat']
        """
        return np.array([*self.classes, None])[codes] if self.classes else codes

    def probabilities(self, algorithm: str, repeat: int = 0) -> np.ndarray | None:
        """Return an algorithm's predicted class probabilities.

        Parameters
        ----------
        algorithm : str
            Its name.
        repeat : int
            Which repeat, counting from 0.

        Returns
        -------
        ndarray of shape (n_cases, n_classes), or None
            None if it has no scores, or if they come from a decision function.

        Examples
        --------
        >>> example_predictions().probabilities("tree") is None
        True
        """
        scores = self.scores(algorithm, repeat)
        is_tested = self.fold[repeat] != UNTESTED
        return scores if scores is not None and are_probabilities(scores[is_tested]) else None

    @property
    def has_truth(self) -> bool:
        """Whether the right answers are known. COD itself does not need them.

        Examples
        --------
        >>> example_predictions().has_truth
        True
        """
        return not np.array_equal(self.truth[0], self.kind.unknown, equal_nan=True)

    @property
    def patterns(self) -> pd.Index:
        """The cases' ids: the user's own, or else 0, 1, 2 and so on.

        Examples
        --------
        >>> example_predictions().patterns.tolist()
        [0, 1, 2, 3, 4, 5]
        """
        return pd.RangeIndex(len(self.truth)) if self.ids is None else self.ids

    @cached_property
    def scale(self) -> float:
        """What distances are divided by: 1 for classes, and the target's SD for numbers.

        Examples
        --------
        >>> example_predictions().scale
        1.0
        """
        return self.kind.scale(self.truth)

    @property
    def unit(self) -> Unit:
        """How this task's distances are shown.

        Examples
        --------
        >>> example_predictions().unit.text(0.375)
        '37.5%'
        """
        return self.kind.unit(self.has_truth)

    def repeat(self, number: int) -> HeldOut:
        """Select one repeat.

        Parameters
        ----------
        number : int
            Which repeat, counting from 0.

        Returns
        -------
        HeldOut
            With that repeat alone, and only the cases that it tested.

        Examples
        --------
        >>> example_predictions().repeat(0).fold
        array([[0, 0, 0, 0, 1, 1]])
        """
        one = replace(
            self,
            predicted=self.predicted[number, None],
            fold=self.fold[number, None],
            scores=lambda algorithm, _: self.scores(algorithm, number),
        )
        is_tested = one.fold[0] != UNTESTED
        return one if is_tested.all() else one.take(np.flatnonzero(is_tested))

    def repeats(self) -> Iterator[HeldOut]:
        """Go through the repeats.

        Yields
        ------
        HeldOut
            Each as `repeat` gives it.

        Examples
        --------
        >>> list(example_predictions().repeats())
        [HeldOut(1 repeats, 3 algorithms, 6 cases)]
        """
        yield from map(self.repeat, range(len(self.fold)))

    def take(self, rows: np.ndarray) -> HeldOut:
        """Select some of the cases.

        Parameters
        ----------
        rows : ndarray of int
            Their positions. One may come more than once, as in a bootstrap sample.

        Returns
        -------
        HeldOut
            With those cases, which keep their ids.

        Examples
        --------
        >>> example_predictions().take(np.array([0, 5])).patterns.tolist()
        [0, 5]
        """

        def scores(algorithm: str, repeat: int) -> np.ndarray | None:
            every_case = self.scores(algorithm, repeat)
            return None if every_case is None else every_case.take(rows, axis=0)

        return replace(
            self,
            predicted=self.predicted.take(rows, axis=2),
            truth=self.truth.take(rows),
            fold=self.fold.take(rows, axis=1),
            scores=scores,
            ids=self.patterns[rows],
            about=None if self.about is None else self.about.take(rows),
            groups=None if self.groups is None else self.groups.take(rows),
        )

    def only(self, algorithms: list[str]) -> HeldOut:
        """Select some of the algorithms.

        Parameters
        ----------
        algorithms : list of str
            Their names.

        Returns
        -------
        HeldOut
            With those algorithms, in that order.

        Examples
        --------
        >>> example_predictions().only(["knn", "tree"]).algorithms
        ['knn', 'tree']
        """
        rows = [self.algorithms.index(name) for name in algorithms]
        return replace(self, algorithms=algorithms, predicted=self.predicted[:, rows])

    def pooled(self) -> HeldOut:
        """Merge the folds of each repeat into one test set.

        Returns
        -------
        HeldOut
            With every tested case in fold 0.

        Examples
        --------
        >>> example_predictions().pooled().fold
        array([[0, 0, 0, 0, 0, 0]])
        """
        return replace(self, fold=self.fold.clip(max=0))

    def without_scores(self) -> HeldOut:
        """Drop the scores, so that an analysis uses the labels alone and reads no large files.

        Returns
        -------
        HeldOut
            In which no algorithm has scores.

        Examples
        --------
        >>> example_predictions().without_scores().scores("tree", 0) is None
        True
        """
        return replace(self, scores=lambda algorithm, repeat: None)


def require_truth(tasks: Mapping[str, HeldOut], what: str) -> None:
    """Refuse an analysis that needs the right answers, if the predictions came without them.

    Parameters
    ----------
    tasks : mapping of str to HeldOut
        Each task's predictions.
    what : str
        The analysis, as the subject of the error message.

    Raises
    ------
    InputError
        If any task has no truth.

    Examples
    --------
    >>> require_truth({"pets": example_predictions()}, "An error rate")
    """
    if not all(task.has_truth for task in tasks.values()):
        raise InputError(f"{what} needs the truth. Give the true classes or values: `truth`.")


def example_predictions() -> HeldOut:
    """Return made-up predictions that are few enough to check by hand.

    Returns
    -------
    HeldOut
        Three algorithms on six cases, in a fold of four and a fold of two.
        `HeldOut.table` shows them.

    Examples
    --------
    >>> example_predictions().algorithms
    ['tree', 'bayes', 'knn']
    """
    tree, bayes, knn = [0, 0, 1, 0, 0, 1], [0, 1, 1, 0, 1, 1], [1, 0, 1, 1, 0, 0]
    return HeldOut(
        algorithms=["tree", "bayes", "knn"],
        classes=["cat", "dog"],
        predicted=np.array([[tree, bayes, knn]]),
        truth=np.array([0, 0, 1, 1, 0, 1]),
        fold=np.array([[0, 0, 0, 0, 1, 1]]),
    )
