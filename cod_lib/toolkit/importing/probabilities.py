"""Tell which model and class each column of probabilities belongs to, and check them."""

from collections.abc import Sequence
from itertools import product
from os.path import commonprefix
from typing import NamedTuple

import numpy as np
import pandas as pd

from cod_lib.core import InputError, Label, find_class, join_names, resolve_class, warn

_ROUNDING = 0.025  # by which a row may miss 1: five classes, written with two decimals
_PAIRS = [("0", "1"), ("False", "True")]


class Probabilities(NamedTuple):
    classes: list[str]
    positive: str | None
    values: dict[str, np.ndarray]  # by model: a column per class, and NaN in a row without answer

    def labels(self) -> pd.DataFrame:
        """The likeliest class. Of two, the positive one is said from one half up."""
        columns = {}
        for model, values in self.values.items():
            codes = values.argmax(axis=1)
            if len(self.classes) == 2 and self.positive is not None:
                codes[values[:, 0] == values[:, 1]] = self.classes.index(self.positive)
            codes[np.isnan(values[:, 0])] = -1
            columns[model] = pd.Categorical.from_codes(codes, pd.Index(self.classes))
        return pd.DataFrame(columns)


def read_probabilities(
    table: pd.DataFrame, truth: pd.Series | None, positive: Label | None, known: Sequence[str] = ()
) -> Probabilities:
    """`table` holds floats, under MODEL for the positive class or MODEL:CLASS.

    `truth` is text. Without it, the classes may be `known` from other cases.
    """
    for name, column in table.items():
        if len(outside := column[(column < 0) | (column > 1)]):
            raise InputError(
                f"{name!r} holds {outside.iloc[0]:.10g}, and a probability is from 0 to 1. Convert "
                "percentages or logits first. If it is no model, see `by` and `drop`."
            )
    true = list(known) if truth is None else sorted(truth.unique())
    models = _by_model(table, true)
    named = (label for own in models.values() for label in own if label is not None)
    classes = list(dict.fromkeys([*true, *named]))
    if len(classes) < 2:
        classes = _both_classes(classes, positive)
    if is_named := positive is not None:
        positive = resolve_class(positive, classes)
    elif len(classes) == 2 and (find_class(0, classes) or find_class(-1, classes)):
        positive = find_class(1, classes)
    values = {m: _values(table, m, own, classes, positive) for m, own in models.items()}
    if len(classes) == 2 and not known:
        alone = [name for own in models.values() if len(own) == 1 for name in own.values()]
        is_first = None if truth is None else (truth == classes[0]).to_numpy()
        for doubted, doubt in [_confidences(table[alone]), _reversed(values, is_first)]:
            # In one model, that may be just the fault which a comparison should show.
            if len(doubted) == len(alone) > 1 and len(table) >= 20 and not is_named:
                raise InputError(f"{doubt} Name the class that they are for, to go on: `positive`.")
            if doubted:
                warn(doubt)
    return Probabilities(classes, positive, values)


def _both_classes(seen: list[str], positive: Label | None) -> list[str]:
    """For when there is no truth, or it happens to have one class."""
    known = seen if positive is None or find_class(positive, seen) else [*seen, str(positive)]
    if len(known) == 2:
        return known
    label = known[0] if known else "1"
    no, yes = _PAIRS[label.isalpha()]
    return [label, {no: yes, yes: no}.get(find_class(label, [no, yes]) or "", f"not {label}")]


