"""Do jobs on a Dask cluster. Results come back over the network, so no disk is shared."""

import warnings
from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import cache
from importlib.metadata import version
from itertools import islice
from pkgutil import iter_modules
from queue import Empty, SimpleQueue
from typing import Any

from threadpoolctl import threadpool_limits

from cod_lib import learners
from cod_lib.core import InputError
from cod_lib.experiment import fingerprint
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
    with connect(address) as client, warnings.catch_warnings():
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
        raise InputError(f"No Dask scheduler answers at {address}. Run: dask scheduler") from None


def _outcomes(
    client: Any, jobs: Sequence[Job], tasks: Mapping[str, Task], address: str
) -> Iterator[tuple[Job, Outcome]]:
    from distributed import KilledWorker

    # Not `scatter`, whose data is lost with its worker: this the scheduler can hand out again.
    data = {name: client.submit(copy, tasks[name], pure=False) for name in {j.task for j in jobs}}
    waiting, running, done = iter(jobs), dict[Any, Job](), SimpleQueue[Any]()
    for _ in jobs:
        for job in islice(waiting, _JOBS_IN_FLIGHT - len(running)):
            future = client.submit(_run_job, job, data[job.task], _code_version(), pure=False)
            running[future.key] = job
            future.add_done_callback(done.put)
        try:
            outcome = (future := _next_done(done, client, address)).result()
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


def _next_done(done: SimpleQueue, client: Any, address: str) -> Any:
    """No workers is no fault: an adaptive cluster starts them only once there are jobs."""
    is_said = False
    while True:
        with suppress(Empty):
            return done.get(timeout=_SECONDS_BETWEEN_LOOKS)
        if not is_said and (is_said := not client.nthreads()):
            announce(f"No workers, so we are waiting. To add one: dask worker {address}")


def _run_job(job: Job, task: Task, code: str) -> Outcome:
    if code != _code_version():  # its results would be stored under our fingerprints
        raise InputError("A worker has another cod-lib or scikit-learn. Install the same.")
    for package, wanted in job.libraries.items():
        with suppress(ImportError):  # which the job itself reports
            if (own := fingerprint.installed_version(package)) != wanted:
                raise InputError(f"A worker has {package} {own}, not {wanted}. Install the same.")
    threadpool_limits(1)  # for good: the worker's other threads are fitting too
    return run_job(job, task)


@cache
def _code_version() -> str:
    modules = [f"{learners.__name__}.{module.name}" for module in iter_modules(learners.__path__)]
    ours = [fingerprint.fitting_code_digest(), *map(fingerprint.module_version, modules)]
    return fingerprint.digest(version("scikit-learn"), ours)
