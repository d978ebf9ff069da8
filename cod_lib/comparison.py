"""The main tables and figures for a set of held-out predictions, wherever they were made."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from cod_lib import measures
from cod_lib.errors import InputError, resolve_name
from cod_lib.held_out import HeldOut

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(eq=False, repr=False)
class Comparison:
    """What `compare` and `compare_predictions` return. Tables hold fractions."""

    held_out: Mapping[str, HeldOut]
    families: Mapping[str, str] = field(default_factory=dict)
    positive: Any = None
    failures: list[dict[str, Any]] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"COD between {len(self.matrix)} models:\n{self.matrix.round(3)}"

    @property
    def has_truth(self) -> bool:
        return next(iter(self.held_out.values())).has_truth

    @cached_property
    def matrix(self) -> pd.DataFrame:
        """COD between every two models."""
        return measures.overall_cod(self.held_out)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """A row per pair. Without true classes, only COD and mimicry are defined."""
        return measures.pair_table(self.held_out)

    @cached_property
    def error_rates(self) -> pd.DataFrame:
        """A row per task and a column per model."""
        return measures.error_rates(self._with_truth())

    @cached_property
    def fold_scores(self) -> pd.DataFrame:
        """A row per task, model, repeat, fold and metric."""
        return measures.fold_scores(self._with_truth(), self.positive)

    def heatmap(self) -> Figure:
        from cod_lib import plots

        return plots.heatmap(self.matrix)

    def map(self) -> Figure:
        from cod_lib import plots

        return plots.map_figure(
            {"Classical MDS": measures.classical_mds(self.matrix)}, self.families
        )

    def boxplots(self, task: str | None = None, whiskers: str = "extremes") -> Figure:
        """Quality over the folds of one task, by default the first."""
        from cod_lib import plots

        task = resolve_name(task or next(iter(self.held_out)), self.held_out, "task")
        scores = self.fold_scores[self.fold_scores["task"] == task]
        positive = measures.positive_classes(self.held_out, self.positive)[task]
        title = f"{task} ({measures.averaging(self.held_out[task], positive)})"
        return plots.score_boxplots(scores, title, whiskers)

    def disagreements(self, a: str, b: str) -> pd.DataFrame:
        """The patterns to which two models give different labels, in the first repeat."""
        a, b = (resolve_name(name, map(str, self.matrix.index), "model") for name in (a, b))
        tables = {name: task.table()[[a, b]] for name, task in self.held_out.items()}
        table = pd.concat(tables, names=["task"])
        table = table[table.iloc[:, 0] != table.iloc[:, 1]].droplevel("fold")
        return table if self.has_truth else table.droplevel("truth")

    def _with_truth(self) -> Mapping[str, HeldOut]:
        if not self.has_truth:
            raise InputError("This needs the true classes. Give them with truth (--truth COLUMN).")
        return self.held_out
