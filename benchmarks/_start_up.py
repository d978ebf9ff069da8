"""What is paid once and not per fit: imports, compilation and reading files."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks._timing import Seconds

_IMPORT_OURS = "from cod_lib import make_algorithm\nfor marker in {!r}: make_algorithm(marker)"
_IMPORT_THEIRS = """
import sklearn.cluster, sklearn.compose, sklearn.impute, sklearn.linear_model, sklearn.naive_bayes
import sklearn.neighbors, sklearn.neural_network, sklearn.pipeline, sklearn.svm, sklearn.tree
"""
_FIRST_FITS = """
import json
from benchmarks._timing import FoldedTask, clock
from cod_lib import make_algorithm

tasks, times = [FoldedTask.load(name) for name in {tasks!r}], []
for learner in map(make_algorithm, {markers!r}):
    times.append(clock(lambda: [learner.fit(t.X, t.y).predict(t.X) for t in tasks])[1])
print(json.dumps(times))
"""


def time_imports(markers: list[str]) -> tuple[Seconds, Seconds]:
    """Starting Python and importing our learners, and the same for their look-alikes."""
    return _time_process(_IMPORT_OURS.format(markers)), _time_process(_IMPORT_THEIRS)


def time_first_fits(markers: list[str], tasks: list[str]) -> list[dict[str, Seconds]]:
    """Each learner's first fits in a process: with numba's cache empty, then with it full."""
    code = _FIRST_FITS.format(markers=markers, tasks=tasks)
    with TemporaryDirectory() as cache:
        runs = [json.loads(_python(code, NUMBA_CACHE_DIR=cache)) for _ in range(2)]
    return [{m: Seconds(*times) for m, times in zip(markers, run, strict=True)} for run in runs]


def _time_process(code: str) -> Seconds:
    start = time.perf_counter()
    cpu = _python(f"{code}\nimport time; print(time.process_time())")
    return Seconds(float(cpu), time.perf_counter() - start)


def _python(code: str, **variables: str) -> str:
    one_thread = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    return subprocess.check_output(
        [sys.executable, "-c", code],
        cwd=Path(__file__).parents[1],
        env={**os.environ, **one_thread, **variables},
        text=True,
    )
