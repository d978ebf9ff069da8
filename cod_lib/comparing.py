"""Compare predictions that were made anywhere, in one call."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cod_lib.core import InputError, warn
from cod_lib.experiment.run import Run
from cod_lib.reading.formats import folder_names, to_pandas
from cod_lib.reading.parameters import Names, as_names
from cod_lib.settings import Judging, ReadingPredictions, Settings, takes
from cod_lib.storage.provenance import Provenance
from cod_lib.toolkit.comparison import Comparison
from cod_lib.toolkit.importing.conversion import Imported
from cod_lib.toolkit.importing.other_runs import join_runs
from cod_lib.toolkit.importing.sources import as_columns, import_files, import_table
from cod_lib.toolkit.updates import Diff
from cod_lib.toolkit.updates.few_labels import PartialDiff


@takes(ReadingPredictions, Judging)
def compare_predictions(
    predictions: pd.DataFrame, truth: str | ArrayLike | None = None, **options: Any
) -> Comparison:
    """Compare predictions that were made anywhere, from a table with a column per model.

    Parameters
    ----------
    predictions : DataFrame
        A row per case. A table of polars or pyarrow will do too.
    truth : str or array-like, optional
        The true answers: a column's name, or the values. `fold`, `repeat`, `task`, `id` and
        `groups` take values too, and `by` a Series or a DataFrame.
    **options

    Returns
    -------
    Comparison
        With the COD `matrix` and the figures, and given the truth a `ranking` and a `verdict`.

    Examples
    --------
    >>> import pandas as pd
    >>> from cod_lib import compare_predictions
    >>> table = pd.DataFrame({"tree": list("aabb"), "bayes": list("aaba"), "knn": list("abba")})
    >>> compare_predictions(table).matrix
           tree  bayes   knn
    tree   0.00   0.25  0.50
    bayes  0.25   0.00  0.25
    knn    0.50   0.25  0.00
    """
    return _compared(import_table(predictions, {"truth": truth, **options}), [])


@takes(ReadingPredictions, Judging)
def load_predictions(files: Names, truth: str | None = None, **options: Any) -> Comparison:
    """Read predictions from whatever `cod distance` reads, and compare them.

    Wherever a column is named, a dotted path into a JSON record will do too. A run's folder
    opens with the settings that it was made with, and an option overrides one of those.

    Parameters
    ----------
    files : str, Path, or a list of these
        Files of predictions, or the folders of runs or of lm-evaluation-harness.
    truth : str, optional
        The column of true answers. By default one called truth.
    **options

    Returns
    -------
    Comparison
        As from `compare_predictions`.

    Examples
    --------
    >>> import pandas as pd
    >>> from cod_lib import load_predictions
    >>> pd.DataFrame({"tree": list("aabb"), "bayes": list("aaba")}).to_csv("p.csv", index=False)
    >>> load_predictions("p.csv").matrix
           tree  bayes
    tree   0.00   0.25
    bayes  0.25   0.00
    """
    paths = [Path(name).expanduser() for name in as_names(files)]
    given = Settings().updated({"truth": truth, **options}, ReadingPredictions, Judging)
    if given.filter or not any((path / "run.json").is_file() for path in paths):
        return _compared(import_files(paths, given), [path.name for path in paths])
    if given.changed(ReadingPredictions).keys() - {"regression"}:
        raise InputError("A run's folder has no columns to name. Leave those options out.")
    judging = {name: options.get(name) for name in given.values(Judging)}
    result = Run(paths[0]).comparison(**judging) if len(paths) == 1 else _joined(paths, judging)
    if given.regression and result.task.classes:
        raise InputError(f"{paths[0]} holds classes, not numbers. Leave `regression` out.")
    return result


@takes(ReadingPredictions, Judging)
def diff(
    old: ArrayLike | pd.DataFrame,
    new: ArrayLike | pd.DataFrame,
    truth: ArrayLike | None = None,
    by: pd.DataFrame | pd.Series | None = None,
    noise: Sequence[ArrayLike] | pd.DataFrame | None = None,
    *,
    partial_truth: bool = False,
    **options: Any,
) -> Diff:
    """Say whether a new model's predictions beat an old one's, what changes, and where.

    Parameters
    ----------
    old, new : array-like of shape (n_cases,)
        The two models' predictions for the same cases.
    truth : array-like of shape (n_cases,), optional
        The true answers. Without them, only changes are counted.
    by : DataFrame or Series, optional
        Columns that describe the cases, in which to look for segments.
    noise : list of array-like, or DataFrame, optional
        The predictions of retrainings of the old model, to compare the change with.
    partial_truth : bool
        Whether a blank in `truth` is a row that nobody has labelled yet. It may then also be what
        `Diff.to_label` gave, filled in. The result has only the gain in accuracy.
    **options

    Returns
    -------
    Diff
        With the `verdict`, and the tables `quality`, `summary` and `slices`.

    Examples
    --------
    >>> from cod_lib import diff
    >>> update = diff(old=list("aabb"), new=list("abba"), truth=list("aaba"))
    >>> update.summary["value"].to_dict()
    {'changed': 0.5, 'broken': 0.25, 'fixed': 0.25, 'gain': 0.0}
    """
    retrainings: Any = [] if noise is None else noise
    if isinstance(noise, pd.DataFrame | Mapping):
        retrainings = [values for _, values in noise.items()]
    elif len(retrainings) and np.ndim(next(iter(retrainings))) == 0:  # just one model's
        retrainings = [noise]
    retrained = {f"retraining {number}": values for number, values in enumerate(retrainings, 1)}
    about = None if by is None else pd.DataFrame(to_pandas(by))
    table = as_columns({"old": old, "new": new, **retrained}, about)
    if not partial_truth:
        result = compare_predictions(table, truth, by=about, **options)
        return result.diff("old", "new", [*retrained])
    result = compare_predictions(table, by=about, **options | {"map": None})  # it is for the labels
    found = result.diff("old", "new", [*retrained])
    given = result.settings.updated({"map": options.get("map")})
    return PartialDiff(found, _as_sheet(truth, table), given)


def _as_sheet(truth: Any, table: pd.DataFrame) -> pd.DataFrame:
    """A sample that was saved and read again may have its ids in a column."""
    if not isinstance(truth, pd.Series | pd.DataFrame):
        truth = pd.Series(to_pandas(truth))
        truth = truth.set_axis(table.index) if len(truth) == len(table) else truth
    sheet, key = truth.to_frame("truth") if truth.ndim == 1 else truth, table.index.name or "row"
    sheet = sheet.set_index(key) if key in sheet and sheet.index.name is None else sheet
    is_unplaced = sheet.index.equals(pd.RangeIndex(len(sheet))) and sheet.index.name is None
    if "truth" not in sheet or (is_unplaced and len(sheet) != len(table)):
        raise InputError(
            "`truth` needs a label or a blank for each row. Or give a table with a column called "
            "truth, and the rows' ids as its index."
        )
    return sheet


def _compared(imported: Imported, files: list[str]) -> Comparison:
    made = Provenance({"files": files}, dropped=imported.dropped)
    result = Comparison(imported.held_out, imported.settings, made)
    for own in result.left_out:
        warn(own.text)
    return result


def _joined(folders: list[Path], judging: dict[str, Any]) -> Comparison:
    """Several runs side by side, with the settings on which they agree."""
    if strangers := [folder for folder in folders if not (folder / "run.json").is_file()]:
        raise InputError(f"{strangers[0]} is not the folder of a run. Give only runs, or none.")
    if len(runs := dict(zip(folder_names(folders), map(Run, folders), strict=True))) < len(folders):
        raise InputError("A folder is given twice. Name each once.")
    results = {name: run.comparison() for name, run in runs.items()}
    given = Settings(no_rows=any(own.settings.no_rows for own in results.values())).updated(judging)
    for name in (name for name in ("miss_cost", "metric", "positive") if judging[name] is None):
        chosen = {getattr(own.settings, name) for own in results.values()} - {None}
        if len(set(map(str, chosen))) == 1:
            given = given.updated({name: chosen.pop()})
        elif chosen and name == "positive" and (given.threshold, given.flag_share) != (None, None):
            raise InputError("The runs have different positive classes. Choose with `positive`.")
        elif chosen:
            warn(f"The runs differ in `{name}`, so its default is used. Give it, to choose.")
    failures = [
        failure | {"algorithm": f"{name}: {failure['algorithm']}"}
        for name, own in results.items()
        for failure in own.failures
    ]
    held_out = {name: own.held_out for name, own in results.items()}
    tasks = join_runs(held_out, lambda name, task: runs[name].tested(task))
    return Comparison(tasks, given, Provenance(failures=failures))
