"""Figures from labelled tables. Each function returns a matplotlib Figure and sets no style."""

from cod_lib.plots.bounds import bounds_figure
from cod_lib.plots.maps import map_figure
from cod_lib.plots.matrices import (
    agreement_chart,
    difference_heatmap,
    frequency_chart,
    heatmap,
    range_heatmap,
)

__all__ = [
    "agreement_chart",
    "bounds_figure",
    "difference_heatmap",
    "frequency_chart",
    "heatmap",
    "map_figure",
    "range_heatmap",
]
