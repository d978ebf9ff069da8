"""Slow reference versions of the nearest-neighbour learners and K*, and a task to try them on."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq


def mixed_task(seed, n_rows, holes):
    """Inputs with many ties and few, in unlike units. The last two are nominal."""
    rng = np.random.default_rng(seed)
    X = np.column_stack(
        [
            rng.normal(size=n_rows),
            rng.integers(0, 9, n_rows),
            rng.lognormal(6, 1.5, n_rows),
            rng.integers(0, 4, n_rows),
            rng.integers(0, 2, n_rows),
        ]
    )
    X[rng.random(X.shape) < holes] = np.nan
    frame = pd.DataFrame(X).astype({3: "category", 4: "category"})
    return frame, X, rng.integers(0, 3, n_rows), [False, False, False, True, True]


def squared_distances(pattern, rows, nominal):
    lows, highs = np.nanmin(rows, axis=0), np.nanmax(rows, axis=0)

    def gap(a, b, j):
        if nominal[j]:
            return float(a != b)
        known = [(x - lows[j]) / (highs[j] - lows[j]) for x in (a, b) if not np.isnan(x)]
        if len(known) == 2:
            return known[0] - known[1]
        return max(known[0], 1 - known[0]) if known else 1.0

    distances = np.zeros(len(rows))
    for i, row in enumerate(rows):
        for j in range(len(row)):
            distances[i] += gap(pattern[j], row[j], j) * gap(pattern[j], row[j], j)
    return distances


def kstar_probabilities(value, column, nominal, blend, min_scale):
    """One input's probability for each training row."""
    known = column[~np.isnan(column)]
    distances = (known != value) * 1.0 if nominal else np.abs(known - value)
    distances -= distances.min()
    n_nearest = np.sum(distances == 0)
    if n_nearest == len(known):
        return np.ones(len(column))

    def by_stop(stop):
        return stop * (distances == 0) + (1 - stop) / len(set(known))

    def by_scale(scale):
        return np.exp(-scale * distances)

    def surplus(p):
        return p.sum() ** 2 / (p**2).sum() - (n_nearest + blend * (len(known) - n_nearest))

    if nominal:
        p = by_stop(brentq(lambda stop: surplus(by_stop(stop)), 0, 1))
    else:
        log_scale = brentq(lambda t: surplus(by_scale(np.exp(t))), -60, 60)
        p = by_scale(max(np.exp(log_scale), min_scale))
    probabilities = np.full(len(column), p.mean())
    probabilities[~np.isnan(column)] = p
    return probabilities / p.max()


def kstar_scores(pattern, rows, y, nominal, blend=0.2, min_scale=0.01, compensate_missing=True):
    product, n_missing, n = np.ones(len(rows)), 0, len(pattern) + 1
    for j, value in enumerate(pattern):
        if np.isnan(value):
            n_missing += 1
            continue
        product *= kstar_probabilities(value, rows[:, j], nominal[j], blend, min_scale)
        if compensate_missing:
            product **= n / (n - n_missing)
    return np.bincount(y, product) / product.sum()
