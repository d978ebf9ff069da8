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
from cod_lib.measures.bounds import count_violations, fold_bounds, triangle_bound
from cod_lib.measures.distance import cod, cod_matrix
from cod_lib.measures.maps import Map, classical_mds

__all__ = [
    "Map",
    "by_pair",
    "classical_mds",
    "cod",
    "cod_matrix",
    "count_violations",
    "error_rates",
    "fold_bounds",
    "mean_distance",
    "mean_over_tasks",
    "nearest_neighbours",
    "overall_cod",
    "task_cod",
    "triangle_bound",
    "whole_percent",
]
