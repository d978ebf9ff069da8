"""A task's classes: which really occur, which is the positive one, and which mean no answer."""

from collections.abc import Collection, Mapping
from contextlib import suppress

import numpy as np

from cod_lib.core.errors import InputError, resolve_name
from cod_lib.core.held_out import HeldOut

Label = str | int | float | bool  # a class, as a user names it

RIGHT, WRONG = "(right)", "(wrong)"  # the labels of graded results
_NO_ANSWER = "(no answer from "
_FEWEST_FOR_CURVES = 20


def no_answer(model: str) -> str:
    """Give the label of a model's missing answers. Being its own, it matches no other answer.

    Parameters
    ----------
    model : str
        The model's name.

    Returns
    -------
    str
        The label.

    Examples
    --------
    >>> no_answer("tree")
    '(no answer from tree)'
    """
    return f"{_NO_ANSWER}{model})"


def is_no_answer(label: object) -> bool:
    """Tell whether a label stands for a missing answer.

    Parameters
    ----------
    label : object
        Any label.

    Returns
    -------
    bool
        True for those from `no_answer`.

    Examples
    --------
    >>> is_no_answer(no_answer("tree")), is_no_answer("cat")
    (True, False)
    """
    return isinstance(label, str) and label.startswith(_NO_ANSWER)


def true_classes(task: HeldOut) -> list[str]:
    """List the classes that occur, the rarest first.

    Parameters
    ----------
    task : HeldOut
        One dataset's predictions.

    Returns
    -------
    list of str
        Among equals the last comes first, as 1 before 0.

    Examples
    --------
    >>> from cod_lib.core import example_predictions
    >>> true_classes(example_predictions())
    ['dog', 'cat']
    """
    if not task.has_truth or not task.classes:
        return [label for label in task.classes if not is_no_answer(label)]
    counts = np.bincount(task.truth)
    return [task.classes[k] for k in np.argsort(-counts, kind="stable")[::-1] if counts[k]]


def positive_classes(tasks: Mapping[str, HeldOut], positive: Label | None = None) -> dict[str, str]:
    """Choose each dataset's positive class, which precision, recall and AUC are for.

    Parameters
    ----------
    tasks : mapping of str to HeldOut
        The held-out predictions for each dataset, as from `Run.held_out`.
    positive : str or number, optional
        The class to take wherever it occurs. Elsewhere, and by default, the rarest is taken.

    Returns
    -------
    dict of str to str
        The class, by dataset. For a regression it is empty.

    Examples
    --------
    >>> from cod_lib.core import example_predictions
    >>> positive_classes({"animals": example_predictions()}, "cat")
    {'animals': 'cat'}
    """
    classes = {name: true_classes(task) for name, task in tasks.items()}
    if positive is not None:
        if not any(classes.values()):
            raise InputError("`positive` names a class, and a regression has none. Leave it out.")
        if isinstance(positive, bool) and not any(str(positive) in own for own in classes.values()):
            raise InputError("positive became a boolean, as yes and no do in YAML. Quote it.")
        known = dict.fromkeys(label for own in classes.values() for label in own)
        positive = resolve_class(positive, known)
    return {
        name: positive if positive in own else _rarest(tasks[name]) for name, own in classes.items()
    }


def resolve_class(label: Label, classes: Collection[str]) -> str:
    """Find the class that the user means. papermill turns 1 into 1.0, and 2.50 into 2.5.

    Parameters
    ----------
    label : str, number or bool
        What was given.
    classes : collection of str
        The classes' names.

    Returns
    -------
    str
        One of those.

    Examples
    --------
    >>> resolve_class(1.0, ["0", "1"])
    '1'
    """
    return find_class(label, classes) or resolve_name(str(label), classes, "positive class")


def find_class(label: object, classes: Collection[str]) -> str | None:
    """Find the class that is spelt so, or else the only one with that value.

    Parameters
    ----------
    label : object
        As a value, 1, 1.0 and True are alike, and capitals do not count.
    classes : collection of str
        The classes' names.

    Returns
    -------
    str or None
        One of those, if any fits.

    Examples
    --------
    >>> find_class(2.5, ["1.25", "2.50"]), find_class(3, ["1.25", "2.50"])
    ('2.50', None)
    """
    if str(label) in classes:
        return str(label)
    alike = [name for name in classes if _value(name) == _value(str(label))]
    return alike[0] if len(alike) == 1 else None


def _value(label: str) -> object:
    with suppress(ValueError):
        return float(label)
    return {"true": 1, "false": 0}.get(label.casefold(), label.casefold())


def _rarest(task: HeldOut) -> str:
    """Among many classes, the rarest that has enough cases for its curves to mean something."""
    if len(classes := true_classes(task)) <= 2 or not task.has_truth:
        return next(iter(classes), "")
    counts = np.bincount(task.truth)
    usable = [label for label in classes if counts[task.classes.index(label)] >= _FEWEST_FOR_CURVES]
    return (usable or classes[-1:])[0]
