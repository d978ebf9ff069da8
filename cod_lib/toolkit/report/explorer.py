"""What the report's explorer shows of any pair: partitions, slices and disputed rows."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import leaves_list

from cod_lib import measures
from cod_lib.core import HeldOut, by_pair, is_no_answer
from cod_lib.core.partitions import PARTITIONS
from cod_lib.toolkit.analyses import Analyses
from cod_lib.toolkit.updates import Diff, slices_by_pair
from cod_lib.toolkit.updates.changes import case_descriptions
from cod_lib.toolkit.updates.conditions import selected
from cod_lib.toolkit.updates.harm import rises_in_loss

_MOST_ROWS, _MOST_COLUMNS, _MOST_BYTES, _LONGEST_TEXT = 20_000, 30, 6_000_000, 500
_MOST_HARMED = 2_000  # rows of one segment


def explorer_data(result: Analyses) -> dict[str, Any]:
    models, update, tasks = result.models, result.update, result.described_alike
    slices, factor = slices_by_pair(tasks), 1 if result.task.classes else result.unit.factor
    slices[["rate", "low", "high"]] *= factor
    rules = list(slices["rule"].dropna().unique())
    harmful = update if result.settings.old is not None and len(update.harmed) else None
    has_partitions = result.has_truth and bool(result.task.classes)
    return {
        "models": models,
        "opening": [models.index(str(update.old)), models.index(str(update.new))],
        "order": leaves_list(measures.linkage(result.matrix)).tolist(),
        "points": _plain(result.stress_map.points),
        "distances": _plain(by_pair(result.matrix) * factor),
        "partitions": _plain(result.similarity.shares[PARTITIONS]) if has_partitions else None,
        "unit": "%" if result.task.classes else result.unit.name,
        "scope": list(tasks) if len(tasks) < len(result.held_out) else [],
        "has_repeats": len(result.task.fold) > 1,
        "slices": _slices(slices, models),
        "harmed": list(harmful.harmed["rule"]) if harmful else [],
        "rows": None if result.settings.no_rows else _rows(tasks, rules, harmful),
    }


def _plain(table: pd.DataFrame | pd.Series) -> list[Any]:
    return table.map(lambda value: float(f"{value:.5g}")).to_numpy().tolist()


def _slices(slices: pd.DataFrame, models: list[str]) -> dict[str, Any]:
    return {
        f"{models.index(a)},{models.index(b)}": own.dropna().to_dict("records")
        for (a, b), own in slices.groupby(level=[0, 1])
    }


def _rows(tasks: Mapping[str, HeldOut], rules: list[str], update: Diff | None) -> dict[str, Any]:
    """The first repeat's cases on which any models differ, or as many as a page can hold.

    The worst cases of each segment that an `update` harms come first, whatever their labels.
    """
    ones = {name: task.repeat(0) for name, task in tasks.items()}
    about, first = case_descriptions(ones), next(iter(ones.values()))
    is_disputed = [(one.predicted[0] != one.predicted[0, 0]).any(axis=0) for one in ones.values()]
    disputed = np.random.default_rng(0).permutation(np.flatnonzero(np.concatenate(is_disputed)))
    harm = np.zeros(len(about))
    if update:
        pairs = [task.repeat(0) for task in update.tasks.values()]
        harm = np.concatenate([sum(dict(rises_in_loss(p, update.watched)).values()) for p in pairs])
        rules, order = [*update.harmed["rule"], *rules], np.argsort(-harm, kind="stable")
        worst = (order[selected(about, rule)[order]] for rule in update.harmed["rule"])
        disputed = pd.unique(np.concatenate([*(own[:_MOST_HARMED] for own in worst), disputed]))
        about = pd.concat([_probabilities(pairs).set_axis(about.index), about], axis=1)
    starts = np.cumsum([0, *(len(one.truth) for one in ones.values())])
    size = min(_MOST_ROWS, _MOST_BYTES // (2 * len(first.algorithms)))
    while True:
        rows = np.sort(disputed[:size])
        sides = zip(ones.values(), starts, starts[1:], strict=False)
        some = [one.take(rows[(rows >= start) & (rows < end)] - start) for one, start, end in sides]
        answers = np.hstack([o.label_names(np.vstack([o.predicted[0], o.truth])) for o in some])
        shown = about.iloc[rows]
        content = {
            "total": len(disputed),
            "ids": _column(shown.index.to_series()),
            "answers": _answers(answers if first.has_truth else answers[:-1]),
            "has_truth": first.has_truth,
            "columns": [[str(n), _column(c)] for n, c in shown.iloc[:, :_MOST_COLUMNS].items()],
            "more_columns": max(0, about.shape[1] - _MOST_COLUMNS),
            "in_slice": {r: np.packbits(selected(shown, r)).tobytes().hex() for r in rules},
            "harm": _plain(pd.Series(harm[rows])) if update else None,
        }
        if len(json.dumps(content, separators=(",", ":"))) <= _MOST_BYTES or size < 2:
            return content
        size = len(rows) * 2 // 3


def _answers(answers: np.ndarray) -> dict[str, Any]:
    """A row per model, and one for the truth."""
    if answers.dtype.kind == "f":
        return {"values": None, "codes": [[float(f"{v:.12g}") for v in row] for row in answers]}
    codes, labels = pd.factorize(answers.ravel())
    values = ["(no answer)" if is_no_answer(label) else label for label in labels]
    return {"values": values, "codes": codes.reshape(answers.shape).tolist()}


def _column(cells: pd.Series) -> dict[str, Any]:
    codes, values = cells.factorize()  # a missing cell is −1
    texts = (f"{value:.12g}" if isinstance(value, float) else str(value) for value in values)
    cut = [text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…" for text in texts]
    return {"values": cut, "codes": codes.tolist()}


def _probabilities(pairs: list[HeldOut]) -> pd.DataFrame:
    """Harm to them would otherwise not show in the rows."""

    def of_truth(one: HeldOut, name: str) -> np.ndarray:
        cases, own = np.arange(len(one.truth)), one.probabilities(name)
        return cases * np.nan if own is None else own[cases, one.truth].astype(float).round(4)

    columns = {
        f"{name}: probability of the truth": np.concatenate([of_truth(one, name) for one in pairs])
        for name in pairs[0].algorithms[:2]
    }
    return pd.DataFrame(columns).dropna(axis=1, how="all")
