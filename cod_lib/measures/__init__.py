"""Pure functions from predictions to numbers. They know nothing of learners or files."""

from cod_lib.measures.averages import (
    by_pair,
    error_rates,
    mean_distance,
    mean_over_tasks,
    nearest_neighbours,
    overall_cod,
    task_cod,
    whole_percent,
)
from cod_lib.measures.bootstrap import intervals, resample_tasks
from cod_lib.measures.bounds import count_violations, fold_bounds, triangle_bound
from cod_lib.measures.curves import threshold_curves
from cod_lib.measures.distance import cod, cod_matrix
from cod_lib.measures.maps import Map, classical_mds
from cod_lib.measures.pairs import pair_shares, pair_table, with_ratios
from cod_lib.measures.patterns import hard_patterns, self_distance
from cod_lib.measures.quality import (
    METRICS,
    averaging,
    fold_scores,
    mean_scores,
    positive_classes,
    summarise_scores,
)
from cod_lib.measures.significance import mcnemar, paired_tests, rank_algorithms
from cod_lib.measures.space import (
    centrality,
    correlation,
    faithfulness,
    graph_layout,
    linkage,
    representatives,
    task_distances,
    with_perfect_classifier,
)

__all__ = [
    "METRICS",
    "Map",
    "averaging",
    "by_pair",
    "centrality",
    "classical_mds",
    "cod",
    "cod_matrix",
    "correlation",
    "count_violations",
    "error_rates",
    "faithfulness",
    "fold_bounds",
    "fold_scores",
    "graph_layout",
    "hard_patterns",
    "intervals",
    "linkage",
    "mcnemar",
    "mean_distance",
    "mean_over_tasks",
    "mean_scores",
    "nearest_neighbours",
    "overall_cod",
    "pair_shares",
    "pair_table",
    "paired_tests",
    "positive_classes",
    "rank_algorithms",
    "representatives",
    "resample_tasks",
    "self_distance",
    "summarise_scores",
    "task_cod",
    "task_distances",
    "threshold_curves",
    "triangle_bound",
    "whole_percent",
    "with_perfect_classifier",
    "with_ratios",
]
