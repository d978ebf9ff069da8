"""Every algorithm on every task, computing only what the store lacks."""

import re
import sys
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

import cloudpickle
from joblib import effective_n_jobs
from sklearn import get_config
from sklearn.base import BaseEstimator

from cod_lib.core.classes import Label
from cod_lib.core.errors import InputError, join_names, warn
from cod_lib.core.prediction_types import Numbers
from cod_lib.experiment.fingerprint import digest, fingerprint, fitting_code_digest, is_users
from cod_lib.experiment.fitting.dask_cluster import work_on_cluster
from cod_lib.experiment.fitting.job import Job
from cod_lib.experiment.fitting.progress import Progress, announce
from cod_lib.experiment.fitting.splits import Split, Splitter, split_cautions, split_task
from cod_lib.experiment.fitting.workers import work_locally
from cod_lib.experiment.libraries import is_editable
from cod_lib.experiment.models.input_attempts import is_ours, picks_columns
from cod_lib.experiment.models.naming import (
    describe_algorithms,
    family_of,
    is_catalogued,
    is_quadratic,
    require_suited,
)
from cod_lib.experiment.models.preprocessing import nested_parts
from cod_lib.experiment.options import ExperimentOptions
from cod_lib.reading.column_types import NOT_LEARNED_FROM
from cod_lib.storage.store import Result, Store, result_key
from cod_lib.tasks import Task

# What a user may have changed by sklearn.set_config, which a worker would not know of.
_CONFIGURED = ("transform_output", "enable_metadata_routing")
_MANY_ROWS = 50_000
_Raised = tuple[str, str]  # an algorithm, and a warning that it raised


@dataclass
class Experiment:
    """What `cross_validate` was asked for, and how it went.

    Parameters
    ----------
    settings : ExperimentOptions
        Its keywords, with the `repeats` and `folds` that were carried out.
    families : dict of str to str
        The family of each model that has one.
    catalogued : list of str
        The names that mean what they do in the catalogue.
    training_scores : list of str
        The datasets whose training folds were predicted too.
    fingerprints : dict
        For each dataset and model, what finds its results in the store.
    failures : list of dict
        For each failure, the `task`, `algorithm`, `repeat` and `error`.
    fits_computed, fits_reused : int
        How many fits were made, and how many were found in the store.
    seconds : float
        How long it took.
    identities : dict of str to str
        A digest of each dataset.
    cautions : list of str
        The ways in which the splits may flatter the models.
    warnings : list of dict
        Each `algorithm`'s own `warning`, with the number of `fits` that raised it.
    descriptions : dict of str to str
        What each model is.

    Examples
    --------
    >>> from cod_lib.tasks import load_tasks
    >>> from cod_lib.experiment import Run, make_algorithms, run_experiment
    >>> run = Run("results/iris")
    >>> run.save_tasks(load_tasks("iris"))
    >>> done = run_experiment(run, run.tasks(), make_algorithms("NB"), repeats=2, jobs=1)
    >>> done.fits_computed, done.failures
    (20, [])
    """

    settings: ExperimentOptions
    families: dict[str, str]
    catalogued: list[str]
    training_scores: list[str]
    fingerprints: dict[str, dict[str, str]] = field(default_factory=dict, repr=False)
    failures: list[dict[str, str | int]] = field(default_factory=list)
    fits_computed: int = 0
    fits_reused: int = 0
    seconds: float = 0.0
    identities: dict[str, str] = field(default_factory=dict, repr=False)
    cautions: list[str] = field(default_factory=list)
    warnings: list[dict[str, str | int]] = field(default_factory=list)
    descriptions: dict[str, str] = field(default_factory=dict, repr=False)


