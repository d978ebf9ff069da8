"""Tell what each column of a table of predictions is for, whether a file or a DataFrame."""

from typing import Any

import numpy as np
import pandas as pd

from cod_lib.core import InputError, look_like_scores, warn
from cod_lib.reading import column_types
from cod_lib.reading.numbers import readings
from cod_lib.reading.parameters import in_query
from cod_lib.reading.table import Table
from cod_lib.settings import Settings
from cod_lib.toolkit.importing.column_names import SUBSET, find_roles, key_of
from cod_lib.toolkit.importing.joining import NEEDS_ID, Predictions
from cod_lib.toolkit.importing.label_codings import advice_for_scores, advice_if_not_a_model

Roles = dict[str, str]  # the column for each of truth, fold, repeat, task, id, model and "by NAME"


def read_table(
    table: Table, given: Roles, settings: Settings, truth: np.ndarray | None, rows: pd.Index
) -> Predictions:
    """`truth` has the true labels as numbers, which tells fractional classes from scores.

    `rows` numbers a file's rows. Those of a DataFrame keep their index.
    """
    roles, models = _roles_and_models(table, given, settings)
    rows = table.frame.index if table.by_value else rows
    answers = pd.DataFrame({name: _answers(table, name, truth, settings) for name in models}, rows)
    about = {role: _role(table, role, name, settings) for role, name in roles.items()}
    gaps = (table.place(name, own.isna()) for name, own in answers.items() if own.hasnans)
    gap = next((f"{place} is blank, or marked as missing. " for place in gaps), "")
    return Predictions(answers, _with_carets_repeats(pd.DataFrame(about, rows)), gap)


def find_column(table: Table, typed: str | None) -> str | None:
    return table.column(typed) if typed and typed.lower() in map(str.lower, table.frame) else None


def label_values(labels: pd.Categorical) -> np.ndarray:
    """Each distinct label as a number or NaN, and then NaN for a missing one."""
    found = (next(iter(readings(text).values()), None) for text in labels.categories)
    return np.array([*found, None], dtype=float)


def _roles_and_models(table: Table, given: Roles, settings: Settings) -> tuple[Roles, list[str]]:
    columns = settings.columns
    roles = {role: name for role, typed in given.items() if (name := find_column(table, typed))}
    chosen, dropped = ([find_column(table, n) for n in names] for names in (columns, settings.drop))
    free = [name for name in table.frame if name not in [*roles.values(), *chosen, *dropped]]
    for role, name in find_roles(free, only_sure=True).items():
        if role != "row" and role not in given:
            roles[role] = name
        elif role == "row" and "model" in given and "id" not in given:
            roles["id"] = name
    models = [name for name in table.frame if name not in [*roles.values(), *dropped]]
    asked = table.mentioned(settings.where)
    for name in (name for name in models if name not in [*chosen, *asked]):
        _refuse_training_rows(table, name)
    # A column that has only served to select the rows is no model.
    spent = [name for name in asked if name not in chosen and name in models]
    models = [n for n in models if n not in spent or len(table.as_typed(n).categories) > 1]
    if columns:
        models = [name for name in models if name in chosen]
    elif "model" in roles and settings.probabilities:
        models = _named_after_classes(table, models, roles.get("truth"))
    elif "model" not in roles:
        _refuse_long_form(table, models)
    if not (columns or table.by_value):
        models, ids = _without_identifiers(table, models, settings, roles.get("truth"))
        roles |= {"id": ids[0]} if len(ids) == 1 and "id" not in {*given, *roles} else {}
    if "model" in given and "model" not in roles and models:
        table.column(given["model"])  # raises: only a file of truths may lack it
    if "model" in roles and "id" not in roles:
        raise InputError(f"The table has a row per model. {NEEDS_ID}")
    return roles, models


def _refuse_training_rows(table: Table, name: str) -> None:
    """A model's predictions for the rows that it learned from say little about it."""
    cells = table.frame[name]
    if not isinstance(first := cells.iloc[0], str) or not SUBSET.fullmatch(key_of(first)):
        return
    words = [str(word) for word in cells.dropna().unique()]
    training = [word for word in words if "train" in word.lower()]
    if 0 < len(training) < len(words) and all(SUBSET.fullmatch(key_of(word)) for word in words):
        query = " and ".join(f'{in_query(name)} != "{word}"' for word in training)
        raise InputError(
            f"{table.name} has training rows too, by its column {name!r}. Leave them out with "
            f"`where={query!r}`. If they do belong, pass `by={[name]!r}` or `drop={[name]!r}`."
        )


def _named_after_classes(table: Table, names: list[str], truth: str | None) -> list[str]:
    """The others are spare. Without the truth, it goes by their values."""
    classes = [label.casefold() for label in table.as_typed(truth).categories] if truth else []
    names = [name for name in names if not column_types.is_named_as_id(name)]
    read = {name: table.numbers(name) for name in names if table.frame[name].dtype != object}
    shares = [n for n, (own, words) in read.items() if not (words | (own < 0) | (own > 1)).any()]
    is_whole = np.nansum([read[name][0] for name in shares], axis=0).max(initial=0) < 1.03
    named = [name for name in shares if is_whole or any(k in name.casefold() for k in classes)]
    return named or shares or names


def _refuse_long_form(table: Table, names: list[str]) -> None:
    """A column with a name such as "model", whose words no other column has, names the models."""
    if (name := find_roles(names).get("algorithm")) is None:
        return
    words = table.as_typed(name).categories
    if len(words) < 2 or any(map(readings, words)):
        return
    if not any(table.as_typed(other).isin(words).any() for other in names if other != name):
        raise InputError(
            f"{name!r} seems to name the models, with a row for each. If so, add `model={name!r}`, "
            "and name the columns of the answers (`prediction`) and the cases (`id`). If not, "
            "rename it or leave it out."
        )


