"""The bound check: every case on one side of the diagonal."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from cod_lib.core.bounds import Bound
from cod_lib.core.units import PERCENT, Unit
from cod_lib.plots.layout import StyledFigure
from cod_lib.plots.style import colour, light_to_dark, styled


@styled
def bounds_figure(bounds: Sequence[Bound], *, unit: Unit = PERCENT) -> Figure:
    """Draw every check of the bounds on COD, with a panel per bound.

    There may be millions of checks, so they are counted in cells.

    Parameters
    ----------
    bounds : list of Bound
        From `core.fold_bounds`.
    unit : Unit
        What the distances are measured in. By default they are shown in percent.

    Returns
    -------
    Figure
        A new figure, which a notebook shows and `savefig` saves.

    Examples
    --------
    >>> from cod_lib import core, plots
    >>> from cod_lib.core import example_predictions
    >>> tasks = {"animals": example_predictions()}
    >>> figure = plots.bounds_figure(core.fold_bounds(tasks))
    """
    bounds = [bound for bound in bounds if bound.left.size]
    sheet = StyledFigure(
        11, 9.6, "The bounds on every fold (a violation would lie in the hatched area)"
    )
    dark_enough = ListedColormap(light_to_dark()(np.linspace(0.3, 1)))
    colours = LogNorm(1, max(10, *(bound.left.size / 10 for bound in bounds)))
    for number, bound in enumerate(bounds, start=1):
        ax = sheet.add_subplot(2, 2, number)
        x, y = unit.factor * bound.right.ravel(), unit.factor * bound.left.ravel()
        most = 1.03 * max(x.max(), y.max()) or 1
        counts, _, _ = np.histogram2d(y, x, bins=100, range=[(0, most), (0, most)])
        cells = ax.imshow(
            counts, dark_enough, colours, origin="lower", extent=(0, most, 0, most), zorder=2
        )
        diagonal = np.array([0, most])
        below = diagonal if bound.relation == "≤" else 0
        above = diagonal if bound.relation == "≥" else most
        ax.fill_between(diagonal, below, above, fc="none", ec=(colour(3), 0.3), hatch="\\\\", lw=0)
        ax.plot(diagonal, diagonal, color=colour(3), linewidth=0.7, zorder=1)
        ax.set(xlabel=unit.axis(bound.right_name), ylabel=unit.axis(bound.left_name))
        ax.set_title(f"{bound.name}\n{bound.violations():,} violations in {x.size:,} checks")
    bar = sheet.colorbar(cells, ax=sheet.axes, label="Checks", shrink=0.5, format="{x:,.0f}")
    bar.ax.yaxis.set_minor_formatter(NullFormatter())
    return sheet
