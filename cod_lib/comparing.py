"""Compare models in one call, without the notebooks."""

from __future__ import annotations

import shutil
import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cod_lib.core.classes import Label
from cod_lib.core.errors import InputError, warn
from cod_lib.core.held_out import HeldOut
from cod_lib.core.prediction_types import Labels, Numbers
from cod_lib.measures.metrics import resolve_metric
from cod_lib.measures.thresholds import apply_threshold
from cod_lib.reading.column_types import NOT_LEARNED_FROM
from cod_lib.reading.file_names import folder_names
from cod_lib.reading.parameters import Names, as_names
from cod_lib.settings import ReadingPredictions, Settings
from cod_lib.toolkit.comparison import Comparison
from cod_lib.toolkit.importing import Imported, as_columns, import_files, import_table, to_pandas
from cod_lib.toolkit.importing.other_runs import join_runs
from cod_lib.toolkit.updates.diff import Diff

if TYPE_CHECKING:
    from cod_lib.experiment.fitting.splits import Splitter
    from cod_lib.experiment.models.naming import Algorithms
    from cod_lib.tasks.loading import Tasks


def compare(
    tasks: Tasks,
    algorithms: Algorithms = "paper",
    *,
    target: str | None = None,
    groups: str | None = None,
    positive: Label | None = None,
    repeats: int = 10,
    folds: int = 10,
    seed: int = 0,
    jobs: int = -1,
    out: str | Path | None = None,
    date: str | None = None,
    test: str | Path | pd.DataFrame | None = None,
    cv: str | Splitter | None = None,
    regression: bool = False,
    metric: str | None = None,
    threshold: float | None = None,
    flag_share: float | None = None,
    date_format: str | None = None,
) -> Comparison:
    """Cross-validate models on shared folds, and compare their predictions.

    Parameters
    ----------
    tasks : DataFrame, str, Path, Task, or a list of these
        The datasets: tables, files, names of bundled ones, or tasks from `load_task`.
    algorithms : dict of str to estimator, or list
        Unfitted scikit-learn models by name, or a list of models and of short names such as "RF".
        By default the paper's 17.
    target : str, optional
        The column to predict. By default the last.
    groups : str, optional
        A column whose rows must stay together in one fold, such as a patient's id.
    positive : str or number, optional
        The class that precision, recall and AUC are for. By default the rarest.
    repeats : int
        How often the cross-validation is repeated, on new folds.
    folds : int
        The number of folds.
    seed : int
        Decides every random choice.
    jobs : int
        The number of worker processes, or -1 for one per core.
    out : str or Path, optional
        A folder that keeps the predictions, so that another call fits only what is new.
    date : str, optional
        A column of times, to train on the past and test on what follows.
    test : str, Path or DataFrame, optional
        A table to test on, after training on the whole dataset.
    cv : str or splitter, optional
        A column of your own folds, or whatever `cross_val_score` takes. Like `date` and `test`, it
        decides the repeats too.
    regression : bool
        Whether the target is a number.
    metric : str, optional
        The score that ranks the models, such as "auc". By default accuracy or RMSE, or with a rare
        class AUC or balanced accuracy.
    threshold : float, optional
        For two classes, predict `positive` from this probability up.
    flag_share : float, optional
        Or predict it for this share of the cases, those that each model scores highest.
    date_format : str, optional
        How the `date` column is written, as for `strftime`, such as "%d/%m/%y".

    Returns
    -------
    Comparison
        With the COD `matrix`, the `ranking`, the `verdict` and the figures.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from cod_lib import compare
    >>> models = {"bayes": GaussianNB(), "tree": DecisionTreeClassifier(random_state=0)}
    >>> result = compare("wine", models, repeats=1, jobs=1)
    >>> result.matrix.round(2)
           bayes  tree
    bayes   0.00  0.11
    tree    0.11  0.00
    """
    # These bring scikit-learn, which comparing ready-made predictions should not wait for.
    from cod_lib.experiment import Run, make_algorithms
    from cod_lib.experiment.cross_validation import check_experiment, cross_validate
    from cod_lib.experiment.options import ExperimentOptions
    from cod_lib.tasks import load_tasks

    split, cv = (
        (cv, None) if isinstance(cv, str) else (None, list(cv) if isinstance(cv, Iterator) else cv)
    )
    columns: dict = {"groups": groups, "date": date, "split": split, "test": test}
    loaded = load_tasks(tasks, target, regression=regression, date_format=date_format, **columns)
    models = make_algorithms(algorithms, regression=regression)
    resolve_metric(metric, Numbers if regression else Labels)
    if len(models) < 2:
        raise InputError("COD compares algorithms, so give at least two.")
    settings: dict = {"repeats": repeats, "folds": folds, "seed": seed, "jobs": jobs, "cv": cv}
    settings |= {"threshold": threshold, "flag_share": flag_share, "positive": positive}
    check_experiment(loaded, models, ExperimentOptions(**settings, regression=regression))
    for task in loaded:
        if unused := {c: k for c, k in task.read_as.items() if k in NOT_LEARNED_FROM}:
            warn(f"Not learned from in {task.name}: {unused}. See load_task.")
        if task.rows_without_class:
            warn(f"Rows left out for having no class: {task.rows_without_class}")
    run = Run(out or tempfile.mkdtemp(prefix="cod-"))
    if out is None:  # scores are read on demand, so the folder lives as long as its store
        weakref.finalize(run.store, shutil.rmtree, run.folder, ignore_errors=True)
    with run.exclusively():
        run.save_tasks(loaded, target=target)
        experiment = cross_validate(loaded, models, run.store, (), **settings)
        run.save_experiment(experiment)
        run.mark_finished()
    for line in run.failure_summary():
        warn(f"Left out: {line}")
    return Comparison(run.held_out(), run.families, positive, experiment.failures, metric)


