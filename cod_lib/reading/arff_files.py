"""ARFF, the format of Weka, OpenML and the bundled tasks."""

import re
from typing import Any

import arff
import numpy as np
import pandas as pd

from cod_lib.errors import InputError

# liac-arff would cut 1.5 down to 1 in an "integer", which in ARFF just means numeric, and it
# knows no dates.
_ATTRIBUTE = r"""(?im)^([ \t]*@attribute\s+(?:'[^'\n]*'|"[^"\n]*"|\S+)[ \t]+)"""
_RETYPED = {"integer": "numeric", r"date\b.*": "string"}


def parse_arff(text: str) -> pd.DataFrame:
    """Numeric attributes become floats, nominal ones categories, and strings stay objects."""
    for declared, read_as in _RETYPED.items():
        text = re.sub(rf"{_ATTRIBUTE}{declared}[ \t]*$", rf"\1{read_as}", text)
    try:
        content = arff.loads(text)
        if not content["data"]:
            raise ValueError("it has no rows of data.")
        columns = zip(content["attributes"], zip(*content["data"], strict=True), strict=True)
        return pd.DataFrame({name: _column(values, kind) for (name, kind), values in columns})
    except (arff.ArffException, ValueError) as error:
        raise InputError(f"cannot be read as ARFF: {_explain(error)}") from None


def _column(values: tuple[Any, ...], kind: str | list[str]) -> Any:
    if isinstance(kind, list):
        return pd.Categorical(values, categories=kind)
    return pd.Series(values, dtype=object) if kind == "STRING" else np.array(values, dtype=float)


def _explain(error: Exception) -> str:
    if isinstance(error, arff.ArffException):
        # Its own formatting breaks on a value that holds a percent sign.
        return error.message.replace("%d", str(error.line))
    return str(error)
