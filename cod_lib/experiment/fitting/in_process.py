"""Do small jobs in this process, since starting a worker would take longer than they do."""

import io
import pickle
import random
import time
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from cod_lib.experiment.fitting.job import Job, Outcome, run_job
from cod_lib.tasks import Task

_MOST_CELLS = 200_000
_WORTH_WORKERS = 6  # the seconds of work from which sharing it makes up for their start
_TRUSTED = {"sklearn", "numpy", "scipy", "cod_lib"}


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