def compare_predictions(
    predictions: pd.DataFrame,
    truth: str | ArrayLike | None = None,
    *,
    fold: str | ArrayLike | None = None,
    repeat: str | ArrayLike | None = None,
    task: str | ArrayLike | None = None,
    positive: Label | None = None,
    probabilities: bool = False,
    id: str | ArrayLike | None = None,
    by: Names | pd.Series | pd.DataFrame = (),
    model: str | None = None,
    prediction: str | None = None,
    regression: bool = False,
    missing: str | None = None,
    threshold: float | None = None,
    flag_share: float | None = None,
    metric: str | None = None,
) -> Comparison:
    """Compare predictions that were made anywhere, from a table with a column per model.

    Parameters
    ----------
    predictions : DataFrame
        A row per case. A table of polars or pyarrow will do too.
    truth, fold, repeat, task : str or array-like, optional
        The true answer, test fold, repeat and dataset of each row: the name of a column, or the
        values. A column with one of these four names is taken for that. Repeats must list the same
        cases.
    positive : str or number, optional
        The class that precision, recall and AUC are for. By default the rarest.
    probabilities : bool
        Whether the columns hold the probability of `positive` (by default 1 or True), which is then
        predicted from 0.5 up. With more classes, name the columns MODEL:CLASS.
    id : str or array-like, optional
        What names the cases, if the index does not.
    by : str, list of str, Series or DataFrame
        Columns that describe the cases, in which to look for segments.
    model : str, optional
        For a table with a row per model and case, the column that names the models.
    prediction : str, optional
        For such a table, the column of their answers.
    regression : bool
        Whether the target is a number.
    missing : {"wrong", "drop"}, optional
        Whether a missing answer counts as wrong, or its case is left out. By default it is an
        error.
    threshold : float, optional
        For two classes, predict `positive` from this probability up.
    flag_share : float, optional
        Or predict it for this share of the cases, those that each model scores highest.
    metric : str, optional
        The score that ranks the models, such as "auc". By default accuracy or RMSE, or with a rare
        class AUC or balanced accuracy.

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
    options = dict(locals())
    return _compared(import_table(options.pop("predictions"), options))


def _compared(imported: Imported) -> Comparison:
    held_out, own, dropped = imported
    held_out = apply_threshold(held_out, own.threshold, own.flag_share, own.positive)
    return Comparison(held_out, positive=own.positive, metric=own.metric, dropped=dropped)


def load_predictions(
    files: Names,
    truth: str | None = None,
    *,
    fold: str | None = None,
    repeat: str | None = None,
    task: str | None = None,
    id: str | None = None,
    columns: Names = (),
    drop: Names = (),
    by: Names = (),
    map: Names | Mapping[Label, Label] = (),
    positive: Label | None = None,
    probabilities: bool = False,
    model: str | None = None,
    prediction: str | None = None,
    regression: bool = False,
    missing: str | None = None,
    threshold: float | None = None,
    flag_share: float | None = None,
    metric: str | None = None,
    filter: str | None = None,
) -> Comparison:
    """Read predictions from whatever `cod distance` reads, and compare them.

    Wherever a column is named, a dotted path into a JSON record will do too. `Run.save_predictions`
    hands the result's `held_out` to the notebooks.

    Parameters
    ----------
    files : str, Path, or a list of these
        Files of predictions, or the folders of runs or of lm-evaluation-harness.
    truth, fold, repeat, task : str, optional
        The columns of each row's true answer, test fold, repeat and dataset.
    id : str, optional
        The column that names the cases, and joins several files.
    columns : str or list of str
        If given, only these columns are models.
    drop : str or list of str
        Columns to leave out.
    by : str or list of str
        Columns that describe the cases, in which to look for segments.
    map : dict, or list of str
        Labels to rename, as a dictionary or as "OLD=NEW" and "COLUMN:OLD=NEW".
    positive : str or number, optional
        The class that precision, recall and AUC are for. By default the rarest.
    probabilities : bool
        Whether the columns hold the probability of `positive` (by default 1 or True), which is then
        predicted from 0.5 up. With more classes, name the columns MODEL:CLASS.
    model : str, optional
        For a table with a row per model and case, the column that names the models.
    prediction : str, optional
        For such a table, the column of their answers.
    regression : bool
        Whether the target is a number.
    missing : {"wrong", "drop"}, optional
        Whether a missing answer counts as wrong, or its case is left out. By default it is an
        error.
    threshold : float, optional
        For two classes, predict `positive` from this probability up.
    flag_share : float, optional
        Or predict it for this share of the cases, those that each model scores highest.
    metric : str, optional
        The score that ranks the models, such as "auc". By default accuracy or RMSE, or with a rare
        class AUC or balanced accuracy.
    filter : str, optional
        Which of lm-evaluation-harness's filters to read. By default the first.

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
    options = dict(locals())
    paths = [Path(name).expanduser() for name in as_names(options.pop("files"))]
    settings = Settings(**options)
    if filter is None and any((path / "run.json").is_file() for path in paths):
        if settings.changed(ReadingPredictions).keys() - {"regression"}:
            raise InputError("A run's folder has no columns to name. Leave those options out.")
        held_out, positive = load_runs(paths, settings)
        return Comparison(held_out, positive=positive, metric=metric)
    return _compared(import_files(paths, settings))


