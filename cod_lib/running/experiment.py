"""Every algorithm on every task, computing only what the store lacks."""

import re
import sys
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import cloudpickle
from joblib import effective_n_jobs
from sklearn import get_config

from cod_lib.errors import (
    MOST_REPEATS,
    InputError,
    require_at_most,
    require_positive,
    require_whole_number,
    warn,
)
from cod_lib.measures.quality import resolve_class, resolve_metric
from cod_lib.measures.thresholds import check_cut, require_two_classes
from cod_lib.models.collection import family_of, is_catalogued, is_quadratic, require_suited
from cod_lib.models.preparing import parts
from cod_lib.outputs import Labels, Numbers
from cod_lib.running.engine.cluster import work_on_cluster
from cod_lib.running.engine.compiling import uncompiled
from cod_lib.running.engine.fingerprint import digest, fingerprint, is_users, way_of_fitting
from cod_lib.running.engine.installed import is_editable
from cod_lib.running.engine.progress import Progress, announce
from cod_lib.running.engine.workers import work_locally
from cod_lib.running.fitting import Job
from cod_lib.running.splits import Split, split_cautions, split_task
from cod_lib.running.ways import is_ours, picks_columns
from cod_lib.storage.reading.kinds import NOT_LEARNED_FROM
from cod_lib.storage.store import Result, Store, result_key
from cod_lib.tasks import Task

# What a user may have changed by sklearn.set_config, which a worker would not know of.
_CONFIGURED = ("transform_output", "enable_metadata_routing")
_MANY_ROWS = 50_000


@dataclass(frozen=True)
class Settings:
    repeats: int = 10
    folds: int = 10
    seed: int = 0
    jobs: int = -1  # worker processes, or -1 for one per core
    timeout: float | None = None  # seconds for one algorithm on one repeat of a task
    scheduler: str | None = None  # the address of a Dask cluster to use instead of local workers
    cv: Any = None  # a scikit-learn splitter, in place of our folds

    def check(self, tasks: Sequence[Task]) -> None:
        require_whole_number("repeats", self.repeats, least=1)
        require_at_most(self.repeats, MOST_REPEATS, "repeats", "The run")
        if self.jobs != -1:
            require_whole_number("jobs (or -1 for all cores)", self.jobs, least=1)
        if self.timeout is not None:
            require_positive("timeout", self.timeout)
            if self.scheduler:
                raise InputError(
                    "Dask cannot stop a running job. Use timeout or scheduler, not both."
                )
        for task in tasks:
            split_task(task, 1, self.folds, self.seed, self.cv)


@dataclass
class Experiment:
    """What `cross_validate` was asked for, and how it went."""

    settings: Settings
    families: dict[str, str]
    catalogued: list[str]  # the names that mean what they do in the catalogue
    training_scores: list[str]
    # For each task and algorithm, the fingerprint that finds its results in the store.
    fingerprints: dict[str, dict[str, str]] = field(default_factory=dict, repr=False)
    failures: list[dict[str, Any]] = field(default_factory=list)
    fits_computed: int = 0
    fits_reused: int = 0
    seconds: float = 0.0
    identities: dict[str, str] = field(default_factory=dict, repr=False)  # of the tasks
    cautions: list[str] = field(default_factory=list)  # about the splits
    warnings: list[dict[str, Any]] = field(default_factory=list)  # the learners' own, by kind


def check_experiment(
    tasks: Sequence[Task], algorithms: Mapping[str, Any], **settings: Any
) -> Settings:
    """Find the mistakes that would stop `cross_validate`, so that no earlier run need go first."""
    how = Settings(**settings)
    how.check(tasks)
    for name, estimator in algorithms.items():
        for kind in {task.kind for task in tasks}:
            require_suited(name, estimator, kind is Numbers)
        _pickled(name, estimator, bool(how.scheduler))
        for task in tasks if picks_columns(estimator) else []:
            if extra := [c for c, kind in task.read_as.items() if kind in NOT_LEARNED_FROM]:
                warn(
                    f"{name} picks its own columns, so it is also offered {', '.join(extra)}. "
                    "To keep them from it, drop them."
                )
    return how


