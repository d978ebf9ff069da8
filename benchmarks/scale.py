"""Time and peak memory at scale. Each measurement has a process of its own, and one thread.

python -m benchmarks.scale learners [MARKER ...] [--harsh]
python -m benchmarks.scale matrix
python -m benchmarks.scale regressors
python -m benchmarks.scale memory
python -m benchmarks.scale reading
python -m benchmarks.scale store
"""

import argparse
import resource
import sys
import time

import numpy as np
import pandas as pd
from joblib.externals.loky import ProcessPoolExecutor
from scipy.spatial.distance import pdist, squareform

from benchmarks._memory import memory, reading, store
from cod_lib import cod_matrix, make_algorithm
from cod_lib.algorithms import resolve_markers
from cod_lib.core.prediction_types import Numbers
from cod_lib.experiment.fitting.workers import ONE_THREAD

ROWS = (7_000, 70_000)
MODELS, PREDICTIONS, CLASSES = 200, 1_000_000, 10


def noisy_task(rows: int, harsh: bool) -> tuple[pd.DataFrame, np.ndarray]:
    """Three overlapping classes, with 16 numeric inputs and 4 nominal ones."""
    from sklearn.datasets import make_classification

    values, y = make_classification(
        rows, 20, n_informative=10, n_classes=3, flip_y=0.3 if harsh else 0.03, random_state=0
    )
    X = pd.DataFrame(values if harsh else values.round(2)).add_prefix("x")
    for name in X.columns[-4:]:
        X[name] = pd.qcut(X[name], 5, labels=list("abcde"))
    return X, y


def one_fold(marker: str, rows: int, harsh: bool) -> tuple[float, float]:
    X, y = noisy_task(rows, harsh)
    few = ROWS[0] if harsh else 200  # enough for DTr to reach all of its kernels
    make_algorithm(marker).fit(X[:few], y[:few]).predict(X[:20])  # compiles
    test = np.arange(rows) % 10 == 0
    start = time.process_time()
    make_algorithm(marker).fit(X[~test], y[~test]).predict(X[test])
    return time.process_time() - start, peak_megabytes()


def one_matrix(peer: bool) -> tuple[float, float, np.ndarray]:
    shape = (MODELS, PREDICTIONS)
    labels = np.random.default_rng(0).integers(CLASSES, size=shape, dtype=np.int8)
    table = pd.DataFrame(labels.T, copy=False)
    start = time.process_time()
    matrix = squareform(pdist(labels, "hamming")) if peer else cod_matrix(table).to_numpy()
    return time.process_time() - start, peak_megabytes(), matrix


def one_matrix_of_numbers(peer: bool) -> tuple[float, float, np.ndarray]:
    """Ten families, whose members differ in the seventh digit."""
    random, values = np.random.default_rng(0), np.empty((MODELS, PREDICTIONS))
    for row in range(MODELS):
        noise = random.normal(size=PREDICTIONS)
        values[row] = 100 + noise if row < 10 else values[row % 10] + 1e-5 * noise
    start = time.process_time()
    matrix = squareform(pdist(values)) / PREDICTIONS**0.5 if peer else Numbers.distances(values)
    return time.process_time() - start, peak_megabytes(), matrix


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20


def alone(measure, *arguments):
    with ProcessPoolExecutor(1, env=ONE_THREAD) as process:
        return process.submit(measure, *arguments).result()


def learners(markers: list[str], harsh: bool) -> None:
    print(f"| Learner | {ROWS[0]:,} rows (s) | {ROWS[1]:,} rows (s) | Growth | Peak (MB) |")
    print("|---|--:|--:|--:|--:|")
    for marker in resolve_markers(markers):
        (small, _), (large, peak) = (alone(one_fold, marker, rows, harsh) for rows in ROWS)
        cells = f"{small:.3f} | {large:.2f} | {large / small:.0f}× | {peak:.0f}"
        print(f"| {marker} | {cells} |", flush=True)


def matrix(measure, name: str) -> None:
    ours, theirs = alone(measure, False), alone(measure, True)
    np.testing.assert_allclose(ours[2], theirs[2], rtol=1e-7)
    print("| | CPU time (s) | Peak (MB) |\n|---|--:|--:|")
    for side, (seconds, peak, _) in {name: ours, "SciPy's `pdist`": theirs}.items():
        print(f"| {side} | {seconds:.2f} | {peak:.0f} |")
    print(f"\nThey agree to seven digits, and ours is {theirs[0] / ours[0]:.1f} times as fast.")


if __name__ == "__main__":
    benchmarks = {
        "learners": lambda: learners(arguments.markers, arguments.harsh),
        "matrix": lambda: matrix(one_matrix, "`cod_matrix`"),
        "regressors": lambda: matrix(one_matrix_of_numbers, "Ours"),
        "memory": memory,
        "reading": reading,
        "store": store,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=benchmarks)
    parser.add_argument("markers", nargs="*", default=["paper"])
    parser.add_argument("--harsh", action="store_true", help="no rounding, and 30%% random classes")
    arguments = parser.parse_args()
    benchmarks[arguments.what]()
