"""Fit everything into a run's folder, and say what did not go smoothly."""

import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator

from cod_lib.core.errors import InputError, warn
from cod_lib.experiment.cross_validation import check_experiment, cross_validate
from cod_lib.experiment.models.naming import Algorithms, make_algorithms
from cod_lib.experiment.models.preprocessing import NO_PREPROCESSING
from cod_lib.experiment.run import Run
from cod_lib.reading.column_types import NOT_LEARNED_FROM
from cod_lib.settings import Fitting, Judging, ReadingTasks, Settings, takes
from cod_lib.storage.provenance import Provenance
from cod_lib.tasks.loading import Tasks, load_tasks
from cod_lib.tasks.task import Task
from cod_lib.toolkit.comparison import Comparison

_FITTED = ("fingerprints", "families", "catalogued", "descriptions", "training_scores", "failures")
_NOTED = ("warnings", "cautions", "fits_computed", "fits_reused", "seconds")


@takes(ReadingTasks, Fitting, Judging)
def compare(
    tasks: Tasks, algorithms: Algorithms = "paper", *, out: str | Path | None = None, **options: Any
) -> Comparison:
    """Cross-validate models on shared folds, and compare their predictions.

    Parameters
    ----------
    tasks : DataFrame, str, Path, Task, or a list of these
        The datasets: tables, files, names of bundled ones, or tasks from `load_task`.
    algorithms : dict of str to estimator, or list
        Unfitted scikit-learn models by name, or a list of models and of short names such as "RF".
        By default the paper's 17.
    out : str or Path, optional
        A folder that keeps the result, so that another call fits only what is new.
    **options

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
    if isinstance(options.get("cv"), str):  # a column
        options["split"] = options.pop("cv")
    # Only a notebook shows training scores, and they would double the time to predict.
    given = Settings(training_scores="none").updated(options, ReadingTasks, Fitting, Judging)
    loaded = load_tasks(tasks, **given.values(ReadingTasks))
    models = make_algorithms(algorithms, given.sweep, given.regression)
    if len(models) < 2:
        raise InputError("COD compares algorithms, so give at least two.")
    check_experiment(loaded, models, given)
    for task in loaded:
        if unused := [f"{c} ({k})" for c, k in task.read_as.items() if k in NOT_LEARNED_FROM]:
            warn(f"Not learned from in {task.name}: {', '.join(unused)}.")
        if task.rows_without_class:
            warn(f"Rows left out for having no class: {task.rows_without_class}")
    run = Run(out or tempfile.mkdtemp(prefix="cod-"))
    if out is None:  # scores are read on demand, so the folder lives as long as its store
        weakref.finalize(run.store, shutil.rmtree, run.folder, ignore_errors=True)
    with run.exclusively():
        run.save_tasks(loaded, **given.values(ReadingTasks))
        run_experiment(run, loaded, models, **given.values(Fitting, Judging))
        run.mark_finished()
    return run.comparison()


@takes(Fitting, Judging)
def run_experiment(
    run: Run, tasks: Sequence[Task], algorithms: Mapping[str, BaseEstimator], **options: Any
) -> Provenance:
    """Cross-validate every algorithm on every task, and make these the run's results.

    Only what the run's store lacks is fitted. A learner that raises, crashes or runs out of time is
    listed in the `failures`, and the rest goes on.

    Parameters
    ----------
    run : Run
        The folder that holds the tasks, and gets the predictions.
    tasks : sequence of Task
        From `run.tasks()`.
    algorithms : mapping of str to estimator
        Unfitted scikit-learn models by name, as from `make_algorithms`.
    **options

    Returns
    -------
    Provenance
        What was done: its `settings`, `fits_computed`, `fits_reused`, `seconds` and `failures`.

    Examples
    --------
    >>> from cod_lib.tasks import load_tasks
    >>> from cod_lib.experiment import Run, make_algorithms, run_experiment
    >>> run = Run("results/iris")
    >>> run.save_tasks(load_tasks("iris"))
    >>> models = make_algorithms(["NB", "wJ48"])
    >>> run_experiment(run, run.tasks(), models, repeats=1, folds=3, jobs=1).fits_computed
    6
    """
    given = Settings(regression=run.is_regression).updated(options, Fitting, Judging)
    with run.exclusively():
        entries = run.record["tasks"]
        saved = {name: own.get("identity") for name, own in entries.items()}
        # A notebook may alter the tasks that it was handed, as long as those are still the run's.
        if run.tasks_handed_out != entries and saved != {t.name: t.identity() for t in tasks}:
            raise InputError(
                "The tasks have changed since these were loaded. Run this notebook from the top."
            )
        done = cross_validate(tasks, algorithms, run.store, given)
        if not run.record:
            raise InputError(f"{run.folder / 'run.json'} has gone. Start the run again.")
        # Of the ways to judge, those that were not named stay as the run has them.
        judging = {name: value for name, value in given.plain(Judging).items() if name in options}
        facts = {key: getattr(done, key) for key in (*_FITTED, *_NOTED)}
        run.update_record(judging | done.parameters, **facts)
    return done


def diagnostics(run: Run) -> dict[str, pd.DataFrame]:
    """List the models that failed, raised a warning, or needed their inputs preprocessed.

    Parameters
    ----------
    run : Run
        A run whose models have been fitted.

    Returns
    -------
    dict of str to DataFrame
        A table under a sentence that introduces it. It is empty if all went smoothly.

    Examples
    --------
    >>> from cod_lib.tasks import load_tasks
    >>> from cod_lib.experiment import Run, diagnostics, make_algorithms, run_experiment
    >>> run = Run("results/iris")
    >>> run.save_tasks(load_tasks("iris"))
    >>> done = run_experiment(run, run.tasks(), make_algorithms("NB"), repeats=1, jobs=1)
    >>> diagnostics(run)
    {}
    """
    made = run.provenance
    failures = pd.DataFrame(made.failures, columns=["algorithm", "task", "error"])
    prepared = [
        (name, str(how))
        for task in made.datasets
        for name, how in run.stored(task, "preparation").items()
        if str(how) != NO_PREPROCESSING
    ]
    tables = {
        "These failed. They are left out of all that follows, and are tried again next time.": (
            failures.value_counts(sort=False).to_frame("repeats")
        ),
        "These raised warnings, in so many fits.": pd.DataFrame(made.warnings),
        "These could not take the table as it is, and were given preprocessing.": pd.DataFrame(
            prepared, columns=["algorithm", "preprocessing"]
        ).drop_duplicates(),
    }
    return {title: table for title, table in tables.items() if len(table)}
