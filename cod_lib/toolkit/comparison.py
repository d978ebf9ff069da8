"""The result of `compare` and `compare_predictions`: every analysis, computed on request."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, cast

import pandas as pd

from cod_lib import measures
from cod_lib.core import classical_mds, error_rates, overall_cod
from cod_lib.core.errors import InputError, resolve_name, warn
from cod_lib.core.held_out import HeldOut
from cod_lib.experiment import positive_classes
from cod_lib.experiment.classes import Label
from cod_lib.toolkit.blending.validation import Blend, blend
from cod_lib.toolkit.ranking.comparing import leaderboard
from cod_lib.toolkit.ranking.wording import which_is_best
from cod_lib.toolkit.similarity import likeness
from cod_lib.toolkit.updates.diff import Diff
from cod_lib.toolkit.verdicts import CAUTION

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(eq=False, repr=False)
class Comparison:
    """What `compare` and `compare_predictions` return. Tables hold fractions."""

    held_out: Mapping[str, HeldOut]
    families: Mapping[str, str] = field(default_factory=dict)
    positive: Label | None = None
    failures: list[dict[str, str | int]] = field(default_factory=list)
    metric: str | None = None
    # By task, a row for each case that missing="drop" left out, true where a model has no answer.
    dropped: Mapping[str, pd.DataFrame] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.metric is not None:
            self.metric = measures.resolve_metric(self.metric, self._first.kind)

    def __repr__(self) -> str:
        distance = self._first.unit.distance
        return f"{distance} between {len(self.matrix)} models:\n{self.matrix.round(3)}"

    @property
    def has_truth(self) -> bool:
        """Whether the right answers were given."""
        return self._first.has_truth

    @cached_property
    def matrix(self) -> pd.DataFrame:
        """COD between every two models."""
        return overall_cod(self.held_out)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """A row per pair. Without true classes, only COD and mimicry are defined."""
        return measures.pair_table(self.held_out)

    @cached_property
    def error_rates(self) -> pd.DataFrame:
        """A row per task and a column per model."""
        return error_rates(self.held_out)

    @cached_property
    def fold_scores(self) -> pd.DataFrame:
        """A row per task, model, repeat, fold and metric."""
        return measures.fold_scores(self.held_out, self.positive)

    @property
    def ranking(self) -> pd.DataFrame:
        """A row per model and one for the baseline, best first, with 95% intervals."""
        return self._judged[0]

    @property
    def verdict(self) -> str:
        """Which is best and what to beware of, in words."""
        return "\n".join(self._judged[1])

    @cached_property
    def likeness(self) -> pd.DataFrame:
        """The pairs, the most alike first, with intervals."""
        return likeness(self.held_out).pairs

    def diff(
        self,
        old: str,
        new: str,
        noise: Sequence[str] = (),
        task: str | None = None,
        metric: str | None = None,
    ) -> Diff:
        """Whether `new` is better than `old`, and what changes, on all the tasks or on one.

        `metric` decides the verdict. By default it is this comparison's, or the ranking's choice.
        """
        names = self.held_out if task is None else [resolve_name(task, self.held_out, "task")]
        if self.has_truth:
            positive_classes(self.held_out, self.positive)  # raises if no task has that class
        tasks = {name: self.held_out[name] for name in names}
        dropped = pd.concat(self.dropped.get(name, pd.DataFrame()) for name in names)
        return Diff(tasks, old, new, noise, metric or self.metric, self.positive, dropped)

    def blend(self, task: str | None = None) -> Blend:
        """The best weighted average of the models on one task, and whether it is worth having."""
        if task is None and len(self.held_out) > 1:
            raise InputError(f"A blend is for one task. Name it: {', '.join(self.held_out)}.")
        task = resolve_name(task or next(iter(self.held_out)), self.held_out, "task")
        positive = positive_classes(self.held_out, self.positive)[task]
        return blend(self.held_out[task], self.metric, positive or None)

    def heatmap(self) -> Figure:
        """Draw the COD matrix, with similar models next to each other."""
        from cod_lib import plots

        return cast("Figure", plots.heatmap(self.matrix, unit=self._first.unit))

    def map(self) -> Figure:
        """Draw the models as points, so that those that agree lie close together."""
        from cod_lib import plots

        maps = {"Classical MDS": classical_mds(self.matrix)}
        look: dict = measures.colour_by_quality(
            self.held_out, self.metric, self.positive, self.families
        )
        return cast("Figure", plots.map_figure(maps, self.families, unit=self._first.unit, **look))

    def boxplots(self, task: str | None = None, whiskers: str = "extremes") -> Figure:
        """Quality over the folds of one task, by default the first."""
        from cod_lib.toolkit.ranking import score_boxplots

        task = resolve_name(task or next(iter(self.held_out)), self.held_out, "task")
        scores = self.fold_scores[self.fold_scores["task"] == task]
        positive = positive_classes(self.held_out, self.positive)[task]
        own = self.held_out[task]
        title, intervals = (
            f"{task} ({measures.describe_averaging(own, positive)})",
            measures.score_intervals(own, positive),
        )
        return cast(
            "Figure",
            score_boxplots(scores, title, whiskers, intervals=intervals, target=own.target),
        )

    def disagreements(self, a: str, b: str) -> pd.DataFrame:
        """The cases to which two models give different labels, in the first repeat."""
        a, b = (resolve_name(name, map(str, self.matrix.index), "model") for name in (a, b))
        tables = {name: task.table()[[a, b]] for name, task in self.held_out.items()}
        table = pd.concat(tables, names=["task"])
        table = table[table.iloc[:, 0] != table.iloc[:, 1]].droplevel("fold")
        return table if self.has_truth else table.droplevel("truth")

    @property
    def _first(self) -> HeldOut:
        return next(iter(self.held_out.values()))

    @cached_property
    def _judged(self) -> tuple[pd.DataFrame, pd.Series]:
        ranked = leaderboard(self.held_out, self.metric, self.positive)
        verdict = which_is_best(ranked, self.held_out)
        for caution in verdict[verdict.index == CAUTION]:
            warn(caution)
        return ranked.table, verdict
