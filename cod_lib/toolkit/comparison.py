"""The result of `compare` and `compare_predictions`: every analysis, computed on request."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, cast

import pandas as pd

from cod_lib import measures
from cod_lib.core import classical_mds, error_rates, overall_cod
from cod_lib.core.classes import Label, positive_classes
from cod_lib.core.errors import InputError, resolve_name, warn
from cod_lib.core.held_out import HeldOut
from cod_lib.toolkit.blending import Blend, blend
from cod_lib.toolkit.ranking.comparing import leaderboard, which_is_best
from cod_lib.toolkit.similarity import likeness
from cod_lib.toolkit.updates.diff import Diff

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(eq=False, repr=False)
class Comparison:
    """The result of `compare`, `compare_predictions` and `load_predictions`.

    Each analysis is computed when it is first asked for. Tables hold fractions, not percentages.

    Parameters
    ----------
    held_out : mapping of str to HeldOut
        The predictions for each dataset.
    families : mapping of str to str
        The family of each model that has one.
    positive : str or number, optional
        The class that precision, recall and AUC are for. By default the rarest.
    failures : list of dict
        For each model that failed, the `task`, `algorithm`, `repeat` and `error`.
    metric : str, optional
        The score that ranks the models, if the user chose it.
    dropped : mapping of str to DataFrame
        By dataset, a row for each case that `missing="drop"` left out, true where a model had no
        answer.

    Examples
    --------
    >>> import pandas as pd
    >>> from cod_lib import compare_predictions
    >>> answers = {"truth": "aabbaabb", "old": "aabbabab", "new": "aabbaaba"}
    >>> result = compare_predictions(pd.DataFrame({k: list(v) for k, v in answers.items()}))
    >>> result.matrix
           old    new
    old  0.000  0.375
    new  0.375  0.000
    """

    held_out: Mapping[str, HeldOut]
    families: Mapping[str, str] = field(default_factory=dict)
    positive: Label | None = None
    failures: list[dict[str, str | int]] = field(default_factory=list)
    metric: str | None = None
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
        """A row per pair of models, with the columns of `measures.pair_table`.

        Without the truth, only COD and mimicry are defined.
        """
        return measures.pair_table(self.held_out)

    @cached_property
    def error_rates(self) -> pd.DataFrame:
        """Each model's error, with a row per dataset and a column per model."""
        return error_rates(self.held_out)

    @cached_property
    def fold_scores(self) -> pd.DataFrame:
        """Every score, in the columns `task`, `algorithm`, `repeat`, `fold`, `metric`, `value`."""
        return measures.fold_scores(self.held_out, self.positive)

    @property
    def ranking(self) -> pd.DataFrame:
        """A row per model and one for a constant baseline, best first.

        The columns are the `metric`, its `mean`, the 95% confidence interval from `low` to `high`,
        and `p_vs_best`, which from 0.05 up means a tie with the first row.
        """
        return self._judged[0]

    @property
    def verdict(self) -> str:
        """Sentences that say which model is best, and what to beware of."""
        return "\n".join(self._judged[1])

    @cached_property
    def likeness(self) -> pd.DataFrame:
        """A row per pair, the most alike beyond chance first.

        The columns are `cod`, `relative_cod`, `error_consistency`, `capa` and `same_mistake`, each
        with the ends of its 95% confidence interval as `NAME_low` and `NAME_high`.
        """
        return likeness(self.held_out).pairs

    def diff(
        self,
        old: str,
        new: str,
        noise: Sequence[str] = (),
        task: str | None = None,
        metric: str | None = None,
    ) -> Diff:
        """Say whether one of the models is better than another, what changes, and where.

        Parameters
        ----------
        old, new : str
            The two models' names.
        noise : list of str
            The names of retrainings of the old model, to compare the change with.
        task : str, optional
            One dataset. By default all of them.
        metric : str, optional
            The score that decides the verdict. By default the ranking's.

        Returns
        -------
        Diff
            With the `verdict`, and the tables `quality`, `summary` and `slices`.

        Examples
        --------
        >>> import pandas as pd
        >>> from cod_lib import compare_predictions
        >>> answers = {"truth": "aabbaabb", "old": "aabbabab", "new": "aabbaaba"}
        >>> result = compare_predictions(pd.DataFrame({k: list(v) for k, v in answers.items()}))
        >>> result.diff("old", "new").summary["value"].to_dict()
        {'changed': 0.375, 'broken': 0.125, 'fixed': 0.25, 'gain': 0.125}
        """
        names = self.held_out if task is None else [resolve_name(task, self.held_out, "task")]
        if self.has_truth:
            positive_classes(self.held_out, self.positive)  # raises if no task has that class
        tasks = {name: self.held_out[name] for name in names}
        dropped = pd.concat(self.dropped.get(name, pd.DataFrame()) for name in names)
        return Diff(tasks, old, new, noise, metric or self.metric, self.positive, dropped)

    def blend(self, task: str | None = None) -> Blend:
        """Find the best weighted average of the models, and whether it is worth having.

        Parameters
        ----------
        task : str, optional
            The dataset, which must be named if there are several.

        Returns
        -------
        Blend
            With the `weights` and the `verdict`, and a method to `predict`.

        Examples
        --------
        >>> import pandas as pd
        >>> from cod_lib import compare_predictions
        >>> table = pd.DataFrame({"truth": [1, 2, 3], "low": [0, 1, 2], "high": [4, 5, 6]})
        >>> compare_predictions(table, regression=True).blend().weights.round(2).to_dict()
        {'low': 0.75, 'high': 0.25}
        """
        if task is None and len(self.held_out) > 1:
            raise InputError(f"A blend is for one task. Name it: {', '.join(self.held_out)}.")
        task = resolve_name(task or next(iter(self.held_out)), self.held_out, "task")
        positive = positive_classes(self.held_out, self.positive)[task]
        return blend(self.held_out[task], self.metric, positive or None)

    def heatmap(self, **options: object) -> Figure:
        """Draw the COD matrix, with similar models next to each other.

        Parameters
        ----------
        **options
            Keywords of `plots.heatmap`, such as `title`, `width` and `ax`.

        Returns
        -------
        Figure or Axes
            The new figure, or `ax` if it was given.

        Examples
        --------
        >>> import pandas as pd
        >>> from cod_lib import compare_predictions
        >>> answers = {"truth": "aabbaabb", "old": "aabbabab", "new": "aabbaaba"}
        >>> result = compare_predictions(pd.DataFrame({k: list(v) for k, v in answers.items()}))
        >>> result.heatmap(width=3.5).savefig("heatmap.pdf")
        """
        from cod_lib import plots

        look: dict = {"unit": self._first.unit, **options}
        return cast("Figure", plots.heatmap(self.matrix, **look))

    def map(self, **options: object) -> Figure:
        """Draw the models as points, so that those that agree lie close together.

        Parameters
        ----------
        **options
            Keywords of `plots.map_figure`, such as `title`, `marker_size`, `width` and `ax`.

        Returns
        -------
        Figure or Axes
            The new figure, or `ax` if it was given.

        Examples
        --------
        >>> import pandas as pd
        >>> from cod_lib import compare_predictions
        >>> answers = {"truth": "aabbaabb", "old": "aabbabab", "new": "aabbaaba"}
        >>> result = compare_predictions(pd.DataFrame({k: list(v) for k, v in answers.items()}))
        >>> result.map(title="Two models", width=3.5).savefig("map.pdf")
        """
        from cod_lib import plots

        maps = {"Models that give the same answers lie close together": classical_mds(self.matrix)}
        look: dict = measures.colour_by_quality(
            self.held_out, self.metric, self.positive, self.families
        )
        look |= {"unit": self._first.unit, **options}
        return cast("Figure", plots.map_figure(maps, self.families, **look))

    def boxplots(
        self, task: str | None = None, whiskers: str = "extremes", *, width: float | None = None
    ) -> Figure:
        """Draw each model's scores over the folds of one dataset, with a panel per metric.

        Parameters
        ----------
        task : str, optional
            The dataset. By default the first.
        whiskers : {"extremes", "tukey"}
            Whether the whiskers reach the extremes, or the last fold within 1.5 times the box's
            length.
        width : float, optional
            The figure's width in inches, such as 3.5 for a journal's column.

        Returns
        -------
        Figure
            A new figure, which a notebook shows and `savefig` saves.

        Examples
        --------
        >>> import pandas as pd
        >>> from cod_lib import compare_predictions
        >>> answers = {"truth": "aabbaabb", "old": "aabbabab", "new": "aabbaaba"}
        >>> result = compare_predictions(pd.DataFrame({k: list(v) for k, v in answers.items()}))
        >>> result.boxplots().axes[0].get_title()
        'Accuracy'
        """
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
            score_boxplots(
                scores, title, whiskers, intervals=intervals, target=own.target, width=width
            ),
        )

    def disagreements(self, a: str, b: str) -> pd.DataFrame:
        """List the cases to which two models give different answers, in the first repeat.

        Parameters
        ----------
        a, b : str
            The two models' names.

        Returns
        -------
        DataFrame
            A column of answers for each of the two. The index has the `task`, the case's id as
            `pattern`, and the `truth` if it is known.

        Examples
        --------
        >>> import pandas as pd
        >>> from cod_lib import compare_predictions
        >>> answers = {"truth": "aabbaabb", "old": "aabbabab", "new": "aabbaaba"}
        >>> result = compare_predictions(pd.DataFrame({k: list(v) for k, v in answers.items()}))
        >>> result.disagreements("old", "new").to_numpy().tolist()
        [['b', 'a'], ['a', 'b'], ['b', 'a']]
        """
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
        verdict = which_is_best(ranked, self.held_out).table()
        for caution in verdict[verdict.index == "beware"]:
            warn(caution)
        return ranked.table, verdict