def check_choices(
    tasks: Sequence[Task],
    regression: bool,
    metric: Any,
    positive: Any,
    threshold: Any,
    flag_share: Any,
) -> None:
    """Find the mistakes that would otherwise show only after the fitting."""
    resolve_metric(metric, Numbers if regression else Labels)
    check_cut(threshold, flag_share)
    cuts = threshold is not None or flag_share is not None
    if regression and (cuts or positive is not None):
        raise InputError("--positive, --threshold and --flag-share are for classes, not numbers.")
    for task in tasks if cuts else []:
        require_two_classes(task.name, task.y.nunique())
    if tasks and positive is not None:
        resolve_class(positive, {str(label): None for task in tasks for label in task.y.unique()})


def cross_validate(
    tasks: Sequence[Task],
    algorithms: Mapping[str, Any],
    store: Store,
    training_scores: Collection[str] = (),
    **settings: Any,
) -> Experiment:
    """Fill the store with held-out predictions. `algorithms` maps names to models.

    `settings` are repeats, folds, seed, jobs, timeout, scheduler and cv. For the tasks named in
    `training_scores`, the first repeat also predicts its training folds. A learner that raises,
    crashes or runs out of time is listed in the result's `failures`, and the rest goes on.
    """
    start, how = time.monotonic(), check_experiment(tasks, algorithms, **settings)
    splits = {
        task.name: split_task(task, how.repeats, how.folds, how.seed, how.cv) for task in tasks
    }
    if len(repeats := set(map(len, splits.values()))) > 1:
        raise InputError("Give every task a split of its own, or none of them.")
    folds = max(own[0].folds for own in splits.values())
    cv = None if how.cv is None else "given splits" if isinstance(how.cv, list) else repr(how.cv)
    experiment = Experiment(
        replace(
            how, repeats=repeats.pop(), folds=folds, cv=cv and re.sub(r" at 0x\w+|\n ", "", cv)
        ),
        {name: family for name, model in algorithms.items() if (family := family_of(model))},
        [name for name, model in algorithms.items() if is_catalogued(name, model)],
        list(training_scores),
    )
    for task in tasks:
        for caution in split_cautions(task, splits[task.name], how.cv):
            warn(caution)
            experiment.cautions.append(caution)
    planned = list(_plan(tasks, splits, algorithms, experiment))
    missing, raised = [], []
    for job in planned:
        fields = store.fields(job.key)
        if ("training_accuracy" if job.scores_training else "predicted") not in fields:
            missing.append(job)
        elif "warnings" in fields:
            raised += [
                (job.algorithm, line) for line in store.read(job.key, "warnings")[0].tolist()
            ]
    experiment.fits_reused = _fits(planned) - _fits(missing)
    if missing:
        by_name = {task.name: task for task in tasks}
        large = (job.algorithm for job in missing if len(by_name[job.task].y) > _MANY_ROWS)
        if slow := [name for name in dict.fromkeys(large) if is_quadratic(algorithms[name])]:
            announce(
                f"This may take hours, mostly for {', '.join(slow)}, whose time grows with the "
                "square of the rows. Ctrl-C keeps what has finished."
            )
        kernels = {name: uncompiled(model) for name, model in algorithms.items()}
        missing = [replace(job, compiles=kernels[job.algorithm]) for job in missing]
        if first_use := dict.fromkeys(job.algorithm for job in missing if job.compiles):
            announce(f"Compiling {', '.join(first_use)} on first use. Later runs skip this.")
        raised += _work(missing, by_name, store, experiment)
    experiment.warnings = _by_kind(raised)
    experiment.failures.sort(key=lambda failure: list(failure.values()))
    experiment.seconds = round(time.monotonic() - start, 1)
    return experiment


