"""Numbers, metrics and lists as people write them."""

import math
from collections.abc import Iterable

_SHARES = ("accuracy", "balanced_accuracy", "precision", "recall")
_SPELLINGS = {"f_score": "F-score", "brier": "Brier score", "r2": "R²"}
_SPELLINGS |= {name: name.upper() for name in ("auc", "mae", "mse", "rmse")}


def metric_words(metric: str) -> str:
    return _SPELLINGS.get(metric, metric.replace("_", " "))


def plain(value: float, digits: int = 3) -> str:
    """A number as people write it: 25,600 and 0.0312."""
    if not math.isfinite(value) or not value:
        return "undefined" if math.isnan(value) else f"{value:zg}"
    decimals = digits - 1 - math.floor(math.log10(abs(value)))
    return f"{round(value, decimals):,.{max(decimals, 0)}f}"


def score_words(value: float, metric: str) -> str:
    return f"{value:.1%}" if metric in _SHARES and math.isfinite(value) else plain(value)


def listed(items: Iterable[str], most: int = 6) -> str:
    names = list(items)
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
