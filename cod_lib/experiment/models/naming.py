"""The models of a run, by name: `wJ48`, `sklearn.svm.SVC(C=10)`, or an object.

Text is parsed and never evaluated: it can hold only literals, and calls of estimator classes.
"""

import ast
import math
import pkgutil
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from inspect import signature
from pathlib import Path
from typing import Any, TypeAlias

import joblib
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import make_pipeline

from cod_lib import algorithms as catalogue
from cod_lib.algorithms import CATALOGUE as CATALOGUE
from cod_lib.algorithms import GROUPS, KNOWN, PAPER, REGRESSORS, resolve_marker
from cod_lib.core import InputError, resolve_name
from cod_lib.experiment.models import preprocessing
from cod_lib.experiment.models.preprocessing import NumberedClasses, nested_parts
from cod_lib.reading.limits import MOST_MODELS, require_at_most
from cod_lib.reading.parameters import Names, as_names
from cod_lib.reading.private import SECRET_NAME, masked, public

_EXAMPLE = "'sklearn.svm.SVC(C=10)' or 'w5NN(n_neighbors=3)'"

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
    named += [pair for text in as_names(sweep or ()) for pair in _from_sweep(text)]
    models: dict[str, BaseEstimator] = {}
    for name, model in named:
        require_suited(name, model, regression)
        earlier = models.setdefault(name, model)
        if earlier is not model and not _alike(earlier, model):
            raise InputError(
                f"Two different models are called {name!r}. Name them in a dictionary, or in a "
                "command as NAME=MODEL."
            )
    if not models:
        raise InputError("Name the algorithms to compare, such as: wJ48 NB")
    require_at_most(len(models), MOST_MODELS, "models", "The run")
    return models


def require_suited(name: str, model: BaseEstimator, regression: bool) -> None:
    # A stack or a search may have `predict` only once it is fitted, but its class has it.
    last, needed = type(final_step(model)), ("fit", "predict", "get_params")
    if isinstance(model, type) or not all(hasattr(model, n) or hasattr(last, n) for n in needed):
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
            rows[name] = (known.description, known.family, weka if name in PAPER else other)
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
    return is_dtr or family_of(model) in (catalogue.INSTANCE, catalogue.SVM, catalogue.RULE)


def _named(algorithms: Algorithms, regression: bool) -> Iterator[tuple[str, BaseEstimator]]:
    if isinstance(algorithms, Mapping):
        for name, model in algorithms.items():
            yield str(name), _from_spec(model)[1] if isinstance(model, str) else model
        return
    if isinstance(algorithms, str):
        algorithms = as_names(algorithms)
    for item in algorithms if isinstance(algorithms, list | tuple) else [algorithms]:
        if not isinstance(item, str):
            yield getattr(item, "__name__", type(final_step(item)).__name__), item
        elif item.casefold() in GROUPS or item.isalnum():
            # No seed: the run then gives each fit its own.
            is_all = regression and item.casefold() in GROUPS
            for marker in list(REGRESSORS) if is_all else catalogue.resolve_markers([item]):
                yield marker, make_algorithm(marker, None)
        else:
            yield _from_spec(item)


def final_step(model: BaseEstimator) -> BaseEstimator:
    if isinstance(model, NumberedClasses):
        return final_step(model.estimator)
    if isinstance(model, TransformedTargetRegressor) and model.regressor is not None:
        return final_step(model.regressor)
    return final_step(model.steps[-1][1]) if hasattr(model, "steps") else model


def secrets_of(model: BaseEstimator) -> Iterator[str]:
    """The values of the parameters, at any depth, that are named as a secret is."""
    for part in nested_parts(model):
        given = part.get_params(deep=False) if isinstance(part, BaseEstimator) else part
        for name, value in given.items() if isinstance(given, dict) else []:
            if isinstance(value, str) and re.fullmatch(SECRET_NAME, str(name).replace("-", "_")):
                yield value


def _alike(one: Any, other: Any) -> bool:
    return type(one) is type(other) and joblib.hash(one) == joblib.hash(other)


def make_algorithm(marker: str, seed: int | None = 0) -> BaseEstimator:
    """Make one of the catalogue's algorithms.

    Parameters
    ----------
    marker : str
        Its short name, such as "wJ48" or "RF".
    seed : int or None
        Its `random_state`, if it has one.

    Returns
    -------
    estimator
        An unfitted scikit-learn model, which takes a task's `X` as it is.

    Examples
    --------
    >>> from cod_lib import make_algorithm
    >>> make_algorithm("wJ48")
    C45Classifier()
    """
    return _configure(resolve_marker(marker), seed)


