"""How faithful the maps are, and `stress_map` beside scikit-learn's `smacof`.

Usage: python -m benchmarks.maps
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.manifold import smacof
from threadpoolctl import threadpool_limits

from cod_lib import cod_matrix, core

RESULTS = Path(__file__).parents[1] / "results"


def made_up(models, seed=0):
    """Six families of classifiers, whose members each change a different share of its answers."""
    random = np.random.default_rng(seed)

    def changed(labels, share):
        return np.where(random.random(2000) < share, random.integers(5, size=2000), labels)

    truth = random.integers(5, size=2000)
    families = [changed(truth, random.uniform(0.05, 0.3)) for _ in range(6)]
    labels = {f"m{n}": changed(families[n % 6], random.beta(1.5, 12)) for n in range(models)}
    return cod_matrix(pd.DataFrame(labels))


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def compare(matrix):
    ours, seconds = timed(core.stress_map, matrix)
    theirs = [timed(smacof, matrix.to_numpy(), n_init=8, random_state=seed) for seed in range(3)]
    points = min((found for found, _ in theirs), key=lambda found: found[1])[0]
    row = {}
    for name, drawn in {"classical": core.classical_mds(matrix), "ours": ours}.items():
        row[f"{name}: error"] = round(100 * drawn.error, 1)
        row[f"{name}: crushed"] = (core.by_pair(drawn.distances()) < core.by_pair(matrix) / 3).sum()
    rival = core.Map(pd.DataFrame(points, matrix.index), matrix)
    row |= {"stress": round(ours.stress, 4), "smacof's": round(rival.stress, 4)}
    return row | {"seconds": round(seconds, 2), "smacof's seconds": round(theirs[0][1], 2)}


if __name__ == "__main__":
    matrices = {
        name: pd.read_csv(RESULTS / name / "tables/cod_matrix.csv", index_col=0)
        for name in ("paper", "atlas", "llms")
    }
    matrices |= {f"{models} made up": made_up(models) for models in (100, 500)}
    with threadpool_limits(1):
        print(pd.DataFrame({name: compare(own) for name, own in matrices.items()}).T.to_string())
