"""The named models of a run."""

from collections.abc import Iterator, Mapping
from typing import Any

import joblib
import pandas as pd
from sklearn.base import is_regressor

from cod_lib.catalogue import (
    CATALOGUE,
    GROUPS,
    INSTANCE,
    PAPER,
    RULE,
    SVM,
    make_algorithm,
    resolve_markers,
)
from cod_lib.errors import MOST_MODELS, InputError, require_at_most
from cod_lib.models.specs import from_spec, from_sweep
from cod_lib.parameters import as_names


def make_algorithms(algorithms: Any = "paper", sweep: Any = None) -> dict[str, Any]:
    """Classifiers by name, from a list or a dictionary of markers, import paths and objects.

    "paper", "modern" and "all" stand for parts of the catalogue. A `sweep` such as
    "w5NN(n_neighbors=[1, 3, 9])" adds a model for each setting.
    """
    named = list(_named(algorithms))
    named += [pair for text in as_names(sweep or ()) for pair in from_sweep(text).items()]
    models: dict[str, Any] = {}
    for name, model in named:
        require_classifier(name, model)
        earlier = models.setdefault(name, model)
        if earlier is not model and not _alike(earlier, model):
            raise InputError(f"Two different models are called {name!r}. Name them: NAME=MODEL.")
    if not models:
        raise InputError("Name the algorithms to compare, such as: wJ48 NB")
    require_at_most(len(models), MOST_MODELS, "models", "The run")
    return models


def require_classifier(name: str, model: Any) -> None:
    # A stack or a search may have `predict` only once it is fitted, but its class has it.
    kinds = (model, type(final_step(model)))
    can_learn = all(
        any(hasattr(k, name) for k in kinds) for name in ("fit", "predict", "get_params")
    )
    if isinstance(model, type) or not can_learn:
        raise InputError(f"{name!r} must be a scikit-learn classifier object, such as SVC().")
    if hasattr(model, "__sklearn_tags__") and is_regressor(model):
        raise InputError(f"{name!r} is a regressor, and COD compares classifiers.")


def describe_algorithms(models: Mapping[str, Any]) -> pd.DataFrame:
    """Table II, and what each implementation follows."""
    rows = {}
    for name, model in models.items():
        if is_catalogued(name, model):
            known = CATALOGUE[name]
            weka = f"Weka's {known.weka_class}" if known.weka_class else "our reconstruction"
            rows[name] = (
                known.description,
                known.family,
                weka if name in PAPER else "scikit-learn",
            )
        else:
            rows[name] = (type(final_step(model)).__name__, family_of(model) or "", "your settings")
    columns = ["algorithm", "family", "follows"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("marker")


def is_catalogued(name: str, model: Any) -> bool:
    """Whether it is what the catalogue means by that name. Users call their own models MLP too."""
    if name not in CATALOGUE:
        return False
    return any(_alike(model, make_algorithm(name, seed)) for seed in (None, 0))


def family_of(model: Any) -> str | None:
    families = {known.estimator.rpartition(".")[2]: known.family for known in CATALOGUE.values()}
    return families.get(type(final_step(model)).__name__)


def is_quadratic(model: Any) -> bool:
    """Whether its time can grow with the square of the rows. DTr peels off a few at a time."""
    is_dtr = getattr(final_step(model), "criterion", None) == "ratio"
    return is_dtr or family_of(model) in (INSTANCE, SVM, RULE)


def _named(algorithms: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(algorithms, Mapping):
        for name, model in algorithms.items():
            yield str(name), from_spec(model)[1] if isinstance(model, str) else model
        return
    if isinstance(algorithms, str):
        algorithms = as_names(algorithms)
    for item in algorithms if isinstance(algorithms, list | tuple) else [algorithms]:
        if not isinstance(item, str):
            yield getattr(item, "__name__", type(final_step(item)).__name__), item
        elif item.casefold() in GROUPS or item.isalnum():
            # No seed: the run then gives each fit its own.
            yield from (
                (marker, make_algorithm(marker, None)) for marker in resolve_markers([item])
            )
        else:
            yield from_spec(item)


def final_step(model: Any) -> Any:
    return final_step(model.steps[-1][1]) if hasattr(model, "steps") else model


def _alike(one: Any, other: Any) -> bool:
    return type(one) is type(other) and joblib.hash(one) == joblib.hash(other)
