"""`cod diff`: what changes from an old model to a new one, and where."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from cod_lib.cli.cod_distance import analyse, check_output_folder
from cod_lib.cli.messages import LimitExceededError
from cod_lib.core.errors import InputError, resolve_name
from cod_lib.experiment.classes import is_no_answer
from cod_lib.reading.formats import is_parquet_folder
from cod_lib.toolkit.api import load_predictions
from cod_lib.toolkit.importing.lm_eval_logs import find_logs
from cod_lib.toolkit.updates.diff import Diff
from cod_lib.toolkit.updates.wording import what_changed

_MOST_TRANSITIONS = 8


def main(
    files: list[str],
    old: str,
    new: str,
    noise: list[str],
    fail_above: list[str],
    as_json: bool,
    out: str | None,
    no_rows: bool,
    **reading: Any,
) -> None:
    limits = dict(map(_limit, fail_above))
    check_output_folder(files, out)
    paths = [Path(file) for file in files]
    has_tasks = any(path.is_dir() and not is_parquet_folder(path) for path in paths)
    has_tasks = has_tasks or bool(find_logs(paths))
    task = reading.pop("task") if has_tasks else None  # in a table, --task names a column
    comparison = load_predictions(files, **reading)
    diff = comparison.diff(old, new, noise, task)
    if "broken" in limits and not comparison.has_truth:
        raise InputError("--fail-above broken needs the truth. Name its column with --truth.")
    for name, limit in limits.items():
        if limit > 1 and (name == "broken" or diff.first.classes):
            raise InputError(f"--fail-above takes a share, such as {name}=0.02 or {name}=2%.")
    if out:
        pair = {"old": diff.old, "new": diff.new, "noise": diff.noise, "detail": task}
        analyse(comparison, files, out, reading, pair, with_rows=not no_rows)
    dropped = [comparison.dropped[name] for name in diff.tasks if name in comparison.dropped]
    exceeded = dict(_exceeded(diff, limits, pd.concat(dropped or [pd.DataFrame()])))
    print(_as_json(diff, list(exceeded)) if as_json else _as_text(diff))
    if exceeded:
        raise LimitExceededError("\ncod: ".join(exceeded.values()))


def _exceeded(
    diff: Diff, limits: dict[str, float], dropped: pd.DataFrame
) -> Iterator[tuple[str, str]]:
    """Each limit that is not met, and why. Dropping cases must not be a way to pass."""
    kept = sum(len(task.truth) for task in diff.tasks.values())
    total = kept + len(dropped)
    lost = (dropped[diff.new] & ~dropped[diff.old]).sum() if len(dropped) else 0
    for name, limit in limits.items():
        value, above = diff.summary.at[name, "value"], f"above the limit of {limit:g}"
        with_lost = (value * kept + lost) / (kept + lost)
        if not value <= limit + 1e-12:
            yield name, f"{name} is {value:.4g}, {above}."
        elif with_lost > limit + 1e-12:
            why = f"{lost:,} of {total:,} cases have an answer from {diff.old} and none from"
            yield name, f"{why} {diff.new}. With them, {name} may be {with_lost:.4g}, {above}."
        elif kept < total / 2:
            yield name, f"{name} cannot be judged: --missing drop kept {kept:,} of {total:,} cases."


def _limit(typed: str) -> tuple[str, float]:
    name, _, number = typed.partition("=")
    try:
        limit = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        limit = -1
    if not limit >= 0:
        raise InputError(f"--fail-above takes limits such as broken=0.02, not {typed!r}.")
    return resolve_name(name, ["changed", "broken"], "measure for --fail-above:"), limit


def _as_text(diff: Diff) -> str:
    """The sentences, then the tables behind them."""
    shown = {"Summary, with 95% intervals": diff.summary.reset_index()}
    if len(moves := diff.transitions):
        moves = moves.map(lambda cell: "(no answer)" if is_no_answer(cell) else cell)
        title = (
            f"Labels that change ({min(len(moves), _MOST_TRANSITIONS)} commonest of {len(moves):,})"
        )
        shown[title] = moves.head(_MOST_TRANSITIONS)
    if len(slices := diff.slices):
        title = "Slices, measured on rows that did not choose them"
        shown[title] = slices[["measure", "size", "rate", "low", "high", "rule"]]
    tables = (f"{title}\n{_aligned(table)}" for title, table in shown.items())
    return "\n\n".join(["\n".join(what_changed(diff)), *tables])


def _aligned(table: pd.DataFrame) -> str:
    columns = []
    for name, cells in table.items():
        form = {"f": "z,.4f", "i": ","}.get(cells.dtype.kind, "")
        texts = [str(name), *("too few" if pd.isna(cell) else format(cell, form) for cell in cells)]
        pad = str.rjust if form else str.ljust
        columns.append([pad(text, max(map(len, texts))) for text in texts])
    return "\n".join(f"  {'  '.join(row)}".rstrip() for row in zip(*columns, strict=True))


def _as_json(diff: Diff, exceeded: list[str]) -> str:
    content = {
        "old": diff.old,
        "new": diff.new,
        "unit": "share" if diff.first.classes else diff.first.unit.name,
        "summary": diff.summary.to_dict("index"),
        "soft_cod": diff.soft_cod,
        "noise": diff.beyond_noise.to_dict("index"),
        "transitions": diff.transitions.to_dict("records"),
        "slices": diff.slices.to_dict("records"),
        "rare_class": diff.rare_class,
        "limits_exceeded": exceeded,
    }
    # JSON has no NaN or infinity, so an interval that cannot be given becomes null.
    return json.dumps(json.loads(json.dumps(content), parse_constant=lambda _: None), indent=2)
