"""Do jobs on this machine: in worker processes, or here if they take less than a worker's start."""

import io
import os
import pickle
import random
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from multiprocessing import get_context
from typing import Any

import numpy as np
import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from cod_lib.experiment.fitting.job import Job, Outcome, run_job
from cod_lib.processes import MAY_FORK, safe_path
from cod_lib.tasks import Task

CRASHED = "the worker process died, by a crash or for lack of memory"

# More threads would compete with the other workers, and would change the rounding.
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
_MOST_CELLS = 200_000
_WORTH_WORKERS = 6  # the seconds of work from which sharing it makes up for their start
_TRUSTED = {"sklearn", "numpy", "scipy", "cod_lib"}


class _Worker(ProcessPoolExecutor):
    """One process with an executor of its own.

    In a shared pool, such as `joblib.Parallel`, a crash takes every job with it and cannot be
    laid at one learner's door, and a single job cannot be stopped.
    """

    def __init__(self, forks: bool) -> None:
        start: Any = {"context": get_context("fork")} if forks else {"env": ONE_THREAD}
        with safe_path(), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            super().__init__(1, initializer=_serve, initargs=(os.getpid(),), **start)
            self.started = self.submit(os.getpid)


def work_locally(
    jobs: Sequence[Job], tasks: Mapping[str, Task], processes: int, timeout: float | None
) -> Generator[tuple[Job, Outcome], None, None]:
    """Each job with its outcome, as it finishes. New workers each time load the newest code."""
    waiting, compiled = deque(jobs), set[str | None]([None])
    # A fork starts at once, but only our own notebooks, with such models, are known to bear one.
    one_each = {(job.algorithm, job.task): job for job in jobs}.values()
    forks = MAY_FORK in os.environ and all(_is_harmless(job, tasks[job.task]) for job in one_each)
    if not (timeout or forks):  # only a worker can be held to a timeout
        yield from work_here(waiting, tasks, processes > 1)
    workers = [_Worker(forks) for _ in range(min(len(waiting), processes))]
    running: dict[_Worker, tuple[Job, Future, float]] = {}

    def feed() -> None:
        for worker in (worker for worker in workers if worker not in running):
            # A learner's first job runs alone, or on its first use each worker would compile it.
            underway = {job.compiles for job, *_ in running.values()} - compiled
            if job := next((job for job in waiting if job.compiles not in underway), None):
                waiting.remove(job)
                worker.started.result()  # starting up does not count against the learner
                deadline = time.monotonic() + (timeout or float("inf"))
                running[worker] = job, worker.submit(run_job, job, tasks[job.task]), deadline

    try:
        feed()
        while running:
            wait([own[1] for own in running.values()], timeout=0.2, return_when=FIRST_COMPLETED)
            for worker, (job, future, deadline) in list(running.items()):
                if not future.done() and time.monotonic() <= deadline:
                    continue
                try:
                    outcome = future.result(timeout=0)
                except (BrokenProcessPool, TimeoutError) as error:
                    late = f"stopped at the timeout of {timeout or 0:g} seconds"
                    outcome = late if isinstance(error, TimeoutError) else CRASHED
                    worker.shutdown(kill_workers=True)
                    workers[workers.index(worker)] = _Worker(forks)
                del running[worker]
                compiled.add(job.compiles)
                feed()  # first, so that they work while the result is stored
                yield job, outcome
    finally:
        for worker in workers:
            worker.shutdown(kill_workers=True)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threadpool_limits(1)  # a fork has its libraries loaded already
    threading.Thread(target=_exit_with, args=[psutil.Process(parent)], daemon=True).start()


def _exit_with(parent: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def work_here(
    waiting: deque[Job], tasks: Mapping[str, Task], has_cores: bool
) -> Iterator[tuple[Job, Outcome]]:
    """Take jobs off the front, while they cannot crash us and workers would not be quicker."""
    start, count = time.monotonic(), len(waiting)
    while waiting and _is_harmless(job := waiting[0], tasks[job.task]):
        pace = (time.monotonic() - start) / max(count - len(waiting), 1)
        if has_cores and max(pace, 0.02) * len(waiting) > _WORTH_WORKERS:
            return
        states: Any = random.getstate(), np.random.get_state()  # noqa: NPY002
        try:
            with threadpool_limits(1):  # as in a worker, or the rounding would differ
                outcome = run_job(job, tasks[job.task])
        finally:  # a job seeds the user's global generators
            random.setstate(states[0])
            np.random.set_state(states[1])  # noqa: NPY002
        yield waiting.popleft(), outcome


def _is_harmless(job: Job, task: Task) -> bool:
    """A small table, and a model that holds no code but that of libraries which do not crash."""
    try:
        _TrustedOnly(io.BytesIO(job.estimator)).load()
    except Exception:  # a worker will say why
        return False
    return 0 < task.X.size <= _MOST_CELLS


class _TrustedOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] not in _TRUSTED:
            raise pickle.UnpicklingError(module)
        return super().find_class(module, name)
