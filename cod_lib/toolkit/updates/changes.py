"""What changes from an old model to a new one, and where, in numbers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from cod_lib.core import HeldOut, Label, by_pair, overall_cod, positive_classes, require_truth
from cod_lib.core.errors import InputError, require_whole_number, resolve_name
from cod_lib.measures.metrics import metrics_for
from cod_lib.measures.scores import choose_metric, standardised
from cod_lib.measures.uncertainty import ALPHA, SECOND_ALPHA, Estimate, combined, over_cases
from cod_lib.reading.parameters import as_list
from cod_lib.toolkit.ranking.comparing import rare_class_counts, unanswered
from cod_lib.toolkit.updates import harm
from cod_lib.toolkit.updates.slices import SliceFinder

_ALPHA = 0.025  # for each search
_CELLS_TO_SEARCH, _CELLS_PER_SEARCH = 60_000_000, 100_000  # the second stands for its overhead


@dataclass(eq=False, repr=False)
class Changes:
    """The numbers of a `Diff`."""

    tasks: Mapping[str, HeldOut]
    old: str
    new: str
    noise: Sequence[str] = ()
    metric: str | None = None
    positive: Label | None = None
    dropped: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __post_init__(self) -> None:
        known = self.first.algorithms
        old = next(name for name in known if name != self.new) if self.old is None else self.old
        new = next(name for name in known[::-1] if name != old) if self.new is None else self.new
        given = [old, new, *as_list(self.noise)]
        named = [resolve_name(str(name), known, "model") for name in given]
        if len(set(named)) < len(named):
            raise InputError("`old`, `new` and `noise` must each name a different model.")
        self.old, self.new, *self.noise = named
        self.tasks = {name: task.only(named) for name, task in self.tasks.items()}

    @property
    def first(self) -> HeldOut:
        """The predictions on the first task."""
        return next(iter(self.tasks.values()))

    @cached_property
    def deciding_metric(self) -> str:
        """The name of the row of `quality` on which the verdict rests."""
        require_truth(self.tasks, "Judging an update")
        return choose_metric(self.pairs, self.metric)[0]

    @cached_property
    def quality(self) -> pd.DataFrame:
        """A row per metric: `old`, `new`, and the `gain` with its 95% interval, `low` to `high`.

        A gain above 0 is always better. Values are in the metric's own units, or over several
        regression tasks in SDs of their targets. Without the truth the table is empty.
        """
        table = self.contest.loc[:, :"high"]
        if table.empty:
            return table
        is_defined = table["old"].notna() | table["new"].notna()
        return table[is_defined | (table.index == self.deciding_metric)]

    @cached_property
    def contest(self) -> pd.DataFrame:
        """`quality`, with each gain's `p`, and what `retraining` loses and is `allowed` to."""
        if not self.first.has_truth:
            return harm.contest(self.tasks, [], {})
        metrics = min(map(metrics_for, self.tasks.values()), key=len)
        return harm.contest(self.tasks, metrics, self._positives)

    @cached_property
    def watched(self) -> list[str]:
        """The metrics in which a loss counts as harm, the deciding one first."""
        return harm.watched_metrics(self.contest, self.deciding_metric, self.metric is not None)

    @cached_property
    def harmed_in(self) -> list[str]:
        """The `watched` metrics in which it is clearly worse overall."""
        rows = self.contest.loc[self.watched]
        alpha = np.where(rows.index == self.deciding_metric, ALPHA, SECOND_ALPHA)
        return list(rows.index[harm.is_clear_loss(rows, alpha)])

    @cached_property
    def worse_in(self) -> list[str]:
        """The other metrics in which it is clearly worse, with Bonferroni's correction."""
        rows = self.contest.loc[self.quality.index].drop(self.watched)
        return list(rows.index[harm.is_clear_loss(rows, ALPHA / len(self.quality))])

    @cached_property
    def harmed(self) -> pd.DataFrame:
        """The `slices` in which the new model is worse, the worst first."""
        if not (self.first.has_truth and self.about.shape[1]):
            return pd.DataFrame(columns=harm.SEGMENT_COLUMNS)
        watched, is_worse = self.watched, bool(self.harmed_in)
        return harm.harmed_segments(self.tasks, self.finder, watched, self._positives, is_worse)

    @cached_property
    def finder(self) -> SliceFinder:
        """What seeks the segments. Its `searched` names the columns in which it can."""
        return SliceFinder(self.about, _case_groups(self.tasks))

    @cached_property
    def missing(self) -> dict[str, int]:
        """How many cases the `old` and the `new` model left unanswered, dropped ones too."""
        counts = sum(unanswered(task).sum(axis=1) for task in self.pairs.values())
        counts += self.dropped.reindex(columns=[self.old, self.new]).sum().to_numpy(int)
        return dict(zip(["old", "new"], np.ravel(counts).tolist(), strict=True))

    @cached_property
    def both_answered(self) -> Self | None:
        """The same on the cases that both models answered, if those are some but not all."""
        is_kept = np.concatenate([~unanswered(task).any(axis=0) for task in self.pairs.values()])
        if is_kept.all() or not is_kept.any():
            return None
        tasks = harm.take_cases(self.tasks, is_kept)
        metric = self.deciding_metric if self.first.has_truth else None
        return replace(self, tasks=tasks, metric=metric, dropped=pd.DataFrame())

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The shares of answers that `changed`, were `broken` and were `fixed`, and the `gain`.

        Each is a row, with its `value` and its 95% confidence interval from `low` to `high`.
        Without the truth there is only the first. Datasets weigh as they do in the ranking.
        """
        rows = {"changed": self._changed.table().iloc[0].tolist()}
        if self.first.has_truth:
            rows["broken"], rows["fixed"] = self._broken.table().to_numpy()[[0, -1]]
            gain = self.quality.loc["accuracy" if self.first.classes else "rmse"].iloc[2:]
            rows["gain"] = gain.to_numpy() / (self.first.scale if len(self.tasks) == 1 else 1)
        return pd.DataFrame(rows, ["value", "low", "high"]).T.rename_axis("measure")

    @cached_property
    def soft_cod(self) -> float:
        """How far the probabilities move. Undefined unless both models have them."""

        def movement(one: HeldOut) -> float:
            old, new = map(one.probabilities, (self.old, self.new))
            if old is None or new is None:
                return np.nan
            return sum(np.abs(a - b).mean() for a, b in zip(old.T, new.T, strict=True)) / 2

        means = [np.mean(list(map(movement, task.repeats()))) for task in self.tasks.values()]
        return np.average(means, weights=[task.weight for task in self.tasks.values()])

    @cached_property
    def rare_class(self) -> dict[str, str | int] | None:
        """If one of two classes is rare, its cases, and how many each finds in the first repeat."""
        if (counts := rare_class_counts(self.pairs)).empty:
            return None
        (label, cases, old), (*_, new) = counts[["label", "cases", "found"]].to_numpy().tolist()
        return {"label": label, "cases": cases, "old": old, "new": new}

    @cached_property
    def beyond_noise(self) -> pd.DataFrame:
        """How far `changed` and `broken` exceed what retraining the old model gives.

        The columns are that `retraining`'s value, the update's `excess`, and the 95% confidence
        interval of the excess from `low` to `high`. Without `noise` the table is empty.
        """
        rows, n = {}, len(self.noise)
        for name in ["changed", "broken"][: 1 + self.first.has_truth] if self.noise else []:
            every = self._changed if name == "changed" else self._broken[:-1]
            contrast = np.r_[1, [-1 / n] * n]  # the update, less the mean of the retrainings
            gap = Estimate(every.value @ contrast, every.influence @ contrast)
            excess, *ends = gap.table().iloc[0]
            # One more retraining would differ from these as they differ from each other.
            others = pd.Series(every.value[1:])
            spread = stdtrit(n - 1, 1 - ALPHA / 2) * others.std() * np.sqrt(1 + 1 / n)
            margin = np.hypot(ends[1] - excess, spread)
            rows[name] = [others.mean(), excess, excess - margin, excess + margin]
        return pd.DataFrame(rows, ["retraining", "excess", "low", "high"]).T.rename_axis("measure")

    @cached_property
    def about(self) -> pd.DataFrame:
        """A row per case, with the columns in which slices are sought."""
        return case_descriptions(self.tasks)

    @cached_property
    def by_pattern(self) -> pd.DataFrame:
        """What slices are sought in, as each case's mean over the repeats.

        For numbers, `changed` is how far a prediction moves, and `broken` how much its error rises.
        """
        columns = {"changed": _by_case(self.tasks, _gaps, 1, 0)}
        if self.first.has_truth:
            columns["broken"] = _by_case(self.tasks, _worsening)
        return pd.DataFrame(columns, self.about.index)

    @cached_property
    def harm(self) -> pd.Series:
        """For each case, the new model's error less the old one's, as a mean over the repeats."""
        old, new = self._case_errors
        return pd.Series(new - old, self.about.index, name="harm")

    @cached_property
    def slices(self) -> pd.DataFrame:
        """Segments that held-out cases confirm: the harmed ones, and then the strongest others.

        `measure` is `worse` where the new model is worse. It is `changed` or `broken` where those
        concentrate, which they often do where the new model gains most. `rule` is a pandas query,
        and `size` counts its cases. `rate` is the measure, or for `worse` the loss in the `metric`,
        on the cases that did not choose the rule, with its 95% confidence interval from `low` to
        `high`. `old` and `new` are each model's `metric` on all of the segment's cases.
        """
        each = self.by_pattern.items()
        found = {name: self.finder.find(own.to_numpy(), alpha=_ALPHA) for name, own in each}
        table = pd.concat(found, names=["measure"]).reset_index(0).query("rate > 0")
        table = table.sort_values("strength", ascending=False, kind="stable")
        if self.first.has_truth:
            rows = map(self.finder.select, table["rule"])
            means = np.reshape([self._case_errors[:, own].mean(axis=1) for own in rows], (-1, 2))
            table[["old", "new"]] = 1 - means if self.first.classes else means
            table["metric"] = "accuracy" if self.first.classes else "mae"
        table = table.reindex(columns=["measure", *harm.SEGMENT_COLUMNS])
        parts = [own for own in (self.harmed.assign(measure="worse"), table) if len(own)]
        return pd.concat(parts or [table], ignore_index=True).reindex(columns=table.columns)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The cases on which the two differ in the first repeat: `old`, `new` and `truth`.

        The columns that describe the cases follow.
        """
        parts = []
        for task in self.tasks.values():
            answers = {"old": task.predicted[0, 0], "new": task.predicted[0, 1]}
            answers |= {"truth": task.truth} if task.has_truth else {}
            table = pd.DataFrame({name: task.label_names(own) for name, own in answers.items()})
            is_changed = (answers["old"] != answers["new"]) & (task.fold[0] >= 0)
            parts.append(table.assign(differ=is_changed))
        table = pd.concat(parts).set_axis(self.about.index)
        differ = table.pop("differ").to_numpy()
        about = self.about.rename(columns={name: f"{name} (by)" for name in table})
        # A named index is saved with the table, even if it happens to be 0, 1, 2.
        return pd.concat([table, about], axis=1)[differ].rename_axis(table.index.name or "index")

    @cached_property
    def disputed(self) -> np.ndarray:
        """The places of the rows on which the two disagree, in a fixed random order."""
        if not self.can_be_labelled:
            raise InputError(
                "Labelling disagreements takes predicted classes, for one dataset and one repeat. "
                "Choose the rows with `where`, or `drop` the column of tasks."
            )
        rows = np.flatnonzero(self.first.predicted[0, 0] != self.first.predicted[0, 1])
        return np.random.default_rng(0).permutation(rows)

    @property
    def can_be_labelled(self) -> bool:
        """Whether `to_label` applies."""
        return bool(self.first.classes) and len(self.tasks) == 1 == len(self.first.fold)

    def to_label(self, n: int) -> pd.DataFrame:
        """Draw a random sample of the rows on which the two disagree, for someone to label.

        It does not show which model said what. Its order is random, so you may fill it in from
        the top and stop at any row. A larger sample begins with the smaller one.

        Parameters
        ----------
        n : int
            How many, at most.

        Returns
        -------
        DataFrame
            The describing columns and a blank `truth`, indexed as the rows were given. If ids
            repeat, it has each row's `position` too.

        Examples
        --------
        >>> from cod_lib import diff
        >>> diff(old=list("aabb"), new=list("abba")).to_label(5).index.tolist()
        [1, 3]
        """
        rows = self.disputed[: require_whole_number("to_label", n, least=1)]
        table = self.about.iloc[rows].rename(
            columns={c: f"{c} (by)" for c in ("truth", "position")}
        )
        table = table if self.about.index.is_unique else table.assign(position=rows)
        return table.assign(truth=None).rename_axis(table.index.name or "row")

    @cached_property
    def transitions(self) -> pd.DataFrame:
        """Which `old` labels turn into which `new` ones among the `rows`, the commonest first.

        `patterns` counts the cases, and with the truth so do `broken` and `fixed`.
        """
        rows = self.rows if self.first.classes else self.rows[:0]
        counts = rows[["old", "new"]].assign(patterns=1)
        if self.first.has_truth:
            for name, model in {"broken": "old", "fixed": "new"}.items():
                counts[name] = (rows[model] == rows["truth"]).to_numpy()
        table = counts.groupby(["old", "new"]).sum()
        return table.sort_values("patterns", ascending=False, kind="stable").reset_index()

    @cached_property
    def _case_errors(self) -> np.ndarray:
        """For numbers, in the target's units, or over several tasks in its SDs."""
        require_truth(self.tasks, "Measuring harm")
        errors = np.array([_by_case(self.tasks, _gaps, row) for row in (0, 1)])
        return errors * self.first.scale if len(self.tasks) == 1 else errors

    @cached_property
    def pairs(self) -> dict[str, HeldOut]:
        """The predictions of the old model and the new one alone."""
        return {name: task.only([self.old, self.new]) for name, task in self.tasks.items()}

    @cached_property
    def _positives(self) -> dict[str, str]:
        try:
            return positive_classes(self.tasks, self.positive)
        except InputError:  # it is a class of the run's other tasks
            return positive_classes(self.tasks)

    @cached_property
    def _changed(self) -> Estimate:
        """From the old model to the new one, and then to each retraining."""

        def distances(one: HeldOut) -> Iterator[tuple]:
            for gaps in (_gaps(one, row, 0)[0] for row in range(1, len(one.algorithms))):
                rms = None if one.classes else np.sqrt(np.mean(gaps**2))
                yield rms, gaps if rms is None else gaps**2 / (2 * rms or 1)

        return self._over_cases(distances, is_share=bool(self.first.classes))

    @cached_property
    def _broken(self) -> Estimate:
        """By the new model, then by each retraining, and last what the new model fixes."""

        def shares(one: HeldOut) -> list[tuple]:
            old, *others = (_gaps(one, row)[0] for row in range(len(one.algorithms)))
            return [(None, own) for own in [*(new > old for new in others), others[0] < old]]

        return self._over_cases(shares, is_share=True)

    def _over_cases(self, measure: Callable, is_share: bool) -> Estimate:
        """Within a task every case counts the same, and numbers are in SDs of their target."""
        tasks = list(map(standardised, self.tasks.values()))
        each = [over_cases(task, map(measure, task.repeats())) for task in tasks]
        found = combined(each, [task.weight for task in tasks])
        if is_share:
            return replace(found, limits=(0, 1), is_share=True)
        return replace(found, limits=(0, np.inf), step=0.0)


