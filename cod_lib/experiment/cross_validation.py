"""Every algorithm on every task, into a run's folder, fitting only what its store lacks."""

import re
import shutil
import sys
import tempfile
import time
import weakref
from collections.abc import Collection, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn import get_config
from sklearn.base import BaseEstimator, is_regressor

from cod_lib.core import InputError, Numbers, join_names, resolve_class, resolve_name, warn
from cod_lib.experiment import fingerprint
from cod_lib.experiment.fingerprint import digest
from cod_lib.experiment.fitted_models import as_scored, is_fitted
from cod_lib.experiment.fitting.dask_cluster import work_on_cluster
from cod_lib.experiment.fitting.job import Job, Outcome
from cod_lib.experiment.fitting.progress import Progress, announce
from cod_lib.experiment.fitting.splits import Split, split_cautions, split_task
from cod_lib.experiment.fitting.workers import work_locally
from cod_lib.experiment.models import naming
from cod_lib.experiment.models.input_attempts import is_ours, picks_columns
from cod_lib.experiment.models.naming import Algorithms, make_algorithms
from cod_lib.experiment.models.preprocessing import NO_PREPROCESSING, is_prepared, nested_parts
from cod_lib.experiment.run import Run
from cod_lib.measures.metrics import require_suited_metric, resolve_metric
from cod_lib.measures.thresholds import require_two_classes
from cod_lib.settings import Fitting, Judging, ReadingTasks, Settings, takes
from cod_lib.storage.provenance import Provenance
from cod_lib.storage.store import Store, result_key
from cod_lib.tasks import Task, task_for_detail
from cod_lib.tasks.leaks import refuse_telling_dates, telltale_inputs
from cod_lib.tasks.loading import Tasks, is_values, load_tasks, with_arrays
from cod_lib.toolkit.comparison import Comparison

# What a user may have changed by sklearn.set_config, which a worker would not know of.
_CONFIGURED = ("transform_output", "enable_metadata_routing")
_MANY_ROWS = 50_000
_FAILURE = ("task", "algorithm", "repeat", "error")
_Models = Mapping[str, BaseEstimator]
_Raised = tuple[str, str]  # an algorithm, and a warning that it raised


