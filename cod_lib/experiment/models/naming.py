"""The named models of a run."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import joblib
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.compose import TransformedTargetRegressor

from cod_lib.algorithms import CATALOGUE as CATALOGUE
from cod_lib.algorithms import (
    GROUPS,
    INSTANCE,
    KNOWN,
    PAPER,
    REGRESSORS,
    RULE,
    SVM,
    resolve_markers,
)
from cod_lib.core.errors import InputError
from cod_lib.experiment.models.specs import from_spec, from_sweep, make_algorithm
from cod_lib.reading.limits import MOST_MODELS, require_at_most
from cod_lib.reading.parameters import Names, as_names

# Markers, import paths and estimators: one, a list, or a dictionary that names them.
Algorithms: TypeAlias = (
    str | BaseEstimator | Sequence[str | BaseEstimator] | Mapping[str, str | BaseEstimator]
)


def make_algorithms(
    algorithms: Algorithms = "paper", sweep: Names | None = None, regression: bool = False
) -> dict[str, BaseEstimator]:
    """Make the models of a run, each under its name.

    Parameters
    ----------
    algorithms : str, estimator, list or dict
        Short names, import paths such as "sklearn.svm.SVC(C=10)", and models. "paper", "modern",
        "all" and "atlas" stand for parts of the catalogue. A dictionary names them too.
    sweep : str or list of str, optional
        Adds a model for each setting, as in "w5NN(n_neighbors=[1, 3, 9])".
    regression : bool
        Whether the target is a number. The words for parts of the catalogue then mean its
        regressors.

    Returns
    -------
    dict of str to estimator
        Unfitted scikit-learn models.

    Examples
    --------
    >>> from cod_lib.experiment import make_algorithms
    >>> list(make_algorithms("NB", sweep="w5NN(n_neighbors=[1, 9])"))
    ['NB', 'w5NN(n_neighbors=1)', 'w5NN(n_neighbors=9)']
    """
    named = list(_named(algorithms, regression))
    named += [pair for text in as_names(sweep or ()) for pair in from_sweep(text).items()]
    models: dict[str, BaseEstimator] = {}
    for name, model in named:
        require_suited(name, model, regression)
        earlier = models.setdefault(name, model)
        if earlier is not model and not _alike(earlier, model):
            raise InputError(f"Two different models are called {name!r}. Name them: NAME=MODEL.")
    if not models:
        raise InputError("Name the algorithms to compare, such as: wJ48 NB")
    require_at_most(len(models), MOST_MODELS, "models", "The run")
    return models


def require_suited(name: str, model: BaseEstimator, regression: bool) -> None:
    # A stack or a search may have `predict` only once it is fitted, but its class has it.
    kinds = (model, type(final_step(model)))
    can_learn = all(
        any(hasattr(k, name) for k in kinds) for name in ("fit", "predict", "get_params")
    )
    if isinstance(model, type) or not can_learn:
        kind, example = ("regressor", "SVR()") if regression else ("classifier", "SVC()")
        raise InputError(
            f"{name!r} must be a scikit-learn {kind} object, such as {example}. A class of your "
            "own needs fit and predict, and must inherit from sklearn.base.BaseEstimator."
        )
    if not hasattr(model, "__sklearn_tags__"):
        return
    if is_regressor(model) and not regression:
        raise InputError(f"{name!r} is a regressor. For numbers, pass `regression=True`.")
    if is_classifier(model) and regression:
        raise InputError(
            f"{name!r} is a classifier, but with `regression` the target is a number. "
            f"The regressors are {', '.join(REGRESSORS)}, or any by its import path."
        )


def describe_algorithms(models: Mapping[str, BaseEstimator]) -> pd.DataFrame:
    """Say what each model is, as the paper's Table II does.

    Parameters
    ----------
    models : mapping of str to estimator
        As from `make_algorithms`.

    Returns
    -------
    DataFrame
        A row per model: the `algorithm`, its `family`, and the implementation that it `follows`.

    Examples
    --------
    >>> from cod_lib.experiment import describe_algorithms, make_algorithms
    >>> describe_algorithms(make_algorithms("wJ48")).loc["wJ48"].tolist()
    ['C4.5 pruned tree', 'Decision tree', "Weka's J48"]
    """
    rows = {}
    for name, model in models.items():
        if is_catalogued(name, model):
            known = KNOWN[name]
            weka = f"Weka's {known.weka_class}" if known.weka_class else "our reconstruction"
            other = "scikit-learn" if known.estimator.startswith("sklearn.") else known.estimator
            rows[name] = (
                known.description,
                known.family,
                weka if name in PAPER else other,
            )
        else:
            rows[name] = (type(final_step(model)).__name__, family_of(model) or "", "your settings")
    columns = ["algorithm", "family", "follows"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("marker")


def is_catalogued(name: str, model: BaseEstimator) -> bool:
    """Whether it is what the catalogue means by that name. Users call their own models MLP too."""
    # The class comes first, as the catalogue's may be from a package that is not installed.
    if name not in KNOWN or not KNOWN[name].estimator.endswith(type(final_step(model)).__name__):
        return False
    return any(_alike(model, make_algorithm(name, seed)) for seed in (None, 0))


def family_of(model: BaseEstimator) -> str | None:
    families = {known.estimator.rpartition(".")[2]: known.family for known in KNOWN.values()}
    return families.get(type(final_step(model)).__name__)


def is_quadratic(model: BaseEstimator) -> bool:
    """Whether its time can grow with the square of the rows. DTr's depth grows with them."""
    is_dtr = getattr(final_step(model), "criterion", None) == "ratio"
    return is_dtr or family_of(model) in (INSTANCE, SVM, RULE)


def _named(algorithms: Algorithms, regression: bool) -> Iterator[tuple[str, BaseEstimator]]:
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
            is_all = regression and item.casefold() in GROUPS
            for marker in list(REGRESSORS) if is_all else resolve_markers([item]):
                yield marker, make_algorithm(marker, None)
        else:
            yield from_spec(item)


def final_step(model: BaseEstimator) -> BaseEstimator:
    if isinstance(model, TransformedTargetRegressor) and model.regressor is not None:
        return final_step(model.regressor)
    return final_step(model.steps[-1][1]) if hasattr(model, "steps") else model


def _alike(one: Any, other: Any) -> bool:
    return type(one) is type(other) and joblib.hash(one) == joblib.hash(other)