def _configure(marker: str, seed: int | None, /, **settings: object) -> BaseEstimator:
    """The catalogue's algorithm, with some of its settings changed."""
    algorithm = KNOWN[marker]
    module, _, name = algorithm.estimator.rpartition(".")
    package = module.partition(".")[0]
    if marker in catalogue.ATLAS_EXTRA and not find_spec(package):
        raise InputError(
            f"{marker} needs the package {package}, from the extra cod-lib[atlas]. "
            'In the project\'s folder, install it with: pip install ".[atlas]"'
        )
    kind = pkgutil.resolve_name(f"{module or 'cod_lib.learners'}:{name}")
    estimator = kind(**algorithm.settings)
    known = estimator.get_params() | dict(signature(kind).parameters)  # CatBoost lists only some
    if "random_state" in estimator.get_params() or ("random_state" in known and seed is not None):
        estimator.set_params(random_state=seed)
    estimator.set_params(
        **{resolve_name(k, known, f"setting of {marker}:"): v for k, v in settings.items()}
    )
    if not module:  # our own learners take nominal and missing inputs as they are
        return estimator
    if package == "xgboost":
        estimator = NumberedClasses(estimator)
    if marker in REGRESSORS:
        estimator = preprocessing.with_scaled_target(estimator)
    return preprocessing.with_prepared_inputs(estimator, scale=algorithm.needs_scaling)


def _from_spec(text: str) -> tuple[str, BaseEstimator]:
    """A model's name, and the model."""
    name, path, arguments, settings = _parse(text)
    return name or _name(path, settings), _build(path, arguments, settings)


def _from_sweep(text: str) -> Iterator[tuple[str, BaseEstimator]]:
    """A model for each combination of the settings that are given as lists."""
    name, path, arguments, settings = _parse(text)
    grid = {key: values for key, values in settings.items() if isinstance(values, list)}
    if not grid or not all(grid.values()):
        raise InputError(f"A sweep lists values, as in 'w5NN(n_neighbors=[1, 3, 9])': {text}")
    require_at_most(math.prod(map(len, grid.values())), MOST_MODELS, "settings", "The sweep")
    for point in ParameterGrid(grid):
        own = settings | point
        yield _name(name or path, point if name else own), _build(path, arguments, own)


def _parse(text: str) -> tuple[str, str, list[Any], dict[str, Any]]:
    named = re.fullmatch(r"([^=(]+)=(.+)", text, re.DOTALL)
    name, model = (named[1].strip(), named[2].strip()) if named else ("", text.strip())
    try:
        # module:Class is a common way to write module.Class.
        node = ast.parse(re.sub(r"^([\w.]+):", r"\1.", model), mode="eval").body
        return name, *_call(node)
    except InputError:
        raise
    except (SyntaxError, ValueError, TypeError):
        raise InputError(
            f"Cannot read the model {masked(text)!r}. Write it like {_EXAMPLE}, "
            "with text values in quotes."
        ) from None


def _call(node: ast.expr) -> tuple[str, list[Any], dict[str, Any]]:
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    path = ast.unparse(call.func)
    if not re.fullmatch(r"(?!\d)[\w.]+", path) or not all(keyword.arg for keyword in call.keywords):
        raise ValueError(path)
    settings = {str(keyword.arg): _value(keyword.value) for keyword in call.keywords}
    return path, [_value(argument) for argument in call.args], settings


def _value(node: ast.expr) -> Any:
    if isinstance(node, ast.Call):
        return _build(*_call(node))
    if isinstance(node, ast.List | ast.Tuple):
        values = [_value(element) for element in node.elts]
        return values if isinstance(node, ast.List) else tuple(values)
    if isinstance(node, ast.Name):  # a shell eats the quotes in kernel='rbf'
        return {"true": True, "false": False}.get(node.id, node.id)
    return ast.literal_eval(node)


def _build(path: str, arguments: list[Any], settings: dict[str, Any]) -> Any:
    if "." not in path:
        marker = resolve_marker(path)
        if arguments:
            raise InputError(f"Give the settings of {marker} by name, as in w5NN(n_neighbors=3).")
        return _configure(marker, None, **settings)
    found = _import(path)
    if found is not make_pipeline and not hasattr(found, "get_params"):
        raise InputError(
            f"{path} is not a scikit-learn estimator or a class of them. A class of your own "
            "must inherit from sklearn.base.BaseEstimator."
        )
    try:
        if callable(found):
            return found(*arguments, **settings)
        return clone(found).set_params(**settings)
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot make {path}: {error}") from None


def _import(path: str) -> Any:
    if str(Path.cwd()) not in sys.path:  # as for `python -m`, so that a user's own file is found
        sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:  # importing runs the user's module, which may raise anything
        raise InputError(f"Cannot import {path}: {type(error).__name__}: {error}") from None


def _name(path: str, settings: dict[str, Any]) -> str:
    base = path.rpartition(".")[2]
    base = next((marker for marker in KNOWN if marker.casefold() == path.casefold()), base)
    shown = ", ".join(f"{key}={' '.join(str(value).split())}" for key, value in settings.items())
    return public(f"{base}({shown})") if settings else base
