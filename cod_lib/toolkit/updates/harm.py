"""Every way in which an update can do harm: to its labels or its probabilities, and for whom."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cod_lib.core import HeldOut, true_classes
from cod_lib.measures.metrics import KNOWN_METRICS, higher_is_better
from cod_lib.measures.scores import estimate_scores, standardised
from cod_lib.measures.uncertainty import ALPHA
from cod_lib.toolkit.ranking.comparing import WATCHED
from cod_lib.toolkit.updates.slices import SliceFinder

SEGMENT_COLUMNS = ["rule", "size", "rate", "low", "high", "old", "new", "metric"]
# Another seed gives a model that is truly a little better or worse, and enough cases would confirm
# that. On real fits it seldom lost more than these parts of the error, and of all that changed.
_SEED_OF_ERROR, _SEED_OF_CHANGE = 0.03, 0.3
_RARE = 0.5  # a class with under this part of an equal share


def watched_metrics(contest: pd.DataFrame, deciding: str, is_named: bool) -> list[str]:
    """Those in which a loss is harm, the deciding one first."""
    others = [] if is_named or deciding == "cost" else WATCHED[KNOWN_METRICS[deciding].kind]
    both_have = contest.index[contest["gain"].notna()]
    return [deciding, *(name for name in others if name != deciding and name in both_have)]


def contest(
    tasks: Mapping[str, HeldOut], metrics: Sequence[str], positives: Mapping[str, str]
) -> pd.DataFrame:
    """A row per metric, for the old model, the new, and any retrainings, in that order.

    `retraining` is the most that one of the old model's versions loses to another, and `allowed`
    the loss that is put down to the seed.
    """
    rows, moved = [], np.sum(list(map(_moved, tasks.values())), axis=0)
    scores = estimate_scores(tasks, metrics, positives, by_size=True) if metrics else {}
    for metric, own in scores.items():
        # The gain is the new score less the old, or the old loss less the new.
        less = 0 if higher_is_better(metric) else 1
        gap, versions = own.minus(less), np.delete(own.value, 1)
        spread = np.ptp(versions) if len(versions) > 1 else np.nan
        error = abs(own.value[0] - own.limits[1 - less])
        change = gap.error[1 - less] * np.sqrt(moved[int(KNOWN_METRICS[metric].needs_scores)])
        allowed = np.fmax(spread, min(_SEED_OF_ERROR * error, _SEED_OF_CHANGE * change))
        rows.append([*own.value[:2], *gap.table().iloc[1 - less], gap.p[1 - less], spread, allowed])
    columns = ["old", "new", "gain", "low", "high", "p", "retraining", "allowed"]
    return pd.DataFrame(rows, pd.Index(scores, name="metric"), columns, dtype=float)


def _moved(task: HeldOut) -> tuple:
    """The numbers of cases whose answers differ at all, and whose scores do."""
    old, new = (task.scores(name, 0) for name in task.algorithms[:2])
    scores = 0 if old is None or new is None else np.count_nonzero((old != new).any(axis=1))
    return np.count_nonzero(task.predicted[0, 0] != task.predicted[0, 1]), scores


def is_clear_loss(rows: pd.DataFrame, alpha: float | np.ndarray = ALPHA) -> pd.Series:
    """Beyond the luck of the cases and of the seed together."""
    margin = np.hypot(rows["high"] - rows["gain"], rows["allowed"])
    return (rows["p"] < alpha) & (rows["gain"] < 0) & ~(-rows["gain"] <= margin)


def harmed_segments(
    tasks: Mapping[str, HeldOut],
    finder: SliceFinder,
    watched: Sequence[str],
    positives: Mapping[str, str],
    must_stand_out: bool,
) -> pd.DataFrame:
    """Those in which the cases' losses rise, and a watched metric clearly falls too."""
    # Folds are too small to score within a segment, and the columns are too large to copy.
    bare = {n: replace(t.pooled(), about=None, ids=None) for n, t in tasks.items()}
    bare = {n: standardised(t) if len(bare) > 1 else t for n, t in bare.items()}
    metrics = ["mae"] if list(watched) == ["rmse", "mae"] else watched  # a segment has few cases

    def on(rows: np.ndarray) -> pd.DataFrame:
        return contest(take_cases(bare, rows), metrics, positives)

    def confirm(rule: str, rows: np.ndarray) -> tuple | None:
        if (clear := (tested := on(rows))[is_clear_loss(tested)]).empty:
            return None
        # Of nearly equal losses, the first metric's is the easiest to read.
        metric, everyone = (clear["gain"] < 0.9 * clear["gain"].min()).idxmax(), finder.select(rule)
        whole = tested if everyone.sum() == rows.sum() else on(everyone)
        loss = -clear.loc[[metric], ["gain", "high", "low"]].iloc[0]
        return rule, everyone.sum(), *loss, *whole.loc[metric, ["old", "new"]], metric

    each = [dict(rises_in_loss(task, watched)) for task in bare.values()]
    kinds = dict.fromkeys(kind for own in each for kind in own)
    rises = [np.concatenate([own.get(kind, own["labels"]) for own in each]) for kind in kinds]
    del each  # which may be large
    are_counted = bool(next(iter(bare.values())).classes)
    found = finder.harmed(rises, are_counted, must_stand_out, confirm)
    return pd.DataFrame(found, columns=SEGMENT_COLUMNS)


def take_cases(tasks: Mapping[str, HeldOut], is_taken: np.ndarray) -> dict[str, HeldOut]:
    """`is_taken` runs through all the tasks' cases. A task with none taken is left out."""
    ends = np.cumsum([len(task.truth) for task in tasks.values()])
    sides = zip(tasks.items(), np.split(is_taken, ends[:-1]), strict=True)
    return {name: task.take(np.flatnonzero(own)) for (name, task), own in sides if own.any()}


def rises_in_loss(task: HeldOut, watched: Sequence[str]) -> Iterator[tuple[str, np.ndarray]]:
    """For each case, by each kind of loss, as a mean over its repeats. 1 is a typical error."""

    def rise(losses: np.ndarray) -> np.ndarray:
        changes = np.subtract(losses[:, 1], losses[:, 0], dtype=float)
        return changes.mean(axis=0, where=task.fold >= 0)

    said = task.predicted[:, :2]
    if not task.classes:
        yield "labels", rise(np.abs(said - task.truth))
        return
    if task.costs is not None:
        yield "labels", rise(task.costs[task.truth, said]) / task.costs.max(1)[task.truth].mean()
    else:
        yield "labels", (errors := rise(said != task.truth))
        shares = np.bincount(task.truth) * len(true_classes(task)) / len(task.truth)
        if list(watched) != ["accuracy"] and shares[shares > 0].min() < _RARE:
            yield "rare classes", errors / shares[task.truth]
    if any(KNOWN_METRICS[name].needs_scores for name in watched):
        briers, is_true = np.empty(said.shape), task.truth[:, None] == np.arange(len(task.classes))
        for repeat, row in np.ndindex(said.shape[:2]):
            if (scores := task.probabilities(task.algorithms[row], repeat)) is None:
                return
            briers[repeat, row] = np.einsum("ij,ij->i", gaps := scores - is_true, gaps) / 2
        yield "probabilities", rise(briers)
