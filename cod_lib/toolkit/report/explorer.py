"""What the report's explorer shows of any pair: partitions, slices and disputed rows."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cod_lib import measures
from cod_lib.core import by_pair, classical_mds
from cod_lib.core.classes import is_no_answer
from cod_lib.core.errors import InputError
from cod_lib.core.held_out import HeldOut
from cod_lib.core.partitions import PARTITIONS
from cod_lib.experiment.run import Run
from cod_lib.storage.folder import TrackedFolder
from cod_lib.toolkit.updates.changes import case_descriptions

_MOST_ROWS, _MOST_COLUMNS, _MOST_BYTES, _LONGEST_TEXT = 20_000, 30, 6_000_000, 500


def explorer_data(output: TrackedFolder, with_rows: bool) -> dict[str, Any] | None:
    if (matrix := output.read_table("cod_matrix")) is None:
        return None
    from scipy.cluster.hierarchy import leaves_list

    run, models = Run(output.folder), list(matrix.index)
    pairs, slices = output.read_table("pairs", keys=2), output.read_table("slices_by_pair", keys=2)
    chosen, drawn = output.read_table("diff_pair", keys=3), output.read_table("map")
    old, new, detail = (models[0], models[-1], "") if chosen is None else chosen.index[0]
    try:
        tasks = run.described_alike(detail or None)
    except InputError:  # the store has been deleted, to save space
        tasks = {}
    first = next(iter(tasks.values()), None)
    has_partitions = pairs is not None and "CC" in pairs and pairs["CC"].notna().all()
    rules = [] if slices is None else list(slices["rule"].dropna().unique())
    return {
        "models": models,
        "opening": [models.index(old), models.index(new)],
        "order": leaves_list(measures.linkage(matrix)).tolist(),
        "points": _plain(classical_mds(matrix).points if drawn is None else drawn),
        "distances": _plain(by_pair(matrix)),
        "partitions": _plain(pairs[PARTITIONS]) if pairs is not None and has_partitions else None,
        "unit": "%" if not run.is_regression else first.unit.name if first else "",
        "scope": list(tasks) if len(tasks) < len(run.record["tasks"]) else [],
        "slices": None if slices is None else _slices(slices, models),
        "rows": _rows(tasks, rules) if with_rows and tasks else None,
    }


def _plain(table: pd.DataFrame | pd.Series) -> list[Any]:
    return table.map(lambda value: float(f"{value:.5g}")).to_numpy().tolist()


def _slices(slices: pd.DataFrame, models: list[str]) -> dict[str, Any]:
    return {
        f"{models.index(a)},{models.index(b)}": own.dropna().to_dict("records")
        for (a, b), own in slices.groupby(level=[0, 1])
    }


def _rows(tasks: Mapping[str, HeldOut], rules: list[str]) -> dict[str, Any]:
    """The first repeat's cases on which any models differ, or as many as a page can hold."""
    ones = {name: task.repeat(0) for name, task in tasks.items()}
    about, first = case_descriptions(ones), next(iter(ones.values()))
    is_disputed = [(one.predicted[0] != one.predicted[0, 0]).any(axis=0) for one in ones.values()]
    disputed = np.random.default_rng(0).permutation(np.flatnonzero(np.concatenate(is_disputed)))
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
            "in_slice": {rule: _mask(shown, rule) for rule in rules},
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


def _mask(about: pd.DataFrame, rule: str) -> str:
    """In hexadecimal, four rows to a digit."""
    return np.packbits(about.eval(rule).to_numpy(dtype=bool, na_value=False)).tobytes().hex()