@takes(ReadingTasks, Fitting, Judging)
def compare(
    tasks: Tasks | tuple | np.ndarray,
    algorithms: Algorithms = "paper",
    *,
    out: str | Path | None = None,
    **options: Any,
) -> Comparison:
    """Cross-validate models on shared folds, and compare their predictions.

    Parameters
    ----------
    tasks : DataFrame, str, Path, Task, or a list of these
        The datasets: tables, files, names of bundled ones, or tasks from `load_task`. Or `(X, y)`,
        in any form that `cross_val_score` takes. `target` and `groups` may hold values too.
    algorithms : dict of str to estimator, or list
        Your scikit-learn models by name, or a list of models and of short names such as "RF".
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
    listed = algorithms.values() if isinstance(algorithms, Mapping) else algorithms
    listed = listed if isinstance(listed, Collection) else [listed]
    is_pair = isinstance(tasks, tuple) or is_values(options.get("target"))
    if is_pair and all(isinstance(own, BaseEstimator) and is_regressor(own) for own in listed):
        options.setdefault("regression", True)
    held, options = with_arrays(tasks, options)
    # Only a notebook shows training scores, and they would double the time to predict.
    given = Settings(training_scores="none").updated(options, ReadingTasks, Fitting, Judging)
    loaded = load_tasks(held, **given.values(ReadingTasks))
    models = make_algorithms(algorithms, given.sweep, given.regression)
    if len(models) < 2:
        raise InputError("COD compares algorithms, so give at least two.")
    if given.refit is False:
        return _without_fitting(loaded, models, given, out)
    check_experiment(loaded, models, given)
    for task in loaded:
        if task.X.shape[1] and (unused := [f"{c} ({kind})" for c, kind in task.left_out.items()]):
            warn(f"Not learned from in {task.name}: {', '.join(unused)}.")
        if task.rows_without_class:
            warn(f"Rows left out for having no class: {task.rows_without_class}")
    run = Run(out or tempfile.mkdtemp(prefix="cod-"))
    if out is None:  # scores are read on demand, so the folder lives as long as its store
        weakref.finalize(run.store, shutil.rmtree, run.folder, ignore_errors=True)
    with run.exclusively():
        run.save_tasks(loaded, **given.values(ReadingTasks))
        _cross_validate(run, loaded, models, given, given.plain(Judging))
        run.mark_finished()
    return run.comparison()


def _without_fitting(
    tasks: Sequence[Task], models: _Models, given: Settings, out: str | Path | None
) -> Comparison:
    if given.cv is not None or any(task.split is not None for task in tasks):
        raise InputError("With `refit=False` all the rows are tested. Give only the test rows.")
    kinds = naming.describe_algorithms(models)["algorithm"].to_dict()
    made = Provenance(descriptions=kinds, leaks=_leaks(tasks))
    result = Comparison({task.name: as_scored(task, models) for task in tasks}, given, made)
    if out is not None:
        (run := Run(out)).save_predictions(result)
        run.mark_finished()
    return result


@takes(Fitting, Judging)
def run_experiment(
    run: Run, tasks: Sequence[Task], algorithms: _Models, **options: Any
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
    check_experiment(tasks, algorithms, given)
    with run.exclusively():
        entries = run.record["tasks"]
        saved = {name: own.get("identity") for name, own in entries.items()}
        # A notebook may alter the tasks that it was handed, as long as those are still the run's.
        if run.tasks_handed_out != entries and saved != {t.name: t.identity() for t in tasks}:
            raise InputError(
                "The tasks have changed since these were loaded. Run this notebook from the top."
            )
        # Of the ways to judge, those that were not named stay as the run has them.
        judging = {name: value for name, value in given.plain(Judging).items() if name in options}
        _cross_validate(run, tasks, algorithms, given, judging)
        return run.provenance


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
    failed = failures.value_counts(sort=False).to_frame("repeats")
    prepared = [
        (name, str(how))
        for task in made.datasets
        for name, how in run.stored(task, "preparation").items()
        if str(how) != NO_PREPROCESSING
    ]
    given = pd.DataFrame(prepared, columns=["algorithm", "preprocessing"]).drop_duplicates()
    tables = {
        "These failed. They are left out of what follows, and are tried again next time.": failed,
        "These raised warnings, in so many fits.": pd.DataFrame(made.warnings),
        "These could not take the table as it is, and were given preprocessing.": given,
    }
    return {title: table for title, table in tables.items() if len(table)}


def check_experiment(tasks: Sequence[Task], algorithms: _Models, given: Settings) -> None:
    """Find the mistakes that would stop a run or its analysis, before the last one is replaced."""
    if not given.refit and (fitted := [name for name, own in algorithms.items() if is_fitted(own)]):
        raise InputError(
            f"These are already fitted: {join_names(fitted)}. To score them as they are on these "
            "rows, call compare with refit=False. To cross-validate fresh copies, pass refit=True."
        )
    for task in tasks:
        split_task(task, 1, given.folds, given.seed, given.cv)
        if task.split is None and given.cv is None:
            refuse_telling_dates(task)
        tabular = [name for name, own in algorithms.items() if is_ours(own) or is_prepared(own)]
        if tabular and not task.X.shape[1]:
            raise InputError(
                f"{task.name} has no input to learn from for {join_names(tabular)}, which take a "
                "table of numbers and categories. Give scikit-learn pipelines that take your data."
            )
        metric = resolve_metric(given.metric, task.kind)
        require_suited_metric(metric, task.y.to_numpy(), task.name)
        if given.threshold is not None or given.flag_share is not None:
            require_two_classes(task.name, task.y.nunique())
    if tasks and given.positive is not None:
        resolve_class(given.positive, {str(c): None for task in tasks for c in task.y.unique()})
    if tasks:
        task_for_detail(tasks, given.detail)
    for name in filter(None, [given.old, given.new, *given.noise]):
        resolve_name(name, algorithms, "model")
    for name, estimator in algorithms.items():
        for kind in {task.kind for task in tasks}:
            naming.require_suited(name, estimator, kind is Numbers)
        _pickled(name, estimator, bool(given.scheduler))
    pickers = [name for name, estimator in algorithms.items() if picks_columns(estimator)]
    unused = (column for task in tasks if task.X.shape[1] for column in task.left_out)
    if pickers and (extra := dict.fromkeys(unused)):
        warn(
            f"A model that picks its own columns ({join_names(pickers)}) is also offered "
            f"{', '.join(extra)}. To keep them from it, drop them."
        )


def _cross_validate(
    run: Run, tasks: Sequence[Task], algorithms: _Models, given: Settings, judging: dict
) -> None:
    """Fit what the store lacks, and record the results as the run's."""
    start, detail = time.monotonic(), task_for_detail(tasks, given.detail)
    splits = {t: split_task(t, given.repeats, given.folds, given.seed, given.cv) for t in tasks}
    if len(repeats := set(map(len, splits.values()))) > 1:
        raise InputError("Give every task a split of its own, or none of them.")
    # A user's own split decides the repeats and the folds.
    given = replace(given, repeats=repeats.pop(), folds=max(s[0].folds for s in splits.values()))
    cautions = [text for task in tasks for text in split_cautions(task, splits[task], given.cv)]
    for caution in cautions:
        warn(caution)
    scored = {"detail": [detail], "all": [t.name for t in tasks], "none": []}[given.training_scores]
    planned, fingerprints = _plan(splits, algorithms, given, scored)
    missing, raised = _look_up(planned, run.store)
    failed = {}
    with closing(_outcomes(missing, tasks, algorithms, given)) as outcomes:
        for job, outcome in outcomes:
            if isinstance(outcome, str):
                failed[job] = job.task, job.algorithm, job.repeat, outcome
            else:  # only the first repeat's times are reported
                run.store.write(job.key, outcome._replace(seconds=None) if job.repeat else outcome)
                raised += [(job.algorithm, line) for line in outcome.warnings or []]
    if not run.record:
        raise InputError(f"{run.folder / 'run.json'} has gone. Start the run again.")
    run.update_record(
        {**judging, **given.plain(Fitting), "algorithms": list(algorithms), "detail": detail},
        fingerprints=fingerprints,
        families={n: kind for n, model in algorithms.items() if (kind := naming.family_of(model))},
        catalogued=[n for n, model in algorithms.items() if naming.is_catalogued(n, model)],
        descriptions=naming.describe_algorithms(algorithms)["algorithm"].to_dict(),
        training_scores=scored,
        training_sizes={
            task.name: fmean(len(train) for split in own for train, _ in split.rows())
            for task, own in splits.items()
            if task.split is not None or given.cv is not None
        },
        failures=[dict(zip(_FAILURE, own, strict=True)) for own in sorted(failed.values())],
        warnings=_count_warnings(raised),
        cautions=cautions,
        leaks=_leaks(tasks),
        fits_computed=_fits(missing) - _fits(failed),
        fits_reused=_fits(planned) - _fits(missing),
        seconds=round(time.monotonic() - start, 1),
    )


