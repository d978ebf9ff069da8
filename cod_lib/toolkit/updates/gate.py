"""The limits of `cod diff --fail-above`, and whether an update keeps to them."""

from collections.abc import Iterator, Mapping

import numpy as np

from cod_lib.core.errors import InputError, resolve_name
from cod_lib.measures.metrics import KNOWN_METRICS, metric_label
from cod_lib.toolkit.updates.diff import Diff

_MEASURES = ["worse", "slice_worse", "changed", "broken"]
_ROUNDING = 1e-12


def parse_limit(typed: str) -> tuple[str, float]:
    """The measure and the number in text such as broken=0.02 or broken=2%."""
    name, _, number = typed.partition("=")
    try:
        limit = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        limit = -1
    if not limit >= 0:
        raise InputError(f"--fail-above takes limits such as broken=0.02, not {typed!r}.")
    return resolve_name(name, _MEASURES, "measure for --fail-above:"), limit


def check_limits(diff: Diff, limits: Mapping[str, float]) -> None:
    """Refuse a limit that could never be passed, since that gate would let anything through."""
    for name, limit in limits.items():
        if name != "changed" and not diff.first.has_truth:
            raise InputError(f"--fail-above {name} needs the truth. Name its column with --truth.")
        if name == "slice_worse" and not diff.about.shape[1]:
            raise InputError(
                "--fail-above slice_worse needs columns that describe the cases: --by."
            )
        if limit > 1 and _is_share(diff, name):
            raise InputError(f"--fail-above takes a share, such as {name}=0.02 or {name}=2%.")


def exceeded_limits(diff: Diff, limits: Mapping[str, float]) -> Iterator[tuple[str, str]]:
    """Each limit that is not met, and why. Dropping cases must not be a way to pass."""
    kept, dropped = sum(len(task.truth) for task in diff.tasks.values()), diff.dropped
    total = kept + len(dropped)
    lost = (dropped[diff.new] & ~dropped[diff.old]).sum() if len(dropped) else 0
    for name, limit in limits.items():
        (value, detail), above = _measure(diff, name), f"above the limit of {limit:g}"
        # Each lost case counts as a whole one. An error in the target's units has no such bound.
        worst = 1 if name == "changed" or _is_share(diff, name) else np.inf
        with_lost = (value * kept + worst * lost) / (kept + lost) if lost else value
        if not value <= limit + _ROUNDING:
            yield name, f"{name} is {value:.4g}{detail}, {above}."
        elif with_lost > limit + _ROUNDING:
            why = f"{lost:,} of {total:,} cases have an answer from {diff.old} and none from"
            size = f"{with_lost:.4g}" if worst == 1 else "anything"
            yield name, f"{why} {diff.new}. With them, {name} may be {size}, {above}."
        elif kept < total / 2:
            yield name, f"{name} cannot be judged: --missing drop kept {kept:,} of {total:,} cases."


def _measure(diff: Diff, name: str) -> tuple[float, str]:
    """Its value, and words that say what it is of."""
    if name == "worse":
        metric = diff.deciding_metric
        return -diff.quality["gain"][metric], f" in {metric_label(metric)}"
    if name == "slice_worse":
        worst = diff.slices.query("measure == 'worse'").nlargest(1, "rate")
        return (worst["rate"].item(), f" where {worst['rule'].item()}") if len(worst) else (0, "")
    return diff.summary["value"][name], ""


def _is_share(diff: Diff, name: str) -> bool:
    if name == "worse":
        return KNOWN_METRICS[diff.deciding_metric].range == (0, 1)
    return name == "broken" or bool(diff.first.classes)