def slices_by_pair(tasks: Mapping[str, HeldOut]) -> pd.DataFrame:
    """Find where each pair of models differs, for as many pairs as some seconds allow.

    Parameters
    ----------
    tasks : mapping of str to HeldOut
        The held-out predictions for each dataset, as from `Run.held_out`.

    Returns
    -------
    DataFrame
        Indexed by the pair, `a` and `b`, the nearest first, with the columns of `find_slices` but
        for `strength`. A pair in which nothing was found has one empty row.
    """
    about, tables = case_descriptions(tasks), {}
    finder = SliceFinder(about, _case_groups(tasks))
    affordable = max(1, _CELLS_TO_SEARCH // (about.size + _CELLS_PER_SEARCH))
    for a, b in by_pair(overall_cod(tasks)).nsmallest(affordable).index:
        changed = _by_case({name: task.only([a, b]) for name, task in tasks.items()}, _gaps, 0, 1)
        found = finder.find(changed, alpha=_ALPHA).drop(columns="strength")
        tables[a, b] = found if len(found) else found.reindex([0])
    return pd.concat(tables, names=["a", "b"]).droplevel(-1)


def case_descriptions(tasks: Mapping[str, HeldOut]) -> pd.DataFrame:
    """A row per case, with what describes it in all the tasks, and its task if several."""
    tables = [
        pd.DataFrame(index=t.patterns) if t.about is None else t.about.set_axis(t.patterns)
        for t in tasks.values()
    ]
    if len(tables) == 1:
        return tables[0]
    is_alike = len(set(map(tuple, tables))) == 1
    table = pd.concat([own if is_alike else own[[]] for own in tables])
    return table.assign(task=pd.Categorical(np.repeat(list(tasks), list(map(len, tables)))))


def _case_groups(tasks: Mapping[str, HeldOut]) -> np.ndarray | None:
    if all(task.groups is None for task in tasks.values()):
        return None
    units = [np.arange(len(t.truth)) if t.groups is None else t.groups for t in tasks.values()]
    return np.concatenate([own * len(units) + number for number, own in enumerate(units)])


def _gaps(task: HeldOut, row: int, other: int | None = None) -> np.ndarray:
    """(repeat, case): whether a model differs from another or the truth, or for numbers how far."""
    a, b = task.predicted[:, row], task.truth if other is None else task.predicted[:, other]
    return a != b if task.classes else np.abs(a - b)


def _worsening(task: HeldOut) -> np.ndarray:
    old, new = _gaps(task, 0), _gaps(task, 1)
    return new > old if task.classes else new - old


def _by_case(tasks: Mapping[str, HeldOut], measure: Callable, *rows: int) -> np.ndarray:
    """Each case's mean over its repeats, for numbers in SDs of the target."""
    means = [measure(t, *rows).mean(axis=0, where=t.fold >= 0) / t.scale for t in tasks.values()]
    return np.concatenate(means)