def _leaks(tasks: Sequence[Task]) -> dict[str, list[str]]:
    own = (task for task in tasks if not task.origin.startswith("bundled"))
    return {task.name: found for task in own if (found := list(telltale_inputs(task)))}


def _plan(
    splits: Mapping[Task, list[Split]], algorithms: _Models, given: Settings, scored: list[str]
) -> tuple[list[Job], dict[str, dict[str, str]]]:
    """All the jobs, and their fingerprints by task and algorithm."""
    pickles = {n: _pickled(n, model, bool(given.scheduler)) for n, model in algorithms.items()}
    versions = {name: fingerprint.fingerprint(model) for name, model in algorithms.items()}
    libraries = {n: fingerprint.libraries_of(nested_parts(own)) for n, own in algorithms.items()}
    fitting = fingerprint.fitting_code_digest()
    configuration = {key: get_config()[key] for key in _CONFIGURED}
    jobs, fingerprints = [], dict[str, dict[str, str]]()
    for task, repeats in splits.items():
        checksum, original = task.checksum(), task.original_table()
        # Our own later repeats follow from the seed, and adding some must change nothing.
        deciding = [[s.fold, *(s.training or [])] for s in repeats[: None if given.cv else 1]]
        rows = [[digest(part.tolist()) for part in parts] for parts in deciding]
        groups = None if task.groups is None else task.groups.factorize()[0].tolist()
        setting = digest(checksum, rows, groups, fitting)
        unseen_by_our_learners = [original and original.checksum(), configuration]
        for name, estimator in algorithms.items():
            # The settings of a sweep share seeds, so that only the setting tells them apart.
            stem = name.partition("(")[0]
            seeds = [digest(checksum, stem, r, given.seed) for r in range(given.repeats)]
            also = None if is_ours(estimator) else unseen_by_our_learners
            own = digest(setting, seeds[0], name, versions[name], also)[:16]
            fingerprints.setdefault(task.name, {})[name] = own
            jobs += [
                Job(
                    task=task.name,
                    algorithm=name,
                    estimator=pickles[name],
                    repeat=repeat,
                    split=split,
                    seed=seeds[repeat],
                    key=result_key(task.name, name, repeat, own),
                    scores_training=repeat == 0 and task.name in scored,
                    configuration=configuration,
                    libraries=libraries[name],
                    compiles=type(estimator).__module__ if is_ours(estimator) else None,
                )
                for repeat, split in enumerate(repeats)
            ]
    return jobs, fingerprints


