"""How distances and other numbers are shown to people."""

import math
from typing import NamedTuple, TypeVar

import pandas as pd

_Table = TypeVar("_Table", pd.DataFrame, pd.Series)


class Unit(NamedTuple):
    """How a kind of distance is named and formatted.

    Parameters
    ----------
    distance : str
        What the distance is called.
    name : str
        What it is measured in. With "%", values are fractions that are shown as percentages.
    factor : float
        What a plot multiplies the values by.

    Examples
    --------
    >>> Unit("RMSE", "dollars").text(25642.7)
    '25,600 dollars'
    """

    distance: str
    name: str
    factor: float = 1

    def axis(self, what: str | None = None) -> str:
        """Return a label for a plot's axis.

        Parameters
        ----------
        what : str, optional
            What the axis shows, if it is not the distance itself.

        Returns
        -------
        str
            With the unit in brackets.

        Examples
        --------
        >>> PERCENT.axis("Error rate")
        'Error rate (%)'
        """
        return f"{what or self.distance} ({self.name})"

    def text(self, value: float) -> str:
        """Format one value for a sentence.

        Parameters
        ----------
        value : float
            A distance.

        Returns
        -------
        str
            The rounded value and its unit.

        Examples
        --------
        >>> PERCENT.text(0.1934)
        '19.3%'
        """
        return self.number(value) + f" {self.name}" * (self.name != "%")

    def number(self, value: float) -> str:
        """Format one value whose unit has just been named.

        Parameters
        ----------
        value : float
            A distance.

        Returns
        -------
        str
            Without the unit's name, unless that is the percent sign.

        Examples
        --------
        >>> Unit("Distance", "units of price", 50_000).number(0.25)
        '12,500'
        """
        return f"{value:.1%}" if self.name == "%" else format_number(self.factor * value)

    def table(self, values: _Table) -> _Table:
        """Format a table of values for reading.

        Parameters
        ----------
        values : DataFrame or Series
            Distances.

        Returns
        -------
        DataFrame or Series
            Percentages with one decimal, or for other units text with three significant digits.

        Examples
        --------
        >>> PERCENT.table(pd.Series([0.1934, 0.05])).tolist()
        [19.3, 5.0]
        """
        return (100 * values).round(1) if self.name == "%" else values.map(self.number)


PERCENT = Unit("COD", "%", 100)


def format_number(value: float, digits: int = 3) -> str:
    """Write a number with a few significant digits, and never with an exponent.

    Parameters
    ----------
    value : float
        The number.
    digits : int
        How many significant digits to keep.

    Returns
    -------
    str
        With commas between thousands. NaN is written as "undefined".

    Examples
    --------
    >>> format_number(25642.7), format_number(0.031234)
    ('25,600', '0.0312')
    """
    if not math.isfinite(value) or not value:
        return "undefined" if math.isnan(value) else f"{value:zg}"
    decimals = digits - 1 - math.floor(math.log10(abs(value)))
    return f"{round(value, decimals):,.{max(decimals, 0)}f}"


def in_points(share: float) -> str:
    """Write a difference between two shares in percentage points.

    Parameters
    ----------
    share : float
        The difference, as a fraction.

    Returns
    -------
    str
        With one decimal.

    Examples
    --------
    >>> in_points(-0.0123)
    '-1.2'
    """
    return f"{100 * share:z.1f}"
