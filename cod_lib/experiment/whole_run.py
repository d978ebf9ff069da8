"""Notebook 02's work: fit everything into a run's folder, and say what did not go smoothly."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator

from cod_lib.core.classes import positive_classes as positive_classes
from cod_lib.core.errors import resolve_name
from cod_lib.experiment.cross_validation import Experiment, cross_validate
from cod_lib.experiment.models.preprocessing import NO_PREPROCESSING
from cod_lib.experiment.run import Run
from cod_lib.tasks import Task, task_for_detail


def run_experiment(
    run: Run,
    tasks: Sequence[Task],
    algorithms: Mapping[str, BaseEstimator],
    *,
    detail: str | None = None,
    training_scores: str = "detail",
    **options: object,
) -> Experiment:
    """Cross-validate every algorithm on every task, and make these the run's results.

    It calls `cross_validate` and then `Run.save_experiment`, while other runs are kept out of the
    folder. Only what the run's store lacks is fitted.

    Parameters
    ----------
    run : Run
        The folder that holds the tasks, and gets the predictions.
    tasks : sequence of Task
        From `run.tasks()`.
    algorithms : mapping of str to estimator
        Unfitted scikit-learn models by name, as from `make_algorithms`.
    detail : str, optional
        The task that later notebooks show in detail. By default a small one with two classes.
    training_scores : {"detail", "all", "none"}
        The tasks on which the first repeat also predicts its training folds, to show overfitting.
    **options
        Any keywords of `cross_validate`, such as `repeats`, `folds`, `seed`, `jobs` and `cv`.

    Returns
    -------
    Experiment
        What was done, with the number of fits and any failures.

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
    detail, keywords = task_for_detail(tasks, detail), dict[str, Any](options)
    choices = {"detail": [detail], "all": [task.name for task in tasks], "none": []}
    with_training = choices[resolve_name(str(training_scores), choices, "training_scores")]
    with run.exclusively():
        experiment = cross_validate(tasks, algorithms, run.store, with_training, **keywords)
        run.save_experiment(experiment, detail=detail)
    return experiment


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
    failures = pd.DataFrame(run.record["failures"], columns=["algorithm", "task", "error"])
    prepared = [
        (name, str(how))
        for task in run.analysed()[0]
        for name, how in run.stored(task, "preparation").items()
        if str(how) != NO_PREPROCESSING
    ]
    tables = {
        "These failed. They are left out of all that follows, and are tried again next time.": (
            failures.value_counts(sort=False).to_frame("repeats")
        ),
        "These raised warnings, in so many fits.": pd.DataFrame(run.record.get("warnings", [])),
        "These could not take the table as it is, and were given preprocessing.": pd.DataFrame(
            prepared, columns=["algorithm", "preprocessing"]
        ).drop_duplicates(),
    }
    return {title: table for title, table in tables.items() if len(table)}
