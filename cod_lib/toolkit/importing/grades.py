"""Results that only say whether each answer was right."""

import numpy as np
import pandas as pd

from cod_lib.core.classes import RIGHT, WRONG
from cod_lib.core.errors import InputError

_WORDS = "1/0 1.0/0.0 true/false c/i pass/fail passed/failed correct/incorrect right/wrong yes/no"
GRADES = {
    word: grade
    for pair in _WORDS.split()
    for word, grade in zip(pair.split("/"), (RIGHT, WRONG), strict=True)
}


def as_grades(column: pd.Series) -> pd.Series:
    labels = column.astype("category").cat
    said = [str(label).strip().lower() for label in labels.categories]
    if strange := [str(k) for k in labels.categories if str(k).strip().lower() not in GRADES]:
        raise InputError(
            f"{column.name!r} holds {strange[0]!r}, which is neither right nor wrong. Say which it "
            f"is, as in `map={[strange[0] + '=0']!r}`. If that is no model, see `by` and `repeat`."
        )
    codes = np.array([*(GRADES[word] == WRONG for word in said), -1], np.int8)[labels.codes]
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index([RIGHT, WRONG])), column.index)