def _without_identifiers(
    table: Table, names: list[str], settings: Settings, truth: str | None
) -> tuple[list[str], list[str]]:
    """The models among the columns, and those of the others that could name the cases."""
    models, ids = [], []
    for name in names:
        if _is_identifier(table, name, settings) and not _answers_like(table, name, truth):
            warn(f"Column {name!r} is taken for an identifier, not a model.")
            # A row number says nothing of which case a row is.
            if not name.startswith("Unnamed") and table.as_typed(name).notna().all():
                ids.append(name)
        elif find_roles([name]).keys() & {"fold", "repeat"}:
            raise InputError(
                f"Is {name!r} a model? It may be for `fold` or `repeat`. "
                "Leave it out with `drop`, or name the models' columns with `columns`."
            )
        else:
            models.append(name)
    return models, ids


def _is_identifier(table: Table, name: str, settings: Settings) -> bool:
    is_named = column_types.is_named_as_id(name)
    if name.casefold() == "id" or not (is_named or table.is_unique(name)):
        return name.casefold() == "id"
    has_numbers = settings.probabilities or settings.regression
    if has_numbers and np.nansum(np.modf(table.numbers(name)[0])[0]):  # no id has fractions
        return False
    if not table.is_unique(name):  # but it may name groups
        return len(table.as_typed(name).categories) > 20
    if is_named or len(table.frame) <= 20:
        return is_named
    if has_numbers and not (table.numbers(name)[1].all() or column_types.is_named_as_counter(name)):
        return False  # a regressor's whole numbers may well all differ
    return column_types.column_type(table, name) == column_types.IDENTIFIER


def _answers_like(table: Table, name: str, truth: str | None) -> bool:
    """Whether it often agrees with the truth, or with a column that cannot be another id."""
    cells = table.frame.head(1000)
    cells = cells.loc[:, [np.isscalar(first) for first in cells.iloc[0]]].astype(str)
    ids = [c for c in cells if cells[c].is_unique or column_types.is_named_as_id(c)]
    others = cells[[c for c in cells if c not in ids or c == truth]]
    is_judged = name.casefold() != "id" and len(cells) > 20 and name in cells
    return is_judged and bool((others.eq(cells[name], axis=0).mean() > 0.1).any())


def _answers(table: Table, name: str, truth: np.ndarray | None, settings: Settings) -> Any:
    """A file's labels stay as typed, for `in_one_coding` to spell them all together."""
    if settings.probabilities or settings.regression:
        return _quantities(table, name, settings)
    labels, cells, values = table.as_typed(name), table.frame[name], np.zeros(0)
    if table.by_value and cells.dtype.kind == "f":
        values = cells.dropna().to_numpy(float)
    elif not table.by_value and np.nansum(np.abs(np.modf(numbers := label_values(labels))[0])):
        values = numbers[labels.dropna().codes]
    if look_like_scores(values, truth) and not settings.graded:
        raise InputError(
            f"{table.name}: column {name!r} holds scores, not labels. {advice_for_scores(values)} "
            + advice_if_not_a_model(name)
            + ' If they are labels after all, use astype("category").' * table.by_value
        )
    return cells.array if table.by_value else labels


def _role(table: Table, role: str, name: str, settings: Settings) -> Any:
    """The truth may have gaps so far, as another row or file may fill them."""
    if role == "truth" and settings.regression:
        table.refuse_total(name, values := _quantities(table, name, settings))
        return values
    if table.by_value:
        labels: Any = table.frame[name].array
    elif role.startswith("by ") and (numbers := table.plain_numbers(name)) is not None:
        return numbers
    else:
        labels = table.as_typed(name) if role in ("truth", "model") else table.labels(name)
    is_only_a_name = role == "id" and table.by_value and not settings.model
    if not (role.startswith(("truth", "by ")) or is_only_a_name) and labels.isna().any():
        remedy = "Fill it in, remove the row, or `drop` the column."
        raise InputError(f"{table.place(name, labels.isna())} is blank, or missing. {remedy}")
    if role in ("fold", "repeat") and not table.by_value:
        table.refuse_stray_words(name)
    return labels


def _quantities(table: Table, name: str, settings: Settings) -> np.ndarray:
    """A column of probabilities or of a regressor's numbers, with NaN where it is blank."""
    values, is_word = table.finite(name)
    if is_word.any() and settings.probabilities:  # a model that gives only hard answers
        words = pd.Series(table.labels(name)[is_word]).astype(object)
        values[is_word] = words.map({"True": 1.0, "False": 0.0})
        is_word = is_word & np.isnan(values)
    if is_word.any():
        remedy = "Correct it." if is_word.mean() < 0.5 else advice_if_not_a_model(name)
        raise InputError(f"{table.not_a_number(name, is_word)}. {remedy}")
    return values


def _with_carets_repeats(about: pd.DataFrame) -> pd.DataFrame:
    """Its Fold1.Rep1 is a fold and a repeat."""
    if "fold" not in about or "repeat" in about:
        return about
    codes, folds = about["fold"].factorize()
    parts = folds.astype(str).str.extract(r"^(?P<fold>Fold\d+)\.(?P<repeat>Rep\d+)$")
    if parts["repeat"].hasnans or parts["repeat"].nunique() < 2:
        return about
    if "id" not in about:
        raise InputError(f"The folds are of several repeats, so a case comes again. {NEEDS_ID}")
    return about.assign(**{role: own.to_numpy()[codes] for role, own in parts.items()})
