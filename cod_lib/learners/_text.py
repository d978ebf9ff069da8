"""The words in which trees and rules print themselves."""

from __future__ import annotations

import numpy as np

from cod_lib.learners._inputs import Schema


def describe_test(schema: Schema, column: int, relation: str, value: float) -> str:
    """Such as "outlook = sunny" or "humidity <= 75"."""
    categories = schema.categories[column]
    shown = f"{value:.15g}" if categories is None else categories[int(value)]
    return f"{schema.name(column)} {relation} {shown}"


def describe_outcome(labels: np.ndarray, chosen: int, counts: np.ndarray) -> str:
    """The chosen class, then the training cases and any errors: "yes (12/1)"."""
    cases, errors = round(counts.sum(), 2), round(counts.sum() - counts[chosen], 2)
    tally = f"{cases:.12g}/{errors:.12g}" if errors else f"{cases:.12g}"
    return f"{labels[chosen]} ({tally})"
