"""Do jobs on a Dask cluster. Results come back over the network, so no disk is shared."""

import warnings
from collections.abc import Generator, Mapping, Sequence
from functools import cache
from importlib.metadata import version
from itertools import islice
from pkgutil import iter_modules
from typing import Any

from threadpoolctl import threadpool_limits

from cod_lib import learners
from cod_lib.errors import InputError
from cod_lib.running.fingerprint import digest, module_version
from cod_lib.running.fitting import Job, Outcome, attempt
from cod_lib.running.workers import CRASHED
from cod_lib.tasks import Task

_SECONDS_TO_CONNECT = 10
_SECONDS_FOR_A_WORKER = 120
_JOBS_IN_FLIGHT = 2000


def work_on_cluster(
    jobs: Sequence[Job], tasks: Mapping[str, Task], address: str
) -> Generator[tuple[Job, Outcome], None, None]:
    """Each job with its outcome, as it finishes."""
    with _connect(address) as client, warnings.catch_warnings():
        from distributed import KilledWorker, as_completed

        warnings.filterwarnings("ignore", "Sending large graph")
        # Not `scatter`, whose data is lost with its worker: this the scheduler can hand out again.
        data = {
            name: client.submit(_unchanged, tasks[name], pure=False)
            for name in {job.task for job in jobs}
        }
        waiting, running, done, code = iter(jobs), {}, as_completed(), _code_version()

        def feed(amount: int) -> None:
            for job in islice(waiting, amount):
                future = client.submit(_attempt, job, data[job.task], code, pure=False)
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


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it: pip install distributed") from None
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one: dask scheduler"
        ) from None
    try:
        client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
    except TimeoutError:
        client.close()
        raise InputError(
            f"The scheduler has no workers. Start one: dask worker {address}"
        ) from None
    return client


def _unchanged(task: Task) -> Task:
    return task


def _attempt(job: Job, task: Task, code: str) -> Outcome:
    if code != _code_version():  # its results would be stored under our fingerprints
        raise InputError(
            "A worker has another cod-lib or scikit-learn. Install the same everywhere."
        )
    threadpool_limits(1)  # for good: the worker's other threads are fitting too
    return attempt(job, task)


@cache
def _code_version() -> str:
    modules = [f"{learners.__name__}.{module.name}" for module in iter_modules(learners.__path__)]
    return digest(version("scikit-learn"), [module_version(name) for name in modules])
