"""Read ARFF, the format of Weka, OpenML and the bundled tasks."""

import gzip
from pathlib import Path

import arff
import pandas as pd


def read_arff(path: Path) -> pd.DataFrame:
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig") as file:
        content = arff.load(file)
    columns = zip(*content["data"], strict=True)
    return pd.DataFrame(
        {
            name: pd.Categorical(values, kind)
            if isinstance(kind, list)
            else pd.array(values, float)
            for (name, kind), values in zip(content["attributes"], columns, strict=True)
        }
    )
