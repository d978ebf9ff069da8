"""The numbers of a `Comparison`, each computed once, when it is first asked for."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from cod_lib import core, measures, paper
from cod_lib.algorithms import PAPER
from cod_lib.core import HeldOut, InputError, join_names, positive_classes, resolve_name
from cod_lib.measures.scores import choose_metric
from cod_lib.measures.significance import MeanRanks
from cod_lib.measures.thresholds import apply_threshold, cheapest_thresholds
from cod_lib.paper.claims import check_claims
from cod_lib.paper.published import beside_published
from cod_lib.settings import Settings
from cod_lib.storage.provenance import Provenance
from cod_lib.toolkit.blending import Blend, blend
from cod_lib.toolkit.findings import Findings, caution
from cod_lib.toolkit.label_errors import doubts, has_labels_to_doubt
from cod_lib.toolkit.ranking import comparing
from cod_lib.toolkit.ranking.recommending import thresholds_to_use
from cod_lib.toolkit.similarity.alike import Likeness, likeness
from cod_lib.toolkit.updates import Diff
from cod_lib.toolkit.updates.changes import case_descriptions


class Analyses:
    """Predictions with their settings and provenance. `Comparison` adds words and figures."""

    def __init__(
        self,
        held_out: Mapping[str, HeldOut],
        settings: Settings | None = None,
        provenance: Provenance | None = None,
    ) -> None:
        self.settings = given = settings or Settings()
        self.provenance = provenance or Provenance()
        self.as_given, self.held_out = held_out, apply_threshold(held_out, given)
        self.detail = resolve_name(given.detail or next(iter(held_out)), held_out, "task")
        self.task = self.held_out[self.detail]
        self.has_truth, self.unit = self.task.has_truth, self.task.unit
        if self.has_truth and not self.task.classes and len(held_out) == 1:  # the user's own units
            self.unit = core.Unit("Distance", comparing.target_unit(held_out), self.task.scale)
        self.models, self.families = self.task.algorithms, self.provenance.families
        self.failures, self._duplicates = self.provenance.failures, paper.duplicates(held_out)
        self.positives = positive_classes(held_out, given.positive) if self.has_truth else {}
        measures.resolve_metric(given.metric, self.task.kind)
        self._blends: dict[str, Blend] = {}

    @cached_property
    def metric(self) -> str | None:
        """The score that ranks the models: the user's choice, or else ours. It needs the truth."""
        return choose_metric(self.held_out, self.settings.metric)[0] if self.has_truth else None

    @property
    def positive(self) -> str | None:
        """The class that precision, recall and AUC are for. `positives` has every dataset's."""
        return self.positives.get(self.detail) or None

    @cached_property
    def matrix(self) -> pd.DataFrame:
        """COD between every two models."""
        return core.overall_cod(self.held_out)

    @cached_property
    def stress_map(self) -> core.Map:
        """The map of least stress. With the paper's 17, it is turned to match the paper's."""
        return paper.align_with_printed(core.stress_map(self.matrix))

    @cached_property
    def classical_map(self) -> core.Map:
        """The paper's kind of map, by classical scaling."""
        return paper.align_with_printed(core.classical_mds(self.matrix))

    @cached_property
    def over_runs(self) -> pd.DataFrame:
        """For runs that were opened side by side, each pair's distance within a run.

        The columns are the number of `runs` with that pair, and its `mean`, `sd`, `min` and `max`.
        """
        run, name = np.array([model.partition(": ")[::2] for model in self.models], object).T
        a, b = np.triu_indices(len(run), k=1)
        sides = np.sort(name[[a, b]], axis=0)[:, (is_within := run[a] == run[b])]
        pairs = core.by_pair(self.matrix)[is_within].groupby([*sides])
        table = pairs.agg(runs="size", mean="mean", sd="std", min="min", max="max")
        return table[table["runs"] > 1].rename_axis(["a", "b"])

    @cached_property
    def pairs_by_task(self) -> dict[str, pd.DataFrame]:
        """For each dataset, the shares of its cases from which `pairs` is made."""
        return {name: measures.pair_shares(task) for name, task in self.held_out.items()}

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """A row per pair of models, with the columns of `measures.pair_table`.

        Without the truth, only COD and mimicry are defined.
        """
        return measures.with_ratios(core.mean_over_tasks(self.pairs_by_task))

    @cached_property
    def similarity(self) -> Likeness:
        """The table `likeness` as `pairs`, and each model's distance from the rest as `models`."""
        at_hand = vars(self).get("pairs_by_task")  # or else it takes only those that it needs
        return likeness(self.held_out, at_hand, self._duplicates)

    @property
    def likeness(self) -> pd.DataFrame:
        """A row per pair, the most alike beyond chance first.

        The columns are `cod`, `relative_cod`, `error_consistency`, `capa` and `same_mistake`, each
        with the ends of its 95% confidence interval as `NAME_low` and `NAME_high`.
        """
        return self.similarity.pairs

    @cached_property
    def error_rates(self) -> pd.DataFrame:
        """Each model's error, with a row per dataset and a column per model."""
        return core.error_rates(self.held_out)

    @cached_property
    def fold_scores(self) -> pd.DataFrame:
        """Every score, in the columns `task`, `algorithm`, `repeat`, `fold`, `metric`, `value`."""
        return measures.fold_scores(self.held_out, self.settings.positive)

    @cached_property
    def leaderboard(self) -> comparing.Leaderboard:
        """The `ranking` as its `table`, with the name of its `baseline` and its `unit`."""
        return comparing.leaderboard(self.held_out, self.settings.metric, self.settings.positive)

    @cached_property
    def thresholds(self) -> pd.Series | None:
        """With `miss_cost`, the score from which each model should flag a case, the best first.

        They are for the dataset in `detail`. A model without scores has none.
        """
        given = self.settings
        if not given.miss_cost or given.threshold is not None or given.flag_share is not None:
            return None
        return cheapest_thresholds(self.best_first, str(self.positive), given.miss_cost)

    @cached_property
    def map_colours(self) -> dict[str, Any]:
        """Keywords for a map: the unit, and the scores that colour models without a family."""
        metric, positive = self.settings.metric, self.settings.positive
        colours = measures.colour_by_quality(self.held_out, metric, positive, self.families)
        return {"unit": self.unit, **colours}

    @cached_property
    def best_first(self) -> HeldOut:
        """The predictions for the dataset in `detail`, with its best model first."""
        look = measures.colour_by_quality({self.detail: self.task}, self.metric, self.positive)
        loss = pd.Series(look["quality"]) * (-1 if look["higher_is_better"] else 1)
        return self.task.only(list(loss.sort_values(kind="stable").index))

    @cached_property
    def rare_class(self) -> pd.DataFrame:
        """How many cases of a rare class each model finds. Without such a class it is empty."""
        return comparing.rare_class_counts(self.held_out)

    @cached_property
    def ranks(self) -> MeanRanks | None:
        """The models' `mean_ranks` across datasets, and Friedman's `p`. It needs three of each."""
        means = self.mean_scores(str(self.metric))
        means = means.drop(list(self._duplicates)).dropna(axis=1, how="all").dropna()
        if min(means.shape) < 3:
            return None
        return measures.rank_algorithms(means, measures.higher_is_better(str(self.metric)))

    @cached_property
    def times(self) -> pd.DataFrame:
        """The seconds that each model takes on one fold of each dataset. Imports have none.

        The first fold counts only if it is the only one, since it also loads the model's code.
        """
        rows = [
            (task, model, *(seconds[1:] if len(seconds) > 1 else seconds).mean(axis=0))
            for task in self.held_out
            for model, seconds in self.provenance.stored(task, "seconds").items()
            if seconds is not None
        ]
        columns = ["task", "algorithm", "fit_seconds", "predict_seconds"]
        return pd.DataFrame(rows, columns=columns).set_index(columns[:2])

    @cached_property
    def claims(self) -> pd.DataFrame | None:
        """The paper's claims, each with its test. It needs the paper's 17 on its datasets."""
        papers = self.provenance.papers_algorithms
        if len(papers) < len(PAPER) or not self.provenance.has_only_papers_tasks:
            return None
        claims = check_claims(self.matrix.loc[papers, papers])
        here = {"verdict": {"holds": "holds here", "FAILS": "fails here"}}
        return claims if self.provenance.has_papers_tasks else claims.replace(here)

    @cached_property
    def among_published(self) -> "Analyses | None":
        """The paper's 17 and then the new models, on those of its datasets that allow for that."""
        tasks = beside_published(self.as_given, self.provenance)  # no threshold moved theirs
        return Analyses(tasks) if tasks else None

    @property
    def described_alike(self) -> dict[str, HeldOut]:
        """The datasets that share their columns, so that one rule can pick out a segment."""
        is_one_table = self.provenance.is_import and self.settings.detail is None
        return self.held_out if is_one_table else {self.detail: self.task}

    @cached_property
    def update(self) -> Diff:
        """The `Diff` of the settings' `old` and `new`, which by default are the first and last."""
        given, task = self.settings, self.detail if len(self.described_alike) == 1 else None
        return self.diff(cast(str, given.old), cast(str, given.new), given.noise, task)

    def mean_scores(self, metric: str) -> pd.DataFrame:
        """Average one metric over the folds.

        Parameters
        ----------
        metric : str
            Such as "accuracy".

        Returns
        -------
        DataFrame
            A row per dataset and a column per model.
        """
        if (scores := vars(self).get("fold_scores")) is None:
            scores = measures.fold_scores(self.held_out, self.settings.positive, only=metric)
        return measures.mean_scores(scores, metric)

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
        tasks = {name: self.held_out[name] for name in names}
        dropped = pd.concat(self.provenance.dropped.get(name, pd.DataFrame()) for name in names)
        metric, positive = metric or self.settings.metric, self.settings.positive
        beside = self.left_out.about("failed")
        change = Diff(tasks, old, new, noise, metric, positive, dropped, beside)
        if self.thresholds is not None and list(names) == [self.detail]:
            both = self.thresholds[[change.old, change.new]]
            beside.insert(0, thresholds_to_use(both, self.positive, self.settings.miss_cost))
        return change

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
        task = resolve_name(task or self.detail, self.held_out, "task")
        if task not in self._blends:
            metric = self.metric if len(self.held_out) > 1 else self.settings.metric
            ranked = vars(self).get("leaderboard") if len(self.held_out) == 1 else None
            positive = self.positives.get(task) or None
            self._blends[task] = blend(self.held_out[task], metric, positive, self.left_out, ranked)
        return self._blends[task]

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
        a, b = (resolve_name(name, self.models, "model") for name in (a, b))
        tables = {name: task.table()[[a, b]] for name, task in self.held_out.items()}
        table = pd.concat(tables, names=["task"])
        table = table[table.iloc[:, 0] != table.iloc[:, 1]].droplevel("fold")
        return table if self.has_truth else table.droplevel("truth")

    def suspects(self, task: str | None = None) -> pd.DataFrame:
        """List the cases on which the models agree with each other, and not with the label.

        Their labels may be wrong. They may also be right, and the cases just hard, so check each.

        Parameters
        ----------
        task : str, optional
            One dataset. By default all of them.

        Returns
        -------
        DataFrame
            Indexed by id, the most suspect first: the `label`, the class `suggested` in its place,
            the `doubt`, which is the models' probability that it is not the label, and the columns
            that describe the cases.

        Examples
        --------
        >>> import pandas as pd
        >>> from cod_lib import compare_predictions
        >>> answers = {"truth": "aabbaabb", "old": "aabbabab", "new": "aabbaaab"}
        >>> result = compare_predictions(pd.DataFrame({k: list(v) for k, v in answers.items()}))
        >>> result.suspects()
          label suggested  doubt
        6     b         a    1.0
        """
        names = self.held_out if task is None else [resolve_name(task, self.held_out, "task")]
        tasks = {name: self.as_given[name] for name in names}
        if not all(map(has_labels_to_doubt, tasks.values())):
            raise InputError("To doubt a label takes true classes (`truth`), and predicted ones.")
        table, about = pd.concat(map(doubts, tasks.values())), case_descriptions(tasks)
        about = about.rename(columns={name: f"{name} (by)" for name in table})
        table = pd.concat([table.set_axis(about.index), about], axis=1).dropna(subset="doubt")
        return table.sort_values("doubt", ascending=False, kind="stable")

    @property
    def left_out(self) -> Findings:
        """Cautions about what is in no answer: models that failed, and cases without answers."""
        said = [caution(f"Left out: {n}", "failed") for n in self.provenance.failure_summary()]
        if len(gaps := pd.concat([pd.DataFrame(), *self.provenance.dropped.values()])):
            cases = len(gaps) + sum(len(task.truth) for task in self.held_out.values())
            counts = gaps.sum().sort_values(ascending=False, kind="stable")
            who = join_names((f"{name} {n:,}" for name, n in counts.items() if n), 4)
            text = f"Left out for a missing answer: {len(gaps):,} of {cases:,} cases ({who})."
            said.append(caution(text, "dropped"))
        return Findings(said)
