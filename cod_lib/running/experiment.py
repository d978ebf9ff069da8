"""Every algorithm on every task, computing only what the store lacks."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from cod_lib.errors import InputError, require_whole_number
from cod_lib.running.fingerprint import digest, fingerprint
from cod_lib.running.fitting import Job, attempt
from cod_lib.running.folds import assign_folds
from cod_lib.running.progress import Progress
from cod_lib.store import Result, Store, result_key
from cod_lib.tasks import Task


@dataclass
class Experiment:
    """What `cross_validate` was asked for, and how it went."""

    repeats: int
    folds: int
    seed: int
    jobs: int
    # For each task and algorithm, the fingerprint that finds its results in the store.
    fingerprints: dict[str, dict[str, str]] = field(default_factory=dict, repr=False)
    failures: list[dict[str, Any]] = field(default_factory=list)
    fits_computed: int = 0
    fits_reused: int = 0
    seconds: float = 0.0


def check_settings(tasks: Sequence[Task], repeats: int, folds: int, seed: int, jobs: int) -> None:
    require_whole_number("repeats", repeats, least=1)
    if jobs != -1:
        require_whole_number("jobs (or -1 for all cores)", jobs, least=1)
    for task in tasks:
        assign_folds(task, folds, seed=seed)


def cross_validate(
    tasks: Sequence[Task],
    algorithms: Mapping[str, Any],
    store: Store,
    *,
    repeats: int = 10,
    folds: int = 10,
    seed: int = 0,
    jobs: int = -1,
) -> Experiment:
    """Fill the store with held-out predictions. `algorithms` maps names to classifiers.

    A learner that raises is listed in the result's `failures`, and the rest goes on.
    """
    check_settings(tasks, repeats, folds, seed, jobs)
    for name, estimator in algorithms.items():
        if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
            raise InputError(f"Algorithm {name!r} must be a scikit-learn classifier object.")
    start = time.monotonic()
    experiment = Experiment(repeats, folds, seed, jobs)
    planned = _plan(tasks, algorithms, experiment)
    missing = [job for job in planned if job.key not in store]
    experiment.fits_reused = (len(planned) - len(missing)) * folds
    for job, outcome in _work(missing, folds, jobs):
        if isinstance(outcome, Result):
            store.write(job.key, outcome)
            experiment.fits_computed += folds
        else:
            where = {"task": job.task.name, "algorithm": job.algorithm, "repeat": job.repeat}
            experiment.failures.append({**where, "error": outcome})
    experiment.failures.sort(key=lambda failure: list(failure.values()))
    experiment.seconds = round(time.monotonic() - start, 1)
    return experiment


def _plan(tasks: Sequence[Task], algorithms: Mapping[str, Any], plan: Experiment) -> list[Job]:
    """All the jobs, with their fingerprints noted in `plan`."""
    versions = {name: fingerprint(estimator) for name, estimator in algorithms.items()}
    jobs = []
    for task in tasks:
        checksum = task.checksum()
        folds = [
            assign_folds(task, plan.folds, repeat, plan.seed) for repeat in range(plan.repeats)
        ]
        # The first repeat's folds stand for all: they change if the way of dealing does.
        setting = digest(checksum, plan.seed, folds[0].tolist())
        prints = {name: digest(setting, name, versions[name])[:16] for name in algorithms}
        plan.fingerprints[task.name] = prints
        for name, estimator in algorithms.items():
            for repeat, fold in enumerate(folds):
                seed = digest(checksum, name, repeat, plan.seed)
                key = result_key(task.name, name, repeat, prints[name])
                jobs.append(Job(task, name, estimator, repeat, fold, seed, key))
    # Large tasks first, so that no core idles at the end; and a repeat at a time, so that
    # the pace so far predicts the rest.
    return sorted(jobs, key=lambda job: (job.repeat, -_size(job)))


def _work(jobs: Sequence[Job], folds: int, workers: int) -> Iterator[tuple[Job, Result | str]]:
    """Each job with its outcome, as it finishes."""
    if not jobs:
        return
    progress = Progress(len(jobs) * folds, sum(map(_size, jobs)))
    # One BLAS thread, also when there are no workers: more would change the rounding.
    with threadpool_limits(1), parallel_config("loky", inner_max_num_threads=1):
        parallel = Parallel(workers, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        calls = (delayed(_numbered_attempt)(number, job) for number, job in enumerate(jobs))
        for number, outcome in parallel(calls):
            yield jobs[number], outcome
            progress.advance(folds, _size(jobs[number]))


def _numbered_attempt(number: int, job: Job) -> tuple[int, Result | str]:
    return number, attempt(job)


def _size(job: Job) -> int:
    return job.task.X.size
