"""How quickly each strategy finds a good algorithm."""

import pandas as pd
from matplotlib.figure import Figure

from cod_lib.plots.style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    SKY,
    Sheet,
    styled,
)

_LOOKS = [
    (GREY, "x"),
    (ORANGE, "v"),
    (BLACK, "s"),
    (GREEN, "^"),
    (RED, "D"),
    (SKY, "P"),
    (BLUE, "o"),
]


@styled
def regret_figure(summary: pd.DataFrame, title: str) -> Figure:
    """From `summarise_regrets`: regret try by try, and early regret with its interval."""
    sheet = Sheet(13, 5.2, title)
    by_try, early = sheet.subplots(1, 2, width_ratios=[3, 2])
    tries = [column for column in summary if isinstance(column, int)]
    for row, ((_, own), (colour, marker)) in enumerate(
        zip((100 * summary).iterrows(), _LOOKS, strict=True)
    ):
        by_try.plot(tries, own[tries], color=colour, marker=marker)
        early.plot(own[["early_low", "early_high"]], [row, row], color=colour, lw=2)
        early.plot(own["early"], row, color=colour, marker=marker, ms=10)
    by_try.set(xlabel="Further tries", ylabel="Mean regret (points)", xticks=tries, ylim=(0, None))
    early.set_yticks(range(len(summary)), summary.index)
    early.set(xlabel="Over 1 to 3 tries, with 95% interval", xlim=(0, None))
    early.invert_yaxis()
    return sheet