def cross_validate(
    tasks: Sequence[Task],
    algorithms: Mapping[str, BaseEstimator],
    store: Store,
    training_scores: Collection[str] = (),
    *,
    repeats: int = 10,
    folds: int = 10,
    seed: int = 0,
    jobs: int = -1,
    timeout: float | None = None,
    scheduler: str | None = None,
    cv: Splitter | None = None,
    threshold: float | None = None,
    flag_share: float | None = None,
    positive: Label | None = None,
) -> Experiment:
    """Fill the store with every algorithm's held-out predictions on every task.

    Only what the store lacks is fitted. A learner that raises, crashes or runs out of time is
    listed in the result's `failures`, and the rest goes on.

    Parameters
    ----------
    tasks : sequence of Task
        From `load_tasks` or `Run.tasks`.
    algorithms : mapping of str to estimator
        Unfitted scikit-learn models by name, as from `make_algorithms`.
    store : Store
        A run's `store`.
    training_scores : collection of str
        The tasks on which the first repeat also predicts its own training folds.
    repeats, folds, seed : int
        How often to cross-validate, on how many folds, and what decides all random choices.
    jobs : int
        The number of worker processes, or -1 for one per core.
    timeout : float, optional
        The seconds that one algorithm may take on one repeat of a task.
    scheduler : str, optional
        The address of a Dask cluster to use in place of local workers.
    cv : splitter, optional
        Whatever `cross_val_score` takes, in place of our folds. It decides the repeats too.
    threshold, flag_share : float, optional
        For two classes, the analysis predicts `positive` from this probability up, or for this
        share of each model's highest scores. Changing either fits nothing anew.
    positive : str or number, optional
        The class that those two are for, by default the rarer.

    Returns
    -------
    Experiment
        Pass it to `Run.save_experiment`, to make these the results that are analysed.

    Examples
    --------
    >>> from cod_lib.tasks import load_tasks
    >>> from cod_lib.experiment import Run, cross_validate, make_algorithms
    >>> store = Run("results/iris").store
    >>> done = cross_validate(load_tasks("iris"), make_algorithms("NB"), store, repeats=1)
    >>> done.fits_computed
    10
    """
    start, regression = time.monotonic(), any(task.kind is Numbers for task in tasks)
    options = ExperimentOptions(
        repeats,
        folds,
        seed,
        jobs,
        timeout,
        scheduler,
        cv,
        threshold,
        flag_share,
        positive,
        regression,
    )
    check_experiment(tasks, algorithms, options)
    splits = {task.name: split_task(task, repeats, folds, seed, cv) for task in tasks}
    experiment = Experiment(
        _as_carried_out(options, splits),
        {name: family for name, model in algorithms.items() if (family := family_of(model))},
        [name for name, model in algorithms.items() if is_catalogued(name, model)],
        list(training_scores),
        cautions=[text for task in tasks for text in split_cautions(task, splits[task.name], cv)],
        descriptions=describe_algorithms(algorithms)["algorithm"].to_dict(),
    )
    for caution in experiment.cautions:
        warn(caution)
    planned = list(_plan(tasks, splits, algorithms, experiment))
    missing, raised = _look_up(planned, store)
    experiment.fits_reused = _fits(planned) - _fits(missing)
    if missing:
        _announce_if_slow(missing, tasks, algorithms)
        raised += _work(missing, {task.name: task for task in tasks}, store, experiment)
    experiment.warnings = _count_warnings(raised)
    experiment.failures.sort(key=lambda failure: list(failure.values()))
    experiment.seconds = round(time.monotonic() - start, 1)
    return experiment


def check_experiment(
    tasks: Sequence[Task], algorithms: Mapping[str, BaseEstimator], options: ExperimentOptions
) -> None:
    """Find the mistakes that would stop `cross_validate`, before an earlier run is replaced."""
    options.check_classes(tasks)
    for task in tasks:
        split_task(task, 1, options.folds, options.seed, options.cv)
    for name, estimator in algorithms.items():
        for kind in {task.kind for task in tasks}:
            require_suited(name, estimator, kind is Numbers)
        _pickled(name, estimator, bool(options.scheduler))
    pickers = [name for name, estimator in algorithms.items() if picks_columns(estimator)]
    unused = (c for task in tasks for c, kind in task.read_as.items() if kind in NOT_LEARNED_FROM)
    if pickers and (extra := dict.fromkeys(unused)):
        warn(
            f"A model that picks its own columns ({join_names(pickers)}) is also offered "
            f"{', '.join(extra)}. To keep them from it, drop them."
        )


def _as_carried_out(
    options: ExperimentOptions, splits: Mapping[str, list[Split]]
) -> ExperimentOptions:
    """A user's own split decides the repeats and the folds."""
    if len(repeats := set(map(len, splits.values()))) > 1:
        raise InputError("Give every task a split of its own, or none of them.")
    folds, cv = max(own[0].folds for own in splits.values()), None
    if options.cv is not None:
        text = "given splits" if isinstance(options.cv, list) else repr(options.cv)
        cv = re.sub(r" at 0x\w+|\n ", "", text)
    return replace(options, repeats=repeats.pop(), folds=folds, cv=cv)


