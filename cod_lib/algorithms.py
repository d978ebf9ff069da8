"""The algorithms by their short names: the paper's 17, today's 14, and twelve regressors."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from cod_lib.core import InputError, resolve_name
from cod_lib.reading.parameters import as_names


@dataclass(frozen=True)
class Algorithm:
    """An entry of algorithms.toml. Its key there is its marker: a short name, as in the paper."""

    description: str
    family: str
    estimator: str  # in cod_lib.learners, or an import path: listing markers imports nothing
    settings: dict[str, object] = field(default_factory=dict)
    weka_class: str | None = None  # None: the authors' own code, which we reconstruct
    needs_scaling: bool = False


TREE, BAYES, NETWORK = "Decision tree", "Bayesian", "Neural network"
INSTANCE, SVM, REGRESSION, RULE = "Instance based", "Support vector machine", "Regression", "Rules"
FAMILIES = (TREE, BAYES, NETWORK, INSTANCE, SVM, REGRESSION, RULE, "Ensemble")


def _group(name: str) -> dict[str, Algorithm]:
    return {marker: Algorithm(**entry) for marker, entry in _ENTRIES.get(name, {}).items()}


_ENTRIES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
PAPER, MODERN, REGRESSORS = _group("paper"), _group("modern"), _group("regressors")
CATALOGUE, ATLAS_EXTRA = PAPER | MODERN, _group("atlas_extra")


KNOWN = CATALOGUE | ATLAS_EXTRA | REGRESSORS | _group("others")
GROUPS = {"paper": PAPER, "modern": MODERN, "all": CATALOGUE, "atlas": CATALOGUE | ATLAS_EXTRA}


def resolve_marker(typed: str) -> str:
    """The catalogue's spelling of a marker."""
    if typed.casefold() == "wlgsc":  # the paper uses both spellings
        return "wLgstc"
    plain = typed.casefold().replace("_", "").removesuffix("classifier")
    described = [
        m for m, a in GROUPS["atlas"].items() if plain in a.description.casefold().replace(" ", "")
    ]
    if len(plain) > 4 and described and plain not in map(str.casefold, KNOWN):
        raise InputError(f"Unknown algorithm {typed!r}. Did you mean {' or '.join(described)}?")
    return resolve_name(typed, KNOWN, "algorithm")


def resolve_markers(typed: str | Iterable[str]) -> list[str]:
    """Markers, each once. A word in `GROUPS` stands for several."""
    groups = [GROUPS.get(name.casefold()) or [resolve_marker(name)] for name in as_names(typed)]
    return list(dict.fromkeys(marker for group in groups for marker in group))
