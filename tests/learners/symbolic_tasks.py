"""Small tasks for the tests of trees and rules."""

import numpy as np
import pandas as pd

N_VALUES = [0, 0, 0, 5, 2]


def weather():
    """Quinlan's fourteen days, with numeric temperature and humidity."""
    outlook = {"s": "sunny", "o": "overcast", "r": "rainy"}
    X = pd.DataFrame(
        {
            "outlook": pd.Categorical([outlook[c] for c in "ssorrrossrsoor"], outlook.values()),
            "temperature": [85, 80, 83, 70, 68, 65, 64, 72, 69, 75, 75, 72, 81, 71],
            "humidity": [85, 90, 86, 96, 80, 70, 65, 95, 70, 80, 70, 90, 75, 91],
            "windy": [c == "t" for c in "ftfffttfffttft"],
        }
    )
    return X, np.array(["yes" if c == "y" else "no" for c in "nnyyynynyyyyyn"])


def noisy_task(seed, n_rows, missing):
    """Three classes and the inputs of N_VALUES: as a DataFrame, and as codes."""
    rng = np.random.default_rng(seed)
    codes = np.column_stack(
        [rng.integers(size, size=n_rows) for size in (40, 12, 4, 5, 2)],
    ).astype(float)
    signal = (codes[:, 0] > 15) + (codes[:, 1] > 5) * codes[:, 4] + (codes[:, 3] == 2)
    y = np.where(rng.random(n_rows) < 0.25, rng.integers(3, size=n_rows), signal % 3).astype(int)
    codes[rng.random(codes.shape) < missing] = np.nan
    X = pd.DataFrame(codes)
    for column in np.flatnonzero(N_VALUES):
        X[column] = pd.Categorical(X[column], np.arange(N_VALUES[column], dtype=float))
    return X, y, codes


def awkward_tasks():
    """Each name gives (X, y)."""
    rng = np.random.default_rng(0)
    noise, y = rng.normal(size=(60, 2)), np.arange(60) % 2
    return {
        "one class": (noise, np.zeros(60, int)),
        "one row": (noise[:1], y[:1]),
        "two rows": (noise[:2], y[:2]),
        "a class of one row": (noise, np.r_[2, y[1:]]),
        "thirty classes": (noise, np.arange(60) // 2),
        "contradictions": (np.ones((60, 2)), y),
        "all missing": (np.full((60, 2), np.nan), y),
        "mostly missing": (np.where(rng.random((60, 2)) < 0.8, np.nan, noise), y),
        "empty nominal": (pd.DataFrame({"a": pd.Categorical([None] * 60), "b": noise[:, 0]}), y),
        "a value per row": (pd.DataFrame({"id": map(str, range(600))}), np.arange(600) % 3),
    }
