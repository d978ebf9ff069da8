"""DTg, DTr and DTe: reconstructions of the authors' unpruned trees."""

from __future__ import annotations

import numpy as np

from cod_lib.learners._tree import TreeClassifier
from cod_lib.learners._tree_growth import all_cases, grow, prepare, sort_inputs
from cod_lib.learners._tree_splits import GAIN, GAIN_THEN_RATIO, RATIO

_CRITERIA = {"gain": GAIN, "ratio": RATIO, "gain_then_ratio": GAIN_THEN_RATIO}


class UnprunedTreeClassifier(TreeClassifier):
    """A decision tree that keeps splitting while a node has mixed classes and any test.

    A nominal input gives one branch for each value, and a numeric one is cut halfway between
    two neighbouring values. A split is made even if it gains nothing, so the tree learns XOR.
    Of equally good tests the first input wins, and then the lowest threshold. A case with a
    missing value is shared among the branches as in C4.5, and two branches of a split must
    each weigh a whole case, so that fragments are not divided without end.

    `print` shows a fitted tree, with (cases/errors) at each leaf.

    Parameters
    ----------
    criterion : {"gain", "ratio", "gain_then_ratio"}, default="gain"
        What selects both the input and the threshold: information gain (DTg), gain ratio
        (DTr), or information gain with the gain ratio as a tie-break (DTe).
    """

    def __init__(self, criterion: str = "gain") -> None:
        self.criterion = criterion

    def _check_settings(self) -> None:
        known = isinstance(self.criterion, str) and self.criterion in _CRITERIA
        self._require("criterion", known, "one of " + ", ".join(map(repr, _CRITERIA)))

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        training = prepare(X, y, self._schema.n_values, _CRITERIA[self.criterion], min_cases=1)
        cases = all_cases(training)
        self._tree, unfinished = grow(training, cases, sort_inputs(training, cases))
        if unfinished:
            # Imported here, or every run would announce a compilation that few need.
            from cod_lib.learners._tree_peeling import finish

            self._tree = finish(training, self._tree, unfinished)
