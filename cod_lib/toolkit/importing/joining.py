"""From a file per model, or a row per model and case, to one row per case."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from cod_lib.core import InputError, warn
from cod_lib.reading.limits import MOST_CELLS, MOST_MODELS, require_at_most
from cod_lib.settings import Settings

NEEDS_ID = "Name the column that says which case a row is about: `id`."
_SAMPLED, _MOST_REPEATS = ["task", "model", "id"], 120


class Predictions(NamedTuple):
    answers: pd.DataFrame  # a column per model, unless `about` has a column of models
    about: pd.DataFrame  # a column per role: truth, fold, repeat, task, id and any "by NAME"
    gap: str = ""  # words that lead to a missing answer
    name: str = ""  # of the file
    target: str | None = None  # what the user calls the truth
    facts: Mapping[str, dict] = {}  # by task, its `graded` and its `weight`, as `HeldOut` has them


def missing_flags(settings: Settings) -> str:
    return "`missing='drop'`" if settings.regression else "`missing='wrong'` or `missing='drop'`"


def join(parts: Sequence[Predictions], settings: Settings) -> Predictions:
    """Match rows by id, and by task and repeat where all the parts have those."""
    if len(parts) == 1 and "model" not in parts[0].about:
        return parts[0]
    parts = list(_with_samples_as_repeats(parts)) if settings.graded else parts
    parts = [
        part._replace(answers=part.answers.set_axis(cases), about=part.about.set_axis(cases))
        for part, cases in zip(parts, _case_numbers([part.about for part in parts]), strict=True)
    ]
    cases = pd.RangeIndex(1, 1 + max(part.about.index.max() for part in parts))
    ids = _agreed(parts, "id", cases.to_series()) if "id" in parts[0].about else cases.to_series()
    models = [model for part in parts for model in _by_model(part)]
    cells = len(cases) * sum(answers.shape[1] for _, answers in models)
    require_at_most(cells, MOST_CELLS, "cells", "The table")
    _check_ids(models, ids, settings)
    answers = pd.concat([answers.reindex(cases) for _, answers in models], axis=1)
    if len(twice := answers.columns[answers.columns.duplicated()]):
        raise InputError(f"Two files give a model called {twice[0]}. Rename one.")
    roles = dict.fromkeys(role for part in parts for role in part.about if role != "model")
    about = pd.DataFrame({role: _agreed(parts, role, ids) for role in roles})
    answers, about = (own.reset_index(drop=True) for own in (answers, about))
    return Predictions(answers, about, next((part.gap for part in parts if part.gap), ""))


def _with_samples_as_repeats(parts: Sequence[Predictions]) -> Iterator[Predictions]:
    """A model may answer one question several times. Fewer samples come round again."""
    asked = {
        number: part.about.reset_index(drop=True).groupby([*part.about.filter(_SAMPLED)])["id"]
        for number, part in enumerate(parts)
        if "id" in part.about and not part.answers.empty
    }
    counts = {int(count) for samples in asked.values() for count in samples.size()}
    if (repeats := math.lcm(*counts)) > max(_MOST_REPEATS, *counts, 0):
        warn("The numbers of samples differ, so some count once more than others.")
        repeats = max(counts)
    for number, part in enumerate(parts):
        if number not in asked or (len(counts) == 1 and "repeat" in part.about):
            yield part
            continue
        place, count = map(np.asarray, (asked[number].cumcount(), asked[number].transform("size")))
        repeat, rows = np.nonzero(np.arange(repeats)[:, None] % count == place)
        about = part.about.iloc[rows].assign(repeat=repeat)
        yield part._replace(answers=part.answers.iloc[rows], about=about)


def _case_numbers(abouts: list[pd.DataFrame]) -> list[np.ndarray]:
    key = [role for role in ("task", "repeat", "id") if all(role in about for about in abouts)]
    if "id" in key:
        stacked = pd.concat(about[key] for about in abouts)
        numbers = 1 + stacked.groupby(key, sort=False, observed=True).ngroup().to_numpy()
        return np.split(numbers, np.cumsum([len(about) for about in abouts[:-1]], dtype=int))
    for about in abouts:
        if "truth" not in about or {"id", "model"} & {*about} or len(about) != len(abouts[0]):
            raise InputError(f"The models' rows must be matched. {NEEDS_ID}")
    warn("The files have no ids, so rows are matched by position. Their truths must be equal.")
    return [1 + np.arange(len(about)) for about in abouts]


def _by_model(part: Predictions) -> Iterator[tuple[str, pd.DataFrame]]:
    """Several columns of a model's answers are those of classes, and become MODEL:CLASS."""
    answers, is_single = part.answers, part.answers.shape[1] == 1
    if "model" not in part.about:
        names = [part.name] if is_single else [f"{part.name}: {column}" for column in answers]
        yield part.name, answers.set_axis(names, axis=1)
        return
    require_at_most(part.about["model"].nunique(), MOST_MODELS, "models", "The column of models")
    endings = [""] if is_single else [f":{name.rpartition(':')[2]}" for name in answers.columns]
    for model, own in answers.groupby(part.about["model"].to_numpy(), sort=False):
        if not own.empty and isinstance(own.dtypes.iloc[0], pd.CategoricalDtype):
            own = own.apply(lambda labels: labels.cat.remove_unused_categories())
        yield str(model), own.set_axis([f"{model}{ending}" for ending in endings], axis=1)


def _check_ids(models: list[tuple[str, pd.DataFrame]], ids: pd.Series, settings: Settings) -> None:
    answering = [(name, answers.index) for name, answers in models if not answers.empty]
    answers_by_case = sum(ids.index.isin(cases).astype(int) for _, cases in answering)
    for name, answers in models:
        if len(twice := ids[answers.index[answers.index.duplicated()]]):
            raise InputError(
                f"{name} has the id {twice.iloc[0]} twice. Remove one, or name the column that "
                "tells them apart with `repeat` or `task`."
            )
    for name, cases in answering:
        if len(answering) > 1 and np.take(answers_by_case, cases - 1).max() == 1:
            raise InputError(
                f"{name} shares no id with another model. Its first is {str(ids[cases[0]])!r}. "
                f"Write the ids alike. {NEEDS_ID}"
            )
        if len(absent := ids.drop(cases)) and not settings.missing:
            raise InputError(
                f"{name} lacks {len(absent):,} of the ids, such as {str(absent.iloc[0])!r}. "
                f"Say what an absent answer means with {missing_flags(settings)}."
            )


def _agreed(parts: Sequence[Predictions], role: str, ids: pd.Series) -> pd.Series:
    """Each case's value. It is enough that one of its rows gives it."""
    given = pd.concat(part.about[role] for part in parts if role in part.about).dropna()
    first = given[~given.index.duplicated()]
    if len(differ := given[given != first.reindex(given.index)]):
        raise InputError(
            f"The rows of the id {ids[differ.index[0]]} differ in {role.removeprefix('by ')}: "
            f"{first[differ.index[0]]} and {differ.iloc[0]}. Correct that, or leave the column "
            "out. If they are different cases, see `id`, `task` and `repeat`."
        )
    return first.reindex(ids.index)
