"""Tables as CSV that a spreadsheet can open safely."""

import io
from typing import Any

import pandas as pd

from cod_lib.experiment.storage.files import safe_name


def to_csv(table: pd.DataFrame | pd.Series) -> bytes:
    """At full precision, with undefined values empty. An index that only counts rows is dropped."""
    table = pd.DataFrame(table)
    index = table.index
    # pandas makes a RangeIndex of any evenly spaced whole numbers, such as 1, 3 and 5.
    is_default = isinstance(index, pd.RangeIndex) and index.equals(pd.RangeIndex(len(index)))
    if index.name is not None or not is_default:
        unnamed = "index" if index.dtype.kind in "iu" else "algorithm"
        names = [name or unnamed for name in index.names]
        table = table.reset_index(names=names, allow_duplicates=True)
    table = table.rename(columns=_escape_formula)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in "biuf":
            table.isetitem(position, table.iloc[:, position].map(_escape_formula))
    return table.to_csv(index=False, lineterminator="\n").encode()


def from_csv(content: bytes, keys: int = 1) -> pd.DataFrame:
    """What `to_csv` wrote, with its first `keys` columns as an index of text."""
    options: Any = {"keep_default_na": False, "na_values": [""]}
    table = pd.read_csv(io.BytesIO(content), converters=dict.fromkeys(range(keys), str), **options)
    names = [table.iloc[:, key].astype(object).fillna("").map(_as_typed) for key in range(keys)]
    return table.iloc[:, keys:].rename(columns=_as_typed).set_index(names)


def _as_typed(text: str) -> str:
    return text[1:] if text == _escape_formula(text[1:]) else text


def _escape_formula(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(value, str) or len(value) < 2 or value[0] not in "=+-@\t\r":
        return value
    return value if value[1:].replace(".", "", 1).isdigit() and value[0] in "+-" else f"'{value}"


def table_file(name: str, table: pd.DataFrame | pd.Series) -> dict[str, bytes]:
    return {f"tables/{safe_name(name)}.csv": to_csv(table)}