def _plan(
    tasks: Sequence[Task],
    splits: Mapping[str, list[Split]],
    algorithms: Mapping[str, BaseEstimator],
    experiment: Experiment,
) -> Iterator[Job]:
    """All the jobs, with their fingerprints noted in the `experiment`."""
    options = experiment.settings
    pickles = {n: _pickled(n, model, bool(options.scheduler)) for n, model in algorithms.items()}
    versions = {name: fingerprint(model) for name, model in algorithms.items()}
    fitting, configuration = fitting_code_digest(), {key: get_config()[key] for key in _CONFIGURED}
    for task in tasks:
        checksum, original = task.checksum(), task.original_table()
        # Our own later repeats follow from the seed, and adding some must change nothing.
        deciding = splits[task.name][: None if options.cv else 1]
        setting = digest(checksum, list(map(_digest_of, deciding)), _grouping(task), fitting)
        unseen_by_our_learners = [original and original.checksum(), configuration]
        experiment.identities[task.name] = task.identity()
        fingerprints = experiment.fingerprints[task.name] = {}
        for name, estimator in algorithms.items():
            # The settings of a sweep share seeds, so that only the setting tells them apart.
            stem = name.partition("(")[0]
            seeds = [digest(checksum, stem, r, options.seed) for r in range(options.repeats)]
            also = None if is_ours(estimator) else unseen_by_our_learners
            fingerprints[name] = digest(setting, seeds[0], name, versions[name], also)[:16]
            for repeat, (split, seed) in enumerate(zip(splits[task.name], seeds, strict=True)):
                yield Job(
                    task=task.name,
                    algorithm=name,
                    estimator=pickles[name],
                    repeat=repeat,
                    split=split,
                    seed=seed,
                    key=result_key(task.name, name, repeat, fingerprints[name]),
                    scores_training=repeat == 0 and task.name in experiment.training_scores,
                    configuration=configuration,
                    compiles=type(estimator).__module__ if is_ours(estimator) else None,
                )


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


def _announce_if_slow(
    jobs: list[Job], tasks: Sequence[Task], algorithms: Mapping[str, BaseEstimator]
) -> None:
    large = {task.name for task in tasks if len(task.y) > _MANY_ROWS}
    on_large = dict.fromkeys(job.algorithm for job in jobs if job.task in large)
    if slow := [name for name in on_large if is_quadratic(algorithms[name])]:
        announce(
            f"This may take hours, mostly for {', '.join(slow)}, whose time grows with the "
            "square of the rows. Ctrl-C keeps what has finished."
        )


def _work(
    jobs: list[Job], tasks: Mapping[str, Task], store: Store, experiment: Experiment
) -> list[_Raised]:
    """Do the jobs, and store each result as it comes. Returns the learners' warnings."""
    raised: list[_Raised] = []
    options, costs = experiment.settings, {name: _cost(task) for name, task in tasks.items()}
    # Large tasks first, so that no core idles at the end; and a repeat at a time, so that
    # the pace so far predicts the rest.
    jobs = sorted(jobs, key=lambda job: (job.repeat, -costs[job.task]))
    progress = Progress(_fits(jobs), sum(costs[job.task] for job in jobs))
    if options.scheduler:
        outcomes = work_on_cluster(jobs, tasks, options.scheduler)
    else:
        outcomes = work_locally(jobs, tasks, effective_n_jobs(options.jobs), options.timeout)
    with closing(outcomes):
        for job, outcome in outcomes:
            if isinstance(outcome, Result):
                # Only the first repeat's times are reported.
                store.write(job.key, outcome._replace(seconds=None) if job.repeat else outcome)
                raised += [(job.algorithm, line) for line in outcome.warnings or []]
                experiment.fits_computed += job.split.folds
            else:
                experiment.failures.append(
                    {
                        "task": job.task,
                        "algorithm": job.algorithm,
                        "repeat": job.repeat,
                        "error": outcome,
                    }
                )
            progress.advance(job.split.folds, costs[job.task])
    return raised


def _cost(task: Task) -> int:
    """About how long it takes to learn, beside other tasks. The constant is each fit's overhead."""
    return 20_000 + len(task.y) * (task.X.shape[1] + 5) * min(task.y.nunique(), 10)


def _count_warnings(raised: list[_Raised]) -> list[dict[str, str | int]]:
    """By algorithm. Warnings that differ only in their numbers count as one kind."""
    kinds: dict[tuple[str, str], dict] = {}
    for algorithm, line in sorted(raised):
        first = {"algorithm": algorithm, "warning": line, "fits": 0}
        kinds.setdefault((algorithm, re.sub(r"[-\d.e+]*\d", "", line)), first)["fits"] += 1
    return list(kinds.values())


def _digest_of(split: Split) -> list[str]:
    return [digest(rows.tolist()) for rows in [split.fold, *(split.training or [])]]


def _fits(jobs: Sequence[Job]) -> int:
    return sum(job.split.folds for job in jobs)


def _grouping(task: Task) -> list[int] | None:
    return None if task.groups is None else task.groups.factorize()[0].tolist()


def _pickled(name: str, estimator: BaseEstimator, with_code: bool) -> bytes:
    """`with_code` includes the user's own classes, for workers that lack the user's files."""
    homes = {type(part).__module__ for part in nested_parts(estimator) if with_code}
    own = [h for h in homes if is_users(h) or is_editable(h.partition(".")[0])]
    modules = [sys.modules[home] for home in own]
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        return cloudpickle.dumps(estimator)
    except Exception as error:
        raise InputError(f"{name!r} cannot be sent to a worker process: {error}") from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
