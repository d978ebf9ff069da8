"""Do jobs on a Dask cluster. Results come back over the network, so no disk is shared."""

import threading
import warnings
from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from itertools import islice
from pkgutil import iter_modules
from typing import Any

from threadpoolctl import threadpool_limits

from cod_lib import learners
from cod_lib.core.errors import InputError
from cod_lib.experiment.fingerprint import digest, fitting_code_digest, module_version
from cod_lib.experiment.fitting.job import Job, Outcome, run_job
from cod_lib.experiment.fitting.progress import announce
from cod_lib.experiment.fitting.workers import CRASHED
from cod_lib.tasks import Task

_SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_LOOKS = 3
_JOBS_IN_FLIGHT = 2000


def work_on_cluster(
    jobs: Sequence[Job], tasks: Mapping[str, Task], address: str
) -> Generator[tuple[Job, Outcome], None, None]:
    """Each job with its outcome, as it finishes.

    When a worker dies, Dask suspects every job that was queued on it. So the suspects are tried
    again afterwards, one algorithm on one task at a time, and only then is any blamed.
    """
    with connect(address) as client, _saying_when_idle(client, address), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        suspects = defaultdict(list)
        for job, outcome in _outcomes(client, jobs, tasks, address):
            if outcome is CRASHED:
                suspects[job.algorithm, job.task].append(job)
            else:
                yield job, outcome
        for alike in suspects.values():
            yield from _outcomes(client, alike, tasks, address)


def connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("`scheduler` needs Dask. Install it: pip install distributed") from None
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one: dask scheduler"
        ) from None


def _outcomes(
    client: Any, jobs: Sequence[Job], tasks: Mapping[str, Task], address: str
) -> Iterator[tuple[Job, Outcome]]:
    from distributed import KilledWorker, as_completed

    # Not `scatter`, whose data is lost with its worker: this the scheduler can hand out again.
    data = {
        name: client.submit(_unchanged, tasks[name], pure=False)
        for name in {job.task for job in jobs}
    }
    waiting, running, done, code = iter(jobs), {}, as_completed(), _code_version()

    def feed(amount: int) -> None:
        for job in islice(waiting, amount):
            future = client.submit(_run_job, job, data[job.task], code, pure=False)
            running[future.key] = job
            done.add(future)

    feed(_JOBS_IN_FLIGHT)
    for future in done:
        try:
            outcome = future.result()
        except KilledWorker:  # Dask has already tried it on other workers
            outcome = CRASHED
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"The cluster at {address} failed: {error!r}. See that it runs and has cod-lib "
                "installed; the same command then goes on from here."
            ) from None
        yield running.pop(future.key), outcome
        feed(1)


@contextmanager
def _saying_when_idle(client: Any, address: str) -> Iterator[None]:
    """No workers is no fault: an adaptive cluster starts them only once there are jobs."""
    over = threading.Event()

    def watch() -> None:
        was_empty = False
        with suppress(Exception):  # the jobs themselves report a cluster that has gone
            while not over.wait(_SECONDS_BETWEEN_LOOKS):
                is_empty = not client.nthreads()
                if is_empty and not was_empty:
                    announce(f"No workers, so we are waiting. To add one: dask worker {address}")
                was_empty = is_empty

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        over.set()


def _unchanged(task: Task) -> Task:
    return task


def _run_job(job: Job, task: Task, code: str) -> Outcome:
    if code != _code_version():  # its results would be stored under our fingerprints
        raise InputError(
            "A worker has another cod-lib or scikit-learn. Install the same everywhere."
        )
    threadpool_limits(1)  # for good: the worker's other threads are fitting too
    return run_job(job, task)


@cache
def _code_version() -> str:
    modules = [f"{learners.__name__}.{module.name}" for module in iter_modules(learners.__path__)]
    return digest(
        version("scikit-learn"), fitting_code_digest(), list(map(module_version, modules))
    )
