"""The lesson in a class: exercises that answer back, and a folder that may be busy.

An exercise is a function of the student's answers. It raises `_WrongError` with a hint, or
returns what there is to learn from being right. An answer that is still `...` is not marked.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from cod_lib.core import HeldOut, InputError, Map, by_pair, classical_mds, cod, cod_matrix, warn
from cod_lib.display import is_live, say
from cod_lib.measures.pairs import pair_table
from cod_lib.storage.folder import TrackedFolder

_HARMED = "device == 'phone' and age >= 60"


class LessonFolder(TrackedFolder):
    """Where the lesson saves its figures.

    The lesson reads nothing from there, so it goes on without saving while a run holds the folder.

    Parameters
    ----------
    out : str or Path
        The folder.

    Examples
    --------
    >>> import pandas as pd
    >>> from cod_lib.paper import exercises
    >>> folder = exercises.LessonFolder("results/example")
    >>> folder.save_table("mine", pd.DataFrame({"cod": [0.25]}))
    """

    _is_shut = False

    def save_all(self, files: Mapping[str, bytes]) -> None:
        """Save files if the folder is free, and otherwise say once that they are not saved.

        Parameters
        ----------
        files : mapping of str to bytes
            Each file's content, by its path within the folder.
        """
        try:
            if not self._is_shut:
                super().save_all(files)
        except InputError as error:
            self._is_shut = True  # or every figure would wait for the lock, and say so again
            warn(f"The figures are shown, but not saved until you run from the top. {error}")


class _WrongError(Exception):
    """Its message is the hint."""


def _exercise(mark: Callable[..., str]) -> Callable[..., None]:
    @wraps(mark)
    def reply(*answers: Any, **given: Any) -> None:
        if any(answer is ... for answer in answers):
            if is_live():
                say("Put your answer in place of each `...`, and run the cell again.")
            return
        try:
            say("✓ **Right.**", mark(*answers, **given))
        except _WrongError as hint:
            say("✗ **Not yet.**", str(hint))

    return reply


@_exercise
def bounds(nearest: ArrayLike, farthest: ArrayLike, *, better: Sequence[int]) -> str:
    """Mark the exercise on the least and the greatest COD that two error rates allow.

    Parameters
    ----------
    nearest, farthest : list of int
        The answers: ten labels each, of which three are not 0.
    better : list of int
        The labels that they are measured from.

    Returns
    -------
    None
        It shows whether the answer is right, or else a hint.

    Examples
    --------
    >>> from cod_lib.paper import exercises
    >>> exercises.bounds([0] * 10, [0] * 10, better=[1] + [0] * 9)
    ✗ **Not yet.** `nearest` needs 3 labels that are not 0, and has 0.
    """
    for name, answer, end, hint in [
        ("nearest", nearest, 0.2, "Let it make the very mistake that `better` makes."),
        ("farthest", farthest, 0.4, "Let it be right where `better` is wrong."),
    ]:
        labels = _labels(name, answer, len(better))
        mistakes, distance = np.count_nonzero(labels), cod(better, labels)
        _require(mistakes == 3, f"`{name}` needs 3 labels that are not 0, and has {mistakes}.")
        _require(np.isclose(distance, end), f"`{name}` is at {distance:.0%}. {hint}")
    return "The ends are the difference of the error rates and their sum."


@_exercise
def new_patterns(
    seen: float, unseen: float, *, hypotheses: Sequence[BaseEstimator], inputs: Sequence[np.ndarray]
) -> str:
    """Mark the exercise on COD on training patterns and on new ones.

    Parameters
    ----------
    seen, unseen : float
        The answers: the COD on each.
    hypotheses : list of two estimators
        The fitted classifiers.
    inputs : list of two ndarrays
        The training patterns and the new ones.

    Returns
    -------
    None
        It shows whether the answer is right, or else a hint.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from cod_lib.paper import exercises
    >>> from cod_lib.paper.plane import Plane
    >>> X, y = Plane().sample(30)
    >>> bayes = GaussianNB().fit(X, y)
    >>> exercises.new_patterns("none", 0, hypotheses=[bayes, bayes], inputs=[X, X])
    ✗ **Not yet.** `seen` should be one number, such as 0.25.
    """
    old, new = (cod(*(h.predict(X) for h in hypotheses)) for X in inputs)
    _share("seen", seen, old, "Take the mean of `!=` between their predictions for `X`.")
    hint = "Compare the two with each other, not with the truth, and on `X_test`."
    _share("unseen", unseen, new, hint, {old: "That is their COD on `X`. Now take `X_test`."})
    if new == 0:
        return "These classes lie so far apart that new patterns agree too. Try a larger `spread`."
    return f"They look like twins on what they memorised, yet differ on {new:.2%} of the rest."


@_exercise
def two_classes(empty: str) -> str:
    """Mark the exercise on the partition that two classes leave empty.

    Parameters
    ----------
    empty : str
        The answer: the partition's name.

    Returns
    -------
    None
        It shows whether the answer is right, or else a hint.

    Examples
    --------
    >>> from cod_lib.paper import exercises
    >>> exercises.two_classes("CC")
    ✗ **Not yet.** Either can still be right. How many ways are there to be wrong?
    """
    name = str(empty).strip().upper()
    _require(name in ("CC", "CI", "IC", "IS", "IX"), 'Name one of the five in quotes, as in "CC".')
    _require(name != "IS", "Both can still make the same mistake. Can they make different ones?")
    _require(name == "IX", "Either can still be right. How many ways are there to be wrong?")
    return "With one way to be wrong, COD is just CI + IC."


@_exercise
def disguise(disguised: ArrayLike, *, original: np.ndarray) -> str:
    """Mark the exercise on a model that is far from another, yet knows the same.

    Parameters
    ----------
    disguised : array-like of int
        The answer: a label for each pattern.
    original : ndarray of int
        The labels of the other model.

    Returns
    -------
    None
        It shows whether the answer is right, or else a hint.

    Examples
    --------
    >>> import numpy as np
    >>> from cod_lib.paper import exercises
    >>> exercises.disguise([0, 1, 2], original=np.array([0, 1, 2]))
    ✗ **Not yet.** It still agrees with `h1` on 100.0%. Let no class keep its name.
    """
    labels = _labels("disguised", disguised, len(original))
    same = np.mean(labels == original)
    _require(same == 0, f"It still agrees with `h1` on {same:.1%}. Let no class keep its name.")
    pairings = len(set(zip(original, labels, strict=True)))
    is_renaming = pairings == len(set(original)) == len(set(labels))
    _require(is_renaming, "Its COD is 1, but it is no renaming. Give each class one new name.")
    return "COD sees the names of the answers, and not what could be worked out from them."


@_exercise
def overlap(they_move: str) -> str:
    """Mark the exercise on what noise does to COD.

    Parameters
    ----------
    they_move : {"together", "apart"}
        The answer.

    Returns
    -------
    None
        It shows whether the answer is right, or else a hint.

    Examples
    --------
    >>> from cod_lib.paper import exercises
    >>> exercises.overlap("sideways")
    ✗ **Not yet.** Answer "together" or "apart", in quotes.
    """
    word = str(they_move).strip().lower()
    _require(word in ("together", "apart"), 'Answer "together" or "apart", in quotes.')
    _require(word == "apart", "Both get worse, but in the same way? Which can follow the noise?")
    return "The noisier the task, the more the choice of algorithm matters."


@_exercise
def chance(by_chance: float) -> str:
    """Mark the exercise on the COD of two independent models.

    Parameters
    ----------
    by_chance : float
        The answer, as a fraction.

    Returns
    -------
    None
        It shows whether the answer is right, or else a hint.

    Examples
    --------
    >>> from cod_lib.paper import exercises
    >>> exercises.chance(0.01)
    ✗ **Not yet.** `by_chance` is not 0.01. That is how often both are wrong, and then they agree.
    """
    slips = {
        0.2: "That is the most it can be. Now and then both are wrong, and then they agree.",
        0.19: "That is how often at least one is wrong. When both are, they agree.",
        0.09: "That is one of two ways to differ: either may be the one that is wrong.",
        0.01: "That is how often both are wrong, and then they agree.",
        0.82: "That is how often they agree.",
    }
    _share("by_chance", by_chance, 0.18, "They differ when exactly one is wrong.", slips)
    return "Strangers agree on 82% of the patterns, merely by being good."


def suspects() -> pd.DataFrame:
    """Make up the labels of four classifiers, of which two are related.

    Returns
    -------
    DataFrame
        With the columns `truth`, `A`, `B`, `C` and `D`.

    Examples
    --------
    >>> from cod_lib.paper import exercises
    >>> exercises.suspects().shape
    (4000, 5)
    """
    random, size = np.random.default_rng(0), 4000
    truth = random.integers(2, size=size)
    labels = {
        name: truth ^ (random.random(size) < error)
        for name, error in {"A": 0.05, "B": 0.3, "C": 0.05, "D": 0.3}.items()
    }
    labels["D"] = np.where(random.random(size) < 0.6, labels["B"], labels["D"])
    return pd.DataFrame({"truth": truth, **labels})


@_exercise
def relatives(related: tuple[str, str], consistency: float) -> str:
    """Mark the exercise on finding the two `suspects` that are related.

    Parameters
    ----------
    related : tuple of two str
        The answer: their names.
    consistency : float
        And their error consistency.

    Returns
    -------
    None
        It shows whether the answer is right, or else a hint.

    Examples
    --------
    >>> from cod_lib.paper import exercises
    >>> exercises.relatives("A", 0)
    ✗ **Not yet.** Name two of the four, as in ("A", "B").
    """
    table = suspects()
    truth, one_fold = table.pop("truth").to_numpy(), np.zeros((1, len(table)), dtype=int)
    task = HeldOut(list(table), ["0", "1"], table.to_numpy().T[None], truth, one_fold)
    pairs = pair_table({"suspects": task})
    pair = tuple(sorted(re.findall(r"\b[A-D]\b", str(related).upper())))
    _require(pair in list(pairs.index), 'Name two of the four, as in ("A", "B").')
    row = pairs.loc[pair]
    _require(
        pair == pairs["relative_cod"].idxmin(),
        f"Their COD of {row['cod']:.1%} is about what chance gives at their accuracies. "
        "Look for a `relative_cod` well below 1.",
    )
    slips = {row[other]: f"That is their `{other}`." for other in ("cod", "relative_cod")}
    hint = "Read `error_consistency` from the same row of `.pairs`."
    _share("consistency", consistency, row["error_consistency"], hint, slips, within=0.01)
    return f"At {row['cod']:.1%} they are not the nearest, but only they are nearer than chance."


def update() -> pd.DataFrame:
    """Make up users, and their labels before and after an update that harms some of them.

    Returns
    -------
    DataFrame
        With the columns `age`, `device`, `region`, `truth`, `old` and `new`.

    Examples
    --------
    >>> from cod_lib.paper import exercises
    >>> exercises.update().shape
    (12000, 6)
    """
    random, size = np.random.default_rng(0), 12_000
    users = pd.DataFrame(
        {
            "age": random.integers(2, 8, size) * 10,
            "device": random.choice(["desktop", "phone", "tablet"], size),
            "region": random.choice(["east", "north", "south", "west"], size),
            "truth": random.integers(2, size=size),
        }
    )
    # The north gains most, but it is hard, so more answers break there than among the harmed.
    is_harmed = np.asarray(users.eval(_HARMED))
    is_helped = (users["region"] == "north") & ~is_harmed
    old_error = np.where(is_helped, 0.5, 0.02)
    new_error = np.select([is_helped, is_harmed], [0.37, 0.16], 0.02)
    old, new = (users["truth"] ^ (random.random(size) < error) for error in (old_error, new_error))
    return users.assign(old=old, new=new)


@_exercise
def breakage(broken: float) -> str:
    """Mark the exercise on the share of answers that the `update` breaks.

    Parameters
    ----------
    broken : float
        The answer, as a fraction.

    Returns
    -------
    None
        It shows whether the answer is right, or else a hint.

    Examples
    --------
    >>> from cod_lib.paper import exercises
    >>> exercises.breakage(0.5)
    ✗ **Not yet.** `broken` is not 0.5. Count where `old` is right and `new` is not.
    """
    users = update()
    was, now = users["old"] == users["truth"], users["new"] == users["truth"]
    gain, right = now.mean() - was.mean(), (was & ~now).mean()
    slips = {
        (was != now).mean(): "That is all that changed, for better or worse.",
        (now & ~was).mean(): "That is the share that was fixed. Are old and new swapped?",
        gain: "That is the gain: what was fixed less what was broken.",
        1 - now.mean(): "That is the new error rate, and some of those were wrong before.",
    }
    _share("broken", broken, right, "Count where `old` is right and `new` is not.", slips)
    return f"Accuracy rises by {100 * gain:.1f} points, and yet {right:.1%} of the answers break."


@_exercise
def harmed(rule: str) -> str:
    """Mark the exercise on the users whom the `update` harms.

    Parameters
    ----------
    rule : str
        The answer: a pandas query.

    Returns
    -------
    None
        It shows whether the answer is right, or else a hint.

    Examples
    --------
    >>> from cod_lib.paper import exercises
    >>> exercises.harmed("people")
    ✗ **Not yet.** Give a query on `age`, `device` or `region`, as in `"region == 'east'"`.
    """
    users = update()
    try:
        chosen = users[["age", "device", "region"]].query(rule).index
    except Exception:  # pandas has many ways to refuse a query
        raise _WrongError(
            """Give a query on `age`, `device` or `region`, as in `"region == 'east'"`."""
        ) from None
    planted = users.query(_HARMED)
    found = len(chosen.intersection(planted.index))
    hint = "Look for the `measure` called `worse`: where most answers break, more may be fixed."
    _require(found >= 0.9 * len(planted), f"That misses many of those who are harmed. {hint}")
    _require(found >= 0.9 * len(chosen), "They are among those, with many others. Add a condition.")
    old, new = ((planted[name] == planted["truth"]).mean() for name in ("old", "new"))
    return f"For these {len(planted)} users, accuracy falls from {old:.0%} to {new:.0%}."


@_exercise
def few_labels(gain: float) -> str:
    """Mark the exercise on the gain that labelled disagreements show.

    Parameters
    ----------
    gain : float
        The answer, as a fraction.

    Returns
    -------
    None
        It shows whether the answer is right, or else a hint.

    Examples
    --------
    >>> from cod_lib.paper import exercises
    >>> exercises.few_labels(0.4)
    ✗ **Not yet.** `gain` is not 0.4. That is its lead where they disagree.
    """
    slips = {0.4: "That is its lead where they disagree.", 0.004: "The 100 stand for all 500."}
    _share("gain", gain, 0.02, "On what share can one be right and the other wrong?", slips)
    return "A label says which is better only where the two disagree."


@_exercise
def own_map(
    predictions: pd.DataFrame, matrix: pd.DataFrame, points: ArrayLike, *, truth: np.ndarray
) -> str:
    """Mark the exercise on going from models to a map.

    Parameters
    ----------
    predictions : DataFrame
        The first answer: a column of held-out labels per model.
    matrix : array-like of shape (n_models, n_models)
        The second: their COD matrix.
    points : array-like of shape (n_models, 2)
        The third: their places on a map.
    truth : ndarray
        The true classes.

    Returns
    -------
    None
        It shows whether the answer is right, or else a hint.

    Examples
    --------
    >>> import numpy as np
    >>> from cod_lib.paper import exercises
    >>> exercises.own_map([], [], [], truth=np.array([0, 1]))
    ✗ **Not yet.** `predictions` should be a DataFrame with a row per pattern.
    """
    is_table = isinstance(predictions, pd.DataFrame) and len(predictions) == len(truth)
    _require(is_table, "`predictions` should be a DataFrame with a row per pattern.")
    _require(predictions.shape[1] > 2, "`predictions` needs a column for each of the models.")
    are_labels = predictions.isin(truth).all(axis=None)
    _require(are_labels, "`predictions` should hold labels, not probabilities.")
    all_err = predictions.ne(truth, axis=0).any().all()
    _require(all_err, "One is never wrong, so it has seen these patterns. Use `cross_val_predict`.")
    right, size = cod_matrix(predictions), predictions.shape[1]
    given = _table("matrix", matrix, size, size)
    _require(not np.allclose(given, 1 - right), "`matrix` holds how often two agree, not differ.")
    _require(np.allclose(given, right, atol=1e-3), "Each cell of `matrix` is `np.mean(a != b)`.")
    drawn = Map(pd.DataFrame(_table("points", points, size, 2), right.index), right)
    _require(
        drawn.stress <= 1.2 * classical_mds(right).stress + 0.02,
        "The distances between the `points` are not those of `matrix`. `eigh` puts the largest "
        "eigenvalues last, and each eigenvector is scaled by the root of its eigenvalue.",
    )
    first, second = by_pair(right).idxmin()
    return f"That is the paper's whole method. Your closest pair is {first} and {second}."


def _numbers(answer: Any, hint: str, shape: tuple[int, ...]) -> np.ndarray:
    try:
        numbers = np.asarray(answer, dtype=float).squeeze()  # a Series of one is a number too
    except (TypeError, ValueError):
        raise _WrongError(hint) from None
    _require(numbers.shape == shape and np.isfinite(numbers).all(), hint)
    return numbers


def _table(name: str, answer: Any, rows: int, columns: int) -> np.ndarray:
    hint = f"`{name}` should be a table of numbers, with {rows} rows and {columns} columns."
    return _numbers(answer, hint, (rows, columns))


def _require(is_right: Any, hint: str) -> None:
    if not is_right:
        raise _WrongError(hint)


def _labels(name: str, answer: Any, size: int) -> np.ndarray:
    hint = f"`{name}` should be a list or an array of {size:,} labels, each a whole number."
    labels = _numbers(answer, hint, (size,))
    _require((labels == labels.round()).all(), hint)
    return labels.astype(int)


def _share(
    name: str,
    answer: Any,
    right: float,
    hint: str,
    slips: Mapping[float, str] | None = None,
    within: float = 0.001,
) -> None:
    """Accept a fraction near `right`. `slips` has a hint for each likely wrong value."""
    value = _numbers(answer, f"`{name}` should be one number, such as 0.25.", ()).item()
    if abs(value - right) <= within:
        return
    _require(abs(value / 100 - right) > within or value < 1, f"Give `{name}` as a fraction of 1.")
    known = (words for slip, words in (slips or {}).items() if abs(value - slip) <= within)
    raise _WrongError(f"`{name}` is not {value:.3g}. {next(known, hint)}")
