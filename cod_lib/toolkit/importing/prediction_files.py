"""Predictions that other tools wrote to files: one table, or a file per model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cod_lib.core.errors import InputError, warn
from cod_lib.core.labels import look_like_scores
from cod_lib.reading.file_names import file_stem, folder_names
from cod_lib.reading.formats import as_table
from cod_lib.reading.numbers import with_common_spelling
from cod_lib.reading.table import Table
from cod_lib.toolkit.importing.joining import Predictions, join
from cod_lib.toolkit.importing.label_codings import in_one_coding
from cod_lib.toolkit.importing.options import ImportOptions
from cod_lib.toolkit.importing.prediction_tables import (
    find_column,
    label_values,
    read_table,
    with_columns_checked,
)


def model_names(paths: Sequence[Path]) -> list[str]:
    """After the files, or after their folders if some files share a name."""
    names = [file_stem(path) for path in paths]
    if len(set(names)) == len(names):
        return names
    return folder_names(path.parent / name for path, name in zip(paths, names, strict=True))


def read_prediction_files(paths: Sequence[Path], options: ImportOptions) -> Predictions:
    names = model_names(paths)
    # `truth` FILE:COLUMN is for when the models' files call their answers by the truth's name.
    source, _, column = options.roles.get("truth", "").partition(":")
    if has_source := source in names and bool(column):
        options = replace(options, roles={**options.roles, "truth": column})
    tables = [_with_wekas_folds(as_table(path, options.named_columns)) for path in paths]
    options, truth = with_columns_checked(tables, options), options.roles.get("truth")
    truths = (table.as_typed(name) for table in tables if (name := find_column(table, truth)))
    values = None if options.is_numeric else next(map(label_values, truths), None)
    parts = []
    for name, table in zip(names, tables, strict=True):
        own = options
        if has_source and name == source:
            own = replace(options, roles={"id": "id", **options.roles}, columns=[column])
        elif has_source or (len(tables) > 1 and _is_submission(table, options)):
            own = replace(options, roles={r: c for r, c in options.roles.items() if r != "truth"})
        parts.append(read_table(table, own, values)._replace(name=name))
    *others, widest = sorted(parts, key=lambda part: part.answers.shape[1])
    if truth and len(others) > 1 and all(part.answers.empty for part in others):
        raise InputError(
            f"Several files have no model's column. If their {truth!r} holds answers, name the "
            f"file in which it is the truth, as in `truth={widest.name + ':' + truth!r}`"
        )
    marks = max((table.usual_marks for table in tables), key=len)
    for role in {role for part in parts[1:] for role in part.about} - {"id", "model"}:
        abouts = [part.about for part in parts if role in part.about]
        if role != "truth" or not options.regression:  # so that 1.0 in one file agrees with 1
            typed = [pd.Categorical(about[role]) for about in abouts]
            for about, own in zip(abouts, with_common_spelling(typed, marks, typed), strict=True):
                about[role] = own
    return in_one_coding(join(parts, options), options, marks)


def _is_submission(table: Table, options: ImportOptions) -> bool:
    """Kaggle's layout: ids, and probabilities under the name of the truth."""
    name = find_column(table, options.roles.get("truth"))
    if name is None or not options.probabilities or table.frame.shape[1] != 2:
        return False
    return look_like_scores(table.numbers(name)[0], truth=np.array([0, 1]))


def _with_wekas_folds(table: Table) -> Table:
    """Weka numbers the rows of each test fold from 1, and says no more of the folds."""
    if "inst#" not in table.frame or table.is_unique("inst#") or find_column(table, "fold"):
        return table
    warn("Weka's rows are matched by their order, so its runs need the same data, seed and folds.")
    starts = table.numbers("inst#")[0] == 1
    added = {"fold": np.cumsum(starts), "inst#": range(1, len(starts) + 1)}
    return replace(table, frame=table.frame.assign(**added))
