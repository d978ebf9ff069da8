"""Figures from labelled tables. Each function returns a matplotlib Figure and sets no style.

A plot of one panel also takes `ax`, and then draws on those axes and returns them.
"""

from cod_lib.plots.advice import regret_figure
from cod_lib.plots.blending import blend_figure
from cod_lib.plots.bounds import bounds_figure
from cod_lib.plots.curves import curve_figure, threshold_figure
from cod_lib.plots.fits import calibration_figure, fit_figure
from cod_lib.plots.intervals import likeness_figure, ranking_figure
from cod_lib.plots.maps import map_figure
from cod_lib.plots.matrices import (
    agreement_chart,
    difference_heatmap,
    frequency_chart,
    heatmap,
    range_heatmap,
)
from cod_lib.plots.pairs import (
    angle_figure,
    disagreement_figure,
    independence_figure,
    partition_bars,
)
from cod_lib.plots.quality import score_boxplots, score_overview
from cod_lib.plots.ranks import critical_difference_diagram
from cod_lib.plots.space import map_3d
from cod_lib.plots.structure import dendrogram, shepard_figure
from cod_lib.plots.trust import centre_figure, dot_chart, interval_figure

__all__ = [
    "agreement_chart",
    "angle_figure",
    "blend_figure",
    "bounds_figure",
    "calibration_figure",
    "centre_figure",
    "critical_difference_diagram",
    "curve_figure",
    "dendrogram",
    "difference_heatmap",
    "disagreement_figure",
    "dot_chart",
    "fit_figure",
    "frequency_chart",
    "heatmap",
    "independence_figure",
    "interval_figure",
    "likeness_figure",
    "map_3d",
    "map_figure",
    "partition_bars",
    "range_heatmap",
    "ranking_figure",
    "regret_figure",
    "score_boxplots",
    "score_overview",
    "shepard_figure",
    "threshold_figure",
]
