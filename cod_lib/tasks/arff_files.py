"""Read ARFF, the format of Weka, OpenML and the bundled tasks."""

import gzip
import re
import zlib
from pathlib import Path
from typing import Any

import arff
import numpy as np
import pandas as pd

from cod_lib.errors import InputError

# In ARFF "integer" is just another word for numeric, but liac-arff would cut 1.5 down to 1.
_INTEGER_TYPE = re.compile(r"^([ \t]*@attribute\s.*\s)integer[ \t]*$", re.IGNORECASE | re.MULTILINE)


def read_arff(path: Path) -> pd.DataFrame:
    """Numeric attributes become floats, nominal ones categories, and strings stay objects."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            content = arff.loads(_INTEGER_TYPE.sub(r"\1numeric", file.read()))
        if not content["data"]:
            raise ValueError("it has no rows of data.")
        columns = zip(content["attributes"], zip(*content["data"], strict=True), strict=True)
        return pd.DataFrame({name: _column(values, kind) for (name, kind), values in columns})
    except UnicodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    except (arff.ArffException, ValueError, OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path.name} cannot be read as ARFF: {_explain(error)}") from None


def _column(values: tuple[Any, ...], kind: str | list[str]) -> Any:
    if isinstance(kind, list):
        return pd.Categorical(values, categories=kind)
    return pd.Series(values, dtype=object) if kind == "STRING" else np.array(values, dtype=float)


def _explain(error: Exception) -> str:
    if isinstance(error, arff.ArffException):
        # Its own formatting breaks on a value that holds a percent sign.
        return error.message.replace("%d", str(error.line))
    return str(error)
