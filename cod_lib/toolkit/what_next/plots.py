"""How quickly each strategy finds a good algorithm."""

from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure

from cod_lib.plots.marks import GREY, draw_line, palette
from cod_lib.plots.rows import name_ticks
from cod_lib.plots.style import StyledFigure, styled


@styled
def regret_figure(summary: pd.DataFrame, title: str) -> Figure:
    """Draw each strategy's regret try by try, and its early regret with an interval.

    Parameters
    ----------
    summary : DataFrame
        From `summarise_regrets`.
    title : str
        The figure's title.

    Returns
    -------
    Figure
        A new figure, which a notebook shows and `savefig` saves.
    """
    sheet = StyledFigure((13, max(5.2, 1.5 + 0.3 * len(summary))), title)
    by_try, early = sheet.subplots(1, 2, width_ratios=[3, 2])
    tries = [column for column in summary if isinstance(column, int)]
    colours = cycle([GREY, *palette()])
    looks = zip((100 * summary).iterrows(), colours, cycle("xvs^DPo*<>h"))
    for row, ((_, own), shade, marker) in enumerate(looks):
        draw_line(by_try, tries, own[tries], color=shade, marker=marker)
        early.plot(own[["early_low", "early_high"]], [row, row], color=shade, lw=2)
        early.plot(own["early"], row, color=shade, marker=marker, ms=10)
    by_try.set(xlabel="Further tries", xticks=tries, ylim=(0, None))
    by_try.set_ylabel("Accuracy short of the best algorithm (points)")
    name_ticks(early.yaxis, summary.index)
    early.set(xlabel="Over 1 to 3 tries, with 95% CI", xlim=(0, None))
    return sheet