def _plan(
    tasks: Sequence[Task],
    splits: Mapping[str, list[Split]],
    algorithms: Mapping[str, Any],
    plan: Experiment,
) -> Iterator[Job]:
    """All the jobs, with their fingerprints noted in `plan`."""
    how = plan.settings
    pickles = {
        name: _pickled(name, estimator, bool(how.scheduler))
        for name, estimator in algorithms.items()
    }
    versions = {name: fingerprint(estimator) for name, estimator in algorithms.items()}
    fitting, configuration = way_of_fitting(), {key: get_config()[key] for key in _CONFIGURED}
    for task in tasks:
        checksum, given = task.checksum(), task.as_given()
        # Our own later repeats follow from the seed, and adding some must change nothing.
        deciding = splits[task.name][: None if how.cv else 1]
        setting = digest(checksum, list(map(_digest_of, deciding)), _grouping(task), fitting)
        for_others = [given and given.checksum(), configuration]
        plan.identities[task.name], plan.fingerprints[task.name] = task.identity(), {}
        for name, estimator in algorithms.items():
            # The settings of a sweep share seeds, so that only the setting tells them apart.
            seeds = [
                digest(checksum, name.partition("(")[0], r, how.seed) for r in range(how.repeats)
            ]
            seen = None if is_ours(estimator) else for_others
            own = digest(setting, seeds[0], name, versions[name], seen)[:16]
            plan.fingerprints[task.name][name] = own
            for repeat, (split, seed) in enumerate(zip(splits[task.name], seeds, strict=True)):
                key = result_key(task.name, name, repeat, own)
                training = repeat == 0 and task.name in plan.training_scores
                yield Job(
                    task.name,
                    name,
                    pickles[name],
                    repeat,
                    split,
                    seed,
                    key,
                    training,
                    configuration,
                )


def _digest_of(split: Split) -> list[str]:
    return [digest(rows.tolist()) for rows in [split.fold, *(split.training or [])]]


def _fits(jobs: Sequence[Job]) -> int:
    return sum(job.split.folds for job in jobs)


def _grouping(task: Task) -> list[int] | None:
    return None if task.groups is None else task.groups.factorize()[0].tolist()


def _pickled(name: str, estimator: Any, with_code: bool) -> bytes:
    """`with_code` includes the user's own classes, for workers that lack the user's files."""
    homes = {type(part).__module__ for part in parts(estimator) if with_code}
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


def _work(
    jobs: list[Job], tasks: Mapping[str, Task], store: Store, experiment: Experiment
) -> list[tuple[str, str]]:
    """Fill the store. Gives the warnings that were raised, each with its algorithm."""
    raised: list[tuple[str, str]] = []
    how = experiment.settings
    sizes = {name: _size(task) for name, task in tasks.items()}
    # Large tasks first, so that no core idles at the end; and a repeat at a time, so that
    # the pace so far predicts the rest.
    jobs.sort(key=lambda job: (job.repeat, -sizes[job.task]))
    progress = Progress(_fits(jobs), [(job.algorithm, job.task) for job in jobs], sizes)
    if how.scheduler:
        outcomes = work_on_cluster(jobs, tasks, how.scheduler)
    else:
        outcomes = work_locally(jobs, tasks, effective_n_jobs(how.jobs), how.timeout)
    with closing(outcomes):
        for job, outcome in outcomes:
            if isinstance(outcome, Result):
                store.write(job.key, outcome)
                raised += [(job.algorithm, line) for line in outcome.warnings or []]
                experiment.fits_computed += job.split.folds
            else:
                where = {"task": job.task, "algorithm": job.algorithm, "repeat": job.repeat}
                experiment.failures.append({**where, "error": outcome})
            seconds = outcome.seconds if isinstance(outcome, Result) else None
            progress.advance(job.split.folds, job.algorithm, job.task, seconds or [0.0])
    return raised


def _size(task: Task) -> float:
    """About what it costs to learn, beside other tasks. The constant is each fit's overhead."""
    return 10_000 + len(task.y) * (task.X.shape[1] + 5) * min(task.y.nunique(), 10) / 2


def _by_kind(raised: list[tuple[str, str]]) -> list[dict[str, Any]]:
    """Warnings that differ only in their numbers are of one kind."""
    kinds: dict[tuple[str, str], dict[str, Any]] = {}
    for algorithm, line in sorted(raised):
        first = {"algorithm": algorithm, "warning": line, "fits": 0}
        kinds.setdefault((algorithm, re.sub(r"[-\d.e+]*\d", "", line)), first)["fits"] += 1
    return list(kinds.values())
