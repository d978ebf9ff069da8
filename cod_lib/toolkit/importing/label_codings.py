"""Catch columns that name the same classes differently, which would pass for disagreement."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd

from cod_lib.core import RIGHT, WRONG, InputError, warn
from cod_lib.reading.numbers import COMMON_NA, respelt, spelt_alike
from cod_lib.reading.parameters import in_query, split_renaming
from cod_lib.settings import Settings
from cod_lib.toolkit.importing.joining import Predictions

_OPTIONS = re.compile(r"[A-J](,? ?[A-J])*")
_UNLABELLED = re.compile(r"(?i)-\d*|unknown|unlabell?ed|no[ _]?label|todo")
_WORDS = "1/0 1.0/0.0 true/false c/i pass/fail passed/failed correct/incorrect right/wrong yes/no"
GRADES = dict(zip(re.split("[ /]", _WORDS), cycle([RIGHT, WRONG])))


def in_one_coding(
    read: Predictions, settings: Settings, marks: str = ".", by_value: bool = False
) -> Predictions:
    """The labels in one spelling, with `map` applied, and checked.

    Labels that are compared `by_value` stay as they are, unless `map` names them by their text.
    """
    has_classes = "truth" in read.about and not settings.regression
    has_labels = not (settings.probabilities or settings.regression)
    labels = [read.about["truth"].rename(read.target or "truth")] if has_classes else []
    labels += [column for _, column in read.answers.items() if has_labels]
    if settings.map and not labels:
        raise InputError("With `probabilities`, `map` renames the true classes. Give `truth`.")
    if not labels:
        return read
    labels = list(map(_with_blanks_missing, labels)) if by_value else labels
    if by_value and not settings.map:
        table = pd.concat(labels, axis=1)
        _warn_of_strangers(labels[1:], set(labels[0].unique() if has_classes else []))
    else:
        texts = [own.astype("string") for own in labels] if by_value else labels
        table, vouched_for = _recode(texts, settings.map, marks, has_classes)
        # A gap that is about to be refused may hide a label, and so pass for another coding.
        judged = table.iloc[:, : int(has_classes) if settings.missing else None]
        if has_labels and has_classes:
            table = _as_sets_if_they_are(table)
            _check_against_truth(table, vouched_for)
        if has_labels and not settings.graded and judged.notna().all(axis=None):
            _check_codings(table, has_classes, vouched_for)
    if settings.graded:
        grades = pd.DataFrame({name: as_grades(own) for name, own in table.items()})
        return read._replace(answers=grades, about=read.about.assign(truth=RIGHT))
    answers = table.iloc[:, int(has_classes) :] if has_labels else read.answers
    about = read.about.assign(truth=table.iloc[:, 0]) if has_classes else read.about
    return read._replace(answers=answers, about=about)


def _with_blanks_missing(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "f" and column.hasnans and (column.dropna() % 1 == 0).all():
        return column.astype("Int64")  # it was only the gaps that made them floats
    if column.dtype.kind in "biuf":
        return column
    blanks = [text for text in column.unique() if isinstance(text, str) and not text.strip()]
    column = column.mask(column.isin(blanks)) if blanks else column
    return column.cat.remove_unused_categories() if column.dtype == "category" else column


def _warn_of_strangers(answers: list[pd.Series], classes: set) -> None:
    apart = {str(a.name) for a in answers if len(classes) > 1 and classes.isdisjoint(a.unique())}
    if apart:
        warn(f"No label of {_some(apart)} is a true class. If that is no model, see `by`.")


def _recode(
    labels: list[pd.Series], rules: Sequence[str], marks: str, first_is_truth: bool
) -> tuple[pd.DataFrame, set[str]]:
    """With each [COLUMN:]OLD=NEW applied, and the NEW labels. An empty one means missing."""
    names, arrays = [own.name for own in labels], [pd.Categorical(own) for own in labels]
    scopes = [max((f"{n}:" for n in names if r.startswith(f"{n}:")), default="") for r in rules]
    sides = map(split_renaming, map(str.removeprefix, rules, scopes))
    typed = [pd.Categorical([text]) for pair in sides for text in pair]
    recoded = spelt_alike([*typed, *arrays], marks, arrays[: int(first_is_truth)])
    columns, changes = recoded[len(typed) :], [dict[str, str | None]() for _ in labels]
    olds, news = recoded[: len(typed) : 2], recoded[1 : len(typed) : 2]
    for rule, scope, (old,), (new,) in zip(rules, scopes, olds, news, strict=True):
        meant = [n for n, name in enumerate(names) if scope in ("", f"{name}:")]
        used = [changes[n] for n in meant if old in columns[n].categories]
        if not used:
            raise InputError(f"`map={[rule]!r}`: expected OLD=NEW, with an OLD label that occurs.")
        for own in used:
            own[old] = new or None
    table = pd.DataFrame(dict(enumerate(map(respelt, columns, changes))), labels[0].index)
    vouched_for = {new for own in changes for new in own.values() if new}
    if "NA" not in vouched_for and any("NA" in own.cat.categories for _, own in table.items()):
        ask = "If NA means missing, as in R, pass `map=['NA=']`. If not, pass `map=['NA=NA']`."
        if np.mean([own.eq("NA").mean() for _, own in table.items()]) < COMMON_NA:
            raise InputError(ask)
        warn(f"NA is so common that it is read as a class. {ask}")
    return table.set_axis(names, axis=1), vouched_for


def _as_sets_if_they_are(labels: pd.DataFrame) -> pd.DataFrame:
    """Where a question may have several right options, BA is AB."""
    true = labels.iloc[:, 0].cat.categories
    is_sets = all(_OPTIONS.fullmatch(k) and _in_order(k) == k for k in true[:2000])
    if not (is_sets and any(len(k) > 1 for k in true)):
        return labels
    spelling = {k: _in_order(k) for _, own in labels.items() for k in own.cat.categories}
    if odd := [old for old, new in spelling.items() if old != new]:
        warn(f"The answers are compared as sets of options, so {odd[0]} is {spelling[odd[0]]}.")
    return labels.apply(lambda own: respelt(own.array, spelling))


def _in_order(label: str) -> str:
    letters = iter(sorted(re.findall("[A-Z]", label)))
    return re.sub("[A-Z]", lambda _: next(letters), label) if _OPTIONS.fullmatch(label) else label


def _check_against_truth(labels: pd.DataFrame, vouched_for: set[str]) -> None:
    """Refuse a truth that means "not labelled", grades taken for answers, and permuted codes."""
    truth, models = labels.iloc[:, 0], labels.iloc[:, 1:]
    classes = set(truth.cat.categories)
    said = {label for _, own in models.items() for label in own.cat.categories}
    for label in sorted(classes - said - vouched_for) if len(classes) > 2 else []:
        is_code = label.startswith("-") and sum(k.startswith("-") for k in classes) == 1
        if _UNLABELLED.fullmatch(label) and (is_code or not label.startswith("-")):
            is_number = all(re.fullmatch(r"-?\d+", k) for k in classes)
            query = f"{in_query(str(truth.name))} != " + (label if is_number else f'"{label}"')
            raise InputError(
                f"No model ever says {label}, so as a truth it may mean not labelled. If so, pass "
                f"`where={query!r}`. If not, pass `map={[f'{truth.name}:{label}={label}']!r}`."
            )
    are_grades = {label.lower() for label in said} <= GRADES.keys() and len(classes) > 2
    if are_grades and said - classes - vouched_for:
        raise InputError(
            f"The models say only {_some(said)}, which look like grades, and not like the answers "
            f"{_some(classes)}. If they are, pass `graded` in place of `truth`."
        )
    for name, own in models.items() if 2 < len(classes) <= 100 and len(truth) >= 30 else []:
        if set(own.cat.categories) == classes and not classes & vouched_for:
            _refuse_permuted(str(name), own, truth)


def _refuse_permuted(name: str, said: pd.Series, truth: pd.Series) -> None:
    some = slice(None, None, len(truth) // 5000 + 1)
    said, truth = said.iloc[some].to_numpy(object), truth.iloc[some].to_numpy(object)
    if (right := np.mean(said == truth)) > 0.5:
        return
    counts = pd.crosstab(said, truth)
    meant, then = counts.idxmax(axis=1), counts.max(axis=1).sum() / len(truth)
    if meant.is_unique and then > max(0.6, right + 0.3):
        rules = [f"{name}:{old}={new}" for old, new in meant.items() if old != new]
        raise InputError(
            f"The codes of {name!r} look permuted: it is right in {right:.0%} of the cases, and "
            f"with `map={rules!r}` in {then:.0%}. If they are as meant, pass "
            f"`map={[f'{name}:{meant.index[0]}={meant.index[0]}']!r}`."
        )


def _check_codings(labels: pd.DataFrame, first_is_truth: bool, vouched_for: set[str]) -> None:
    """Raise for a column in another coding. Labels that merely are no class get a warning."""
    used = [(str(name), set(column.cat.categories)) for name, column in labels.items()]
    # Without a truth, the standard is the column that shares labels with the most others.
    reference, classes = max(
        used[:1] if first_is_truth else used,
        key=lambda item: (sum(not item[1].isdisjoint(own) for _, own in used), len(item[1])),
    )
    users = Counter(label for _, own in used for label in own)
    strays: dict[str, set[str]] = {}
    for name, own in used:
        strange = own - classes - vouched_for
        drop = advice_if_not_a_model(name)
        if len(own) > 10 and all(re.fullmatch(r"-?[\d.,]+", label) for label in own | classes):
            drop += " For quantities, add `regression=True`."
        if strange and not own & classes and len(own) != len(classes):
            raise InputError(f"{name!r} has none of the labels of {reference!r}. {drop}")
        if strange and (rules := _likely_mapping(own, classes)):
            changed = [f"{name}:{old}={new}" for old, new in rules.items()][:5]
            kept = [f"{name}:{label}={label}" for label in sorted(strange)][:5]
            raise InputError(
                f"{name!r} has the labels {_some(own)}, but {reference!r} has {_some(classes)}.\n"
                f"Say which is which, as in: `map={changed!r}` (or, if it is a label of "
                f"its own: `map={kept!r}`). {drop}"
            )
        if odd := strange if first_is_truth else {k for k in own - vouched_for if users[k] == 1}:
            strays[name] = odd
    if strays:
        some, models = _some(set().union(*strays.values())), _some(set(strays))
        what = "Never a true class, so counted as wrong" if first_is_truth else "In one model only"
        warn(f"{what}: {some} (from {models}). For a misspelling, see `map`.")


def advice_if_not_a_model(name: str) -> str:
    return (
        f"If it is no model, use `by={[name]!r}` to keep it or `drop={[name]!r}` to leave it out. "
        "If the table has a row per model, see `model` and `prediction`."
    )


def advice_for_scores(values: np.ndarray) -> str:
    numbers = "For a regressor's numbers, add `regression=True`."
    probabilities = "For probabilities, add `probabilities=True`."
    return f"{probabilities} {numbers}" if values.min() >= 0 and values.max() <= 1 else numbers


def _likely_mapping(own: set[str], classes: set[str]) -> dict[str, str]:
    by_folded = {label.casefold(): label for label in classes}
    if recased := [label for label in sorted(own - classes) if label.casefold() in by_folded]:
        return {label: by_folded[label.casefold()] for label in recased}
    if len(own) == len(classes) and all(re.fullmatch(r"-?\d{1,3}", k) for k in own | classes):
        # Such as 1 and 2, or −1 and 1, against 0 and 1. With many, only a shift is likely.
        pairs = dict(zip(sorted(own, key=int), sorted(classes, key=int), strict=True))
        return pairs if len(own) < 10 or len({int(a) - int(pairs[a]) for a in own}) == 1 else {}
    return {} if own & classes else dict(zip(sorted(own), sorted(classes), strict=False))


def _some(labels: set[str]) -> str:
    return ", ".join(sorted(labels)[:5]) + (", ..." if len(labels) > 5 else "")


def as_grades(column: pd.Series) -> pd.Series:
    labels = pd.Categorical(column)
    grades = {label: GRADES.get(str(label).strip().lower()) for label in labels.categories}
    if strange := [str(label) for label, grade in grades.items() if grade is None]:
        raise InputError(
            f"{column.name!r} holds {strange[0]!r}, which is neither right nor wrong. Say which it "
            f"is, as in `map={[strange[0] + '=0']!r}`. If that is no model, see `by` and `repeat`."
        )
    return pd.Series(respelt(labels, grades).set_categories([RIGHT, WRONG]), column.index)
