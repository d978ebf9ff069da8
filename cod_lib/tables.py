"""Tables as CSV that a spreadsheet can open safely."""

from typing import Any

import pandas as pd


def to_csv(table: pd.DataFrame | pd.Series) -> bytes:
    """At full precision, with undefined values empty. An index that only counts rows is dropped."""
    table = pd.DataFrame(table)
    if not isinstance(table.index, pd.RangeIndex):
        names = [name or "algorithm" for name in table.index.names]
        table = table.reset_index(names=names, allow_duplicates=True)
    table = table.rename(columns=_inert)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in "biuf":
            table.isetitem(position, table.iloc[:, position].map(_inert))
    return table.to_csv(index=False, lineterminator="\n").encode()


def _inert(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(value, str) or len(value) < 2 or value[0] not in "=+-@\t\r":
        return value
    return value if value[1:].replace(".", "", 1).isdigit() and value[0] in "+-" else f"'{value}"