def _look_up(jobs: list[Job], store: Store) -> tuple[list[Job], list[_Raised]]:
    """The jobs whose results the store lacks, and the warnings that the others raised."""
    missing, raised = [], []
    for job in jobs:
        fields = store.fields(job.key)
        if ("training_accuracy" if job.scores_training else "predicted") not in fields:
            missing.append(job)
        elif "warnings" in fields:
            (lines,) = store.read(job.key, "warnings")
            raised += [(job.algorithm, line) for line in lines.tolist()]
    return missing, raised


def _outcomes(
    jobs: list[Job], tasks: Sequence[Task], algorithms: _Models, given: Settings
) -> Generator[tuple[Job, Outcome], None, None]:
    """Do the jobs, here or on a cluster, and show the progress."""
    if not jobs:
        return
    by_name = {task.name: task for task in tasks}
    on_large = dict.fromkeys(j.algorithm for j in jobs if len(by_name[j.task].y) > _MANY_ROWS)
    if slow := [name for name in on_large if naming.is_quadratic(algorithms[name])]:
        announce(
            f"This may take hours, mostly for {', '.join(slow)}, whose time grows with the "
            "square of the rows. Ctrl-C keeps what has finished."
        )
    # About how long each takes to learn, beside the others. The constant is a fit's overhead.
    cost = {t.name: 20_000 + len(t.y) * (t.X.shape[1] + 5) * min(t.y.nunique(), 10) for t in tasks}
    # Large tasks first, so that no core idles at the end; and a repeat at a time, so that
    # the pace so far predicts the rest.
    jobs = sorted(jobs, key=lambda job: (job.repeat, -cost[job.task]))
    progress = Progress(_fits(jobs), sum(cost[job.task] for job in jobs))
    if given.scheduler:
        outcomes = work_on_cluster(jobs, by_name, given.scheduler)
    else:
        outcomes = work_locally(jobs, by_name, effective_n_jobs(given.jobs), given.timeout)
    with closing(outcomes):
        for job, outcome in outcomes:
            yield job, outcome
            progress.advance(job.split.folds, cost[job.task])


def _count_warnings(raised: list[_Raised]) -> list[dict[str, str | int]]:
    """By algorithm. Warnings that differ only in their numbers count as one kind."""
    kinds: dict[tuple[str, str], dict] = {}
    for algorithm, line in sorted(raised):
        first = {"algorithm": algorithm, "warning": line, "fits": 0}
        kinds.setdefault((algorithm, re.sub(r"[-\d.e+]*\d", "", line)), first)["fits"] += 1
    return list(kinds.values())


def _fits(jobs: Iterable[Job]) -> int:
    return sum(job.split.folds for job in jobs)


def _pickled(name: str, estimator: BaseEstimator, with_code: bool) -> bytes:
    """`with_code` includes the user's own classes, for workers that lack the user's files."""
    homes = {type(part).__module__ for part in nested_parts(estimator) if with_code}
    modules = [sys.modules[home] for home in homes if fingerprint.is_unreleased(home)]
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        return cloudpickle.dumps(estimator)
    except Exception as error:
        raise InputError(f"{name!r} cannot be sent to a worker process: {error}") from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
