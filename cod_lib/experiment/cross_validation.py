"""Every algorithm on every task, computing only what the store lacks."""

import re
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

import cloudpickle
from joblib import effective_n_jobs
from sklearn import get_config
from sklearn.base import BaseEstimator

from cod_lib.core.classes import resolve_class
from cod_lib.core.errors import InputError, join_names, resolve_name, warn
from cod_lib.core.prediction_types import Numbers
from cod_lib.experiment.fingerprint import digest, fingerprint, fitting_code_digest, is_users
from cod_lib.experiment.fitting.dask_cluster import work_on_cluster
from cod_lib.experiment.fitting.job import Job
from cod_lib.experiment.fitting.progress import Progress, announce
from cod_lib.experiment.fitting.splits import Split, split_cautions, split_task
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
from cod_lib.measures.metrics import require_suited_metric, resolve_metric
from cod_lib.measures.thresholds import require_two_classes
from cod_lib.reading.column_types import NOT_LEARNED_FROM
from cod_lib.settings import Fitting, Settings
from cod_lib.storage.provenance import Provenance
from cod_lib.storage.store import Result, Store, result_key
from cod_lib.tasks import Task, task_for_detail

# What a user may have changed by sklearn.set_config, which a worker would not know of.
_CONFIGURED = ("transform_output", "enable_metadata_routing")
_MANY_ROWS = 50_000
_Raised = tuple[str, str]  # an algorithm, and a warning that it raised


def cross_validate(
    tasks: Sequence[Task], algorithms: Mapping[str, BaseEstimator], store: Store, given: Settings
) -> Provenance:
    """Fill the store with every algorithm's held-out predictions, fitting only what it lacks.

    A learner that raises, crashes or runs out of time is listed in the result's `failures`, and the
    rest goes on.
    """
    start, detail = time.monotonic(), task_for_detail(tasks, given.detail)
    check_experiment(tasks, algorithms, given)
    splits = {
        t.name: split_task(t, given.repeats, given.folds, given.seed, given.cv) for t in tasks
    }
    if len(repeats := set(map(len, splits.values()))) > 1:
        raise InputError("Give every task a split of its own, or none of them.")
    # A user's own split decides the repeats and the folds.
    folds = max(own[0].folds for own in splits.values())
    given = replace(given, repeats=repeats.pop(), folds=folds)
    done = Provenance(
        {**given.plain(Fitting), "algorithms": list(algorithms), "detail": detail},
        families={name: kind for name, model in algorithms.items() if (kind := family_of(model))},
        catalogued=[name for name, model in algorithms.items() if is_catalogued(name, model)],
        descriptions=describe_algorithms(algorithms)["algorithm"].to_dict(),
        training_scores={"detail": [detail], "all": list(splits), "none": []}[
            given.training_scores
        ],
        cautions=[text for t in tasks for text in split_cautions(t, splits[t.name], given.cv)],
    )
    for caution in done.cautions:
        warn(caution)
    planned = list(_plan(tasks, splits, algorithms, given, done))
    missing, raised = _look_up(planned, store)
    done.fits_reused = _fits(planned) - _fits(missing)
    if missing:
        _announce_if_slow(missing, tasks, algorithms)
        raised += _work(missing, {task.name: task for task in tasks}, store, given, done)
    done.warnings = _count_warnings(raised)
    done.failures.sort(key=lambda failure: list(failure.values()))
    done.seconds = round(time.monotonic() - start, 1)
    return done


def check_experiment(
    tasks: Sequence[Task], algorithms: Mapping[str, BaseEstimator], given: Settings
) -> None:
    """Find the mistakes that would stop a run or its analysis, before the last one is replaced."""
    for task in tasks:
        split_task(task, 1, given.folds, given.seed, given.cv)
        metric = resolve_metric(given.metric, task.kind)
        require_suited_metric(metric, task.kind, task.y.to_numpy(), task.name)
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
            require_suited(name, estimator, kind is Numbers)
        _pickled(name, estimator, bool(given.scheduler))
    pickers = [name for name, estimator in algorithms.items() if picks_columns(estimator)]
    unused = (c for task in tasks for c, kind in task.read_as.items() if kind in NOT_LEARNED_FROM)
    if pickers and (extra := dict.fromkeys(unused)):
        warn(
            f"A model that picks its own columns ({join_names(pickers)}) is also offered "
            f"{', '.join(extra)}. To keep them from it, drop them."
        )


def _plan(
    tasks: Sequence[Task],
    splits: Mapping[str, list[Split]],
    algorithms: Mapping[str, BaseEstimator],
    options: Settings,
    done: Provenance,
) -> Iterator[Job]:
    """All the jobs, with their fingerprints noted in `done`."""
    pickles = {n: _pickled(n, model, bool(options.scheduler)) for n, model in algorithms.items()}
    versions = {name: fingerprint(model) for name, model in algorithms.items()}
    fitting, configuration = fitting_code_digest(), {key: get_config()[key] for key in _CONFIGURED}
    for task in tasks:
        checksum, original = task.checksum(), task.original_table()
        # Our own later repeats follow from the seed, and adding some must change nothing.
        deciding = splits[task.name][: None if options.cv else 1]
        setting = digest(checksum, list(map(_digest_of, deciding)), _grouping(task), fitting)
        unseen_by_our_learners = [original and original.checksum(), configuration]
        fingerprints = done.fingerprints[task.name] = {}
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
                    scores_training=repeat == 0 and task.name in done.training_scores,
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
    jobs: list[Job], tasks: Mapping[str, Task], store: Store, options: Settings, done: Provenance
) -> list[_Raised]:
    """Do the jobs, and store each result as it comes. Returns the learners' warnings."""
    raised: list[_Raised] = []
    costs = {name: _cost(task) for name, task in tasks.items()}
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
                done.fits_computed += job.split.folds
            else:
                where = {"task": job.task, "algorithm": job.algorithm, "repeat": job.repeat}
                done.failures.append({**where, "error": outcome})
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
