"""What a user's table says about which rows to test: its folds, or a second table."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cod_lib.core.errors import InputError, join_names
from cod_lib.core.held_out import UNTESTED
from cod_lib.reading.table import TEXT, Table

TEST_SET = "(test set)"  # the column that `with_test_set` adds


def read_folds(table: Table, column: str) -> np.ndarray:
    """Folds numbered from 0. As in scikit-learn, −1 is never tested, and nor is "train"."""
    table.refuse_stray_words(column)
    labels = table.labels(column, "is empty. Give every row a fold, or -1 to only train on it.")
    names = labels.categories.str.casefold()
    is_training = names.isin(["train", "training"])
    tested = sorted(labels.categories[~is_training & (names != "-1")], key=lambda n: (len(n), n))
    if is_training.any() and len(tested) > 1:
        raise InputError(
            f"{table.name}: {column!r} has training rows and also {', '.join(tested[:5])}. "
            "Keep one test set, or number the folds."
        )
    if len(names) < 2 and column == TEST_SET:
        raise InputError(f"{table.name} has no value of the target. Both tables need them.")
    if len(names) < 2 or not tested:
        raise InputError(f"{table.name}: {column!r} needs two folds, or train and test.")
    return pd.Index(tested).get_indexer(labels.categories)[labels.codes]


def with_test_set(training: Table, test: Table, spare: list[str]) -> Table:
    """One table, so that both are read alike. The test set need not have the `spare` columns."""
    if lacking := [name for name in training.frame if name not in [*test.frame, *spare]]:
        raise InputError(
            f"The test set, {test.name}, lacks the column {lacking[0]!r}. "
            f"It has {join_names(map(repr, test.frame))}."
        )
    if test.name == training.name:
        test = replace(test, name="the test set")
    frames = [training.frame, test.frame.reindex(columns=training.frame.columns)]
    if not (typed := training.typed and test.typed):
        frames = [f.astype("string").fillna("").astype(TEXT) for f in frames]
    both = pd.concat(frames).set_axis(training.places().append(test.places()))
    both = both.astype(dict.fromkeys(training.frame.select_dtypes("category"), "category"))
    both[TEST_SET] = np.repeat([UNTESTED, 0], list(map(len, frames)))
    marks = max(training.usual_marks, test.usual_marks, key=len)
    return Table(f"{training.name} or {test.name}", both, marks, typed, training.declared)
