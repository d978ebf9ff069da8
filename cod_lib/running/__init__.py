"""Cross-validate algorithms on tasks, and keep their predictions."""

from cod_lib.running.experiment import Experiment, cross_validate
from cod_lib.running.folds import assign_folds

__all__ = ["Experiment", "assign_folds", "cross_validate"]
