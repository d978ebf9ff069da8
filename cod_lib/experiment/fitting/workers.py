"""Do jobs in worker processes on this machine."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from typing import Any

import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from cod_lib.experiment.fitting.job import Job, Outcome, run_job
from cod_lib.tasks import Task

CRASHED = "the worker process died, by a crash or for lack of memory"

# More threads would compete with the other workers, and would change the rounding.
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


def timed_out(timeout: float) -> str:
    return f"stopped at the timeout of {timeout:g} seconds"


class Worker:
    """One process with an executor of its own.

    In a shared pool, such as `joblib.Parallel`, a crash takes every job with it and cannot be
    laid at one learner's door, and a single job cannot be stopped.
    """

    def __init__(self) -> None:
        self._executor: Any = None
        self.deadline = float("inf")

    def warm_up(self) -> Future:
        if self._executor is None:
            setup = {"initializer": _serve, "initargs": (os.getpid(),), "env": ONE_THREAD}
            self._executor = ProcessPoolExecutor(1, **setup)
            self._ready = self._executor.submit(os.getpid)
        return self._ready

    def start(self, job: Job, task: Task, timeout: float | None) -> Future:
        self.warm_up().result()  # starting up does not count against the learner
        self.deadline = time.monotonic() + (timeout or float("inf"))
        return self._executor.submit(run_job, job, task)

    def outcome(self, future: Future, timeout: float | None) -> Outcome:
        """Of a job that is over or overdue."""
        try:
            return future.result(timeout=0)
        except (BrokenProcessPool, TimeoutError) as error:
            self.stop()
            return timed_out(timeout) if timeout and isinstance(error, TimeoutError) else CRASHED

    def stop(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
            self._executor = None


def work_locally(
    jobs: Sequence[Job], tasks: Mapping[str, Task], processes: int, timeout: float | None
) -> Generator[tuple[Job, Outcome], None, None]:
    """Each job with its outcome, as it finishes. New workers each time load the newest code."""
    workers = [Worker() for _ in range(min(len(jobs), processes))]
    waiting, compiled = deque(jobs), set[str | None]([None])
    running: dict[Future, tuple[Worker, Job]] = {}

    def feed(worker: Worker) -> None:
        # A learner's first job runs alone, or on its first use each worker would compile it.
        underway = {job.compiles for _, job in running.values()} - compiled
        if job := next((job for job in waiting if job.compiles not in underway), None):
            waiting.remove(job)
            running[worker.start(job, tasks[job.task], timeout)] = worker, job

    try:
        for worker in workers:
            worker.warm_up()
        for worker in workers:
            feed(worker)
        while running:
            wait(running, timeout=0.2, return_when=FIRST_COMPLETED)
            for future, (worker, job) in list(running.items()):
                if future.done() or time.monotonic() > worker.deadline:
                    del running[future]
                    outcome = worker.outcome(future, timeout)
                    compiled.add(job.compiles)
                    busy = [worker for worker, _ in running.values()]
                    for idle in (worker for worker in workers if worker not in busy):
                        feed(idle)  # first, so that it works while the result is stored
                    yield job, outcome
    finally:
        for worker in workers:
            worker.stop()


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=[psutil.Process(parent)], daemon=True).start()


def _exit_with(parent: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)