def load_runs(folders: list[Path], options: Settings) -> tuple[Mapping[str, HeldOut], Label | None]:
    from cod_lib.experiment.run import Run

    for folder in folders:
        if not (folder / "run.json").is_file():
            raise InputError(
                f"{folder} is not the folder of a run, of Parquet files or of "
                "lm-evaluation-harness's --log_samples. Give only folders of one kind, or files."
            )
    names = folder_names(folders)
    if len(set(names)) < len(names):
        raise InputError("A folder is given twice. Name each once.")
    runs = dict(zip(names, map(Run, folders), strict=True))
    if len(runs) == 1:
        tasks = runs[names[0]].held_out()
    else:
        held_out = {name: run.held_out(at_least=1) for name, run in runs.items()}
        tasks = join_runs(held_out, lambda name, task: runs[name].tested(task))
    if options.regression and next(iter(tasks.values())).classes:
        raise InputError(f"{folders[0]} holds classes, not numbers. Leave `regression` out.")
    if options.threshold is None and options.flag_share is None:
        return tasks, options.positive
    if options.positive is None:  # the class that imported probabilities were of
        saved = {run.record.get("parameters", {}).get("positive") for run in runs.values()} - {None}
        if len(saved) > 1:
            raise InputError("The runs have different positive classes. Choose with `positive`.")
        options = replace(options, positive=next(iter(saved), None))
    return apply_threshold(
        tasks, options.threshold, options.flag_share, options.positive
    ), options.positive


def diff(
    old: ArrayLike | pd.DataFrame,
    new: ArrayLike | pd.DataFrame,
    truth: ArrayLike | None = None,
    by: pd.DataFrame | pd.Series | None = None,
    noise: Sequence[ArrayLike] | pd.DataFrame | None = None,
    **options: Label | ArrayLike | None,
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
    **options
        Keywords of `compare_predictions`, such as `probabilities`, `regression` and `metric`.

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
    keywords: dict = {"by": () if about is None else about, **options}
    comparison = compare_predictions(table, truth, **keywords)
    return comparison.diff("old", "new", list(retrained))
