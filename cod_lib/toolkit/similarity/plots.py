"""The most alike pairs of models, with confidence intervals."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cod_lib.plots.marks import colour
from cod_lib.plots.rows import draw_intervals, inches_for, name_ticks, stripe
from cod_lib.plots.style import legend_below, panels, styled

_LIKENESS = {  # each measure's title, and its value by chance
    "relative_cod": ("Distance relative to chance\nlower is more alike", 1),
    "error_consistency": ("Error consistency\nhigher is more alike", 0),
    "capa": ("Agreement of probabilities (CAPA)\nhigher is more alike", 0),
}


@styled
def likeness_figure(pairs: pd.DataFrame) -> Figure:
    """Draw how alike each pair is beyond chance, with a panel per measure.

    Parameters
    ----------
    pairs : DataFrame
        Some rows of a `Likeness`'s `pairs`.

    Returns
    -------
    Figure
        A new figure, which a notebook shows and `savefig` saves.
    """
    names = [" | ".join(map(str, pair)) for pair in pairs.index]
    if is_long := inches_for(names) > 4:
        names = ["\n".join(map(str, pair)) for pair in pairs.index]
    shown = [m for m in _LIKENESS if m in pairs and pairs[m].notna().any()] or list(_LIKENESS)[:1]
    width = max(3.4 * len(shown), 7) + 1.1 * inches_for("\n".join(names).splitlines())
    height = 2.6 + (0.55 if is_long else 0.3) * len(pairs)
    heading = "Similarity beyond chance, with 95% confidence intervals"
    sheet, *views = panels(None, (width, height), heading, len(shown))
    for ax, measure in zip(views, shown, strict=True):
        title, chance = _LIKENESS[measure]
        values = pairs.reindex(columns=[measure, f"{measure}_low", f"{measure}_high"])
        draw_intervals(ax, np.arange(len(pairs)), values.to_numpy(float))
        line = ax.axvline(chance, color=colour(3), ls="--")
        stripe(ax, len(pairs))
        ax.set(title=title, yticks=[])
    name_ticks(views[0].yaxis, names)
    line.set_label("Chance: independent models of the same accuracy")
    legend_below(sheet, [line])
    return sheet
