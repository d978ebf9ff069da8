"""Warn of a run that will take hours, before it starts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from cod_lib.models.collection import final_step
from cod_lib.running.fitting import Job
from cod_lib.tasks import Task

# Learners whose time grows with the square of the patterns. The figure is seconds for one fold,
# per pattern squared and per input: a rough one, from `python -m benchmarks.scale`.
_QUADRATIC = {
    "KStarClassifier": 2e-10,
    "SMOClassifier": 5e-10,
    "SVC": 1e-9,
    "NuSVC": 1e-9,
    "NearestNeighborClassifier": 2e-11,
    "NeighborVoteClassifier": 2e-11,
    "RipperClassifier": 3e-10,
}
_HOUR = 3600


def forecast(
    jobs: Sequence[Job], tasks: Mapping[str, Task], algorithms: Mapping[str, Any], workers: int
) -> str | None:
    """A warning, if these jobs look like more than an hour's work."""
    seconds: Counter[str] = Counter()
    for job in jobs:
        patterns, inputs = tasks[job.task].X.shape
        rate = _rate(final_step(algorithms[job.algorithm]))
        seconds[job.algorithm] += int(rate * patterns**2 * inputs * (int(job.fold.max()) + 1))
    hours = seconds.total() / workers / _HOUR
    if hours < 1:
        return None
    slowest = [name for name, own in seconds.most_common(4) if own > seconds.total() / 10]
    return (
        f"This will take hours (very roughly {hours:,.0f}), mostly for "
        f"{', '.join(slowest or dict(seconds.most_common(1)))}, whose time grows with the square "
        "of the rows. To shorten it, leave those out of --algorithms, use --repeats 1 or a sample "
        "of the rows, or set --timeout or --scheduler. Ctrl-C keeps what has finished."
    )


def _rate(model: Any) -> float:
    if getattr(model, "criterion", None) == "ratio":  # DTr peels noise off a few rows at a time
        return 2e-9
    return _QUADRATIC.get(type(model).__name__, 0)
