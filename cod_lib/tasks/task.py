"""A learning task: patterns and their classes."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Task:
    """Inputs `X`, in which a nominal one has the category dtype, and classes `y`."""

    name: str
    X: pd.DataFrame
    y: pd.Series
    origin: str = "memory"

    def __repr__(self) -> str:
        return f"Task({self.name!r}, {len(self.y)} patterns, {self.X.shape[1]} inputs)"

    def checksum(self) -> str:
        """SHA-256 of all that a learner can see, whichever file or platform it came from."""
        digest = hashlib.sha256()
        for name, column in [*self.X.items(), ("", self.y)]:
            if column.dtype.kind in "iuf":
                values, numbers = None, column.to_numpy(dtype=float, na_value=np.nan)
            else:
                nominal = column.astype("category").cat
                values, numbers = list(map(repr, nominal.categories.tolist())), nominal.codes
            digest.update(json.dumps([str(name), values]).encode())
            # NaN has many bit patterns.
            digest.update(np.where(np.isnan(numbers), np.nan, numbers).astype("<f8").tobytes())
        return digest.hexdigest()