def _by_model(table: pd.DataFrame, true: list[str]) -> dict[str, dict[str | None, str]]:
    """For each model, its column for each class. A colon may also be part of a model's name."""
    groups: dict[str, dict[str, str]] = {}
    for name in table:
        model, colon, label = (part.strip() for part in name.rpartition(":"))
        groups.setdefault(model if colon else name, {})[name] = label if colon else ""
    models: dict[str, dict[str | None, str]] = {}
    for model, labels in groups.items():
        found = {name: find_class(label, true) for name, label in labels.items()}
        is_whole = len(labels) > 1 and (not true or _sums_to_one(table[list(labels)]).all())
        # Without a beginning and an end that they share, as in prob.yes or P("yes").
        ends = list(labels.values()), [own[::-1] for own in labels.values()]
        shared = (len(commonprefix(own)) + 1 for own in ends)  # noqa: RUF071 (no paths)
        for start, end in product(*map(range, shared)) if is_whole else []:
            if not any(found.values()):
                cut = {name: own[start : len(own) - end] for name, own in labels.items()}
                found = {name: find_class(own, true) for name, own in cut.items()}
        if not (is_whole or any(found.values())):
            models |= {name: {None: name} for name in labels}
            continue
        models[model] = {found[name] or label: name for name, label in labels.items()}
        strange = true and not all(found.values()) and not set(true) <= set(models[model])
        if strange or "" in labels.values() or len(models[model]) < len(labels):
            raise InputError(
                f"The columns {list(labels)[:5]} must each name another class, after the colon or "
                f"in a model's own file. The true classes are {true[:10]}."
            )
    return models


def _sums_to_one(columns: pd.DataFrame) -> np.ndarray:
    """Or is blank."""
    return ~((columns.sum(axis=1, min_count=1) - 1).abs() > _ROUNDING).to_numpy()


def _values(
    table: pd.DataFrame, model: str, own: dict, classes: list[str], positive: str | None
) -> np.ndarray:
    if len(own) == 1:
        ((label, name),) = own.items()
        if len(classes) != 2:
            raise InputError(
                f"With {len(classes):,} classes, {model!r} needs a probability for each: columns "
                f"such as {model}:{classes[0]}, or a file per model with a column per class."
            )
        if (label := label or positive) is None:
            raise InputError(
                f"Are the probabilities of {classes[0]} or of {classes[1]}? "
                "Say which with `positive`."
            )
        chance = table[name].to_numpy()[:, None]
        # Unrounded, 1 − 0.9 would fall short of a threshold of 0.1.
        return np.where(np.array(classes) == label, chance, (1 - chance).round(15))
    columns = table[list(own.values())]
    total = columns.sum(axis=1, min_count=1).to_numpy()
    if not (is_whole := _sums_to_one(columns)).all():
        raise InputError(
            f"The probabilities of {model!r} sum to {total[is_whole.argmin()]:.4g} for the case "
            f"{table.index[is_whole.argmin()]}, and not to 1. Its columns {list(columns)[:5]} must "
            "be those of all its classes. If they are separate models, rename them without a colon."
        )
    values = np.zeros((len(table), len(classes)))
    values[:, [classes.index(label) for label in own]] = columns.fillna(0)
    # Dividing by a sum that is 1 but for its last digit would move values across a threshold.
    return values / np.where(np.abs(total - 1) < 1e-9, 1, total)[:, None]


def _confidences(columns: pd.DataFrame) -> tuple[list[str], str]:
    doubted = [repr(name) for name, own in columns.items() if own.min() >= 0.5]
    return doubted, (
        f"No value of {join_names(doubted)} is under 0.5, so it may be the confidence in the "
        "predicted class, and not the probability of one class. If so, compare the labels."
    )


def _reversed(values: dict[str, np.ndarray], is_first: np.ndarray | None) -> tuple[list[str], str]:
    """Those that go against the truth, or the other models, by more than chance would."""
    probabilities = pd.DataFrame({model: own[:, 0] for model, own in values.items()})
    usual = probabilities.median(axis=1) if is_first is None else pd.Series(is_first, dtype=float)
    is_judged = (probabilities.count() > 2) & (probabilities.std() > 0) & (usual.std() > 0)
    probabilities = probabilities.loc[:, is_judged]
    with np.errstate(invalid="ignore", divide="ignore"):
        evidence = probabilities.corrwith(usual) * np.sqrt(probabilities.count())
    doubted = list(evidence.index[evidence < -2.5])
    return doubted, (
        f"The probabilities of {', '.join(doubted)} look like those of the other class, as they go "
        f"against {'the other models' if is_first is None else 'the truth'}. Check which was saved."
    )
