"""Models written as text: a short name such as `wJ48`, or `sklearn.svm.SVC(C=10)`.

The text is parsed and never evaluated: it can hold only literals, and calls of estimator classes.
"""

import ast
import math
import pkgutil
import re
import sys
from importlib import import_module
from importlib.util import find_spec
from inspect import signature
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import make_pipeline

from cod_lib.algorithms import ATLAS_EXTRA, KNOWN, REGRESSORS, resolve_marker
from cod_lib.core.errors import InputError, resolve_name
from cod_lib.experiment.models.preprocessing import with_prepared_inputs, with_scaled_target
from cod_lib.reading.limits import MOST_MODELS, require_at_most

_EXAMPLE = "'sklearn.svm.SVC(C=10)' or 'w5NN(n_neighbors=3)'"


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
    return configure(resolve_marker(marker), seed)


def configure(marker: str, seed: int | None, /, **settings: object) -> BaseEstimator:
    """The catalogue's algorithm, with some of its settings changed."""
    algorithm = KNOWN[marker]
    module, _, name = algorithm.estimator.rpartition(".")
    package = module.partition(".")[0]
    if marker in ATLAS_EXTRA and not find_spec(package):
        raise InputError(
            f"{marker} needs the package {package}, from the extra cod-lib[atlas]. "
            'In the project\'s folder, install it with: pip install ".[atlas]"'
        )
    kind = getattr(import_module(module or "cod_lib.learners"), name)
    estimator = kind(**algorithm.settings)
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=seed)
    known = estimator.get_params() | dict(signature(kind).parameters)  # CatBoost lists only some
    estimator.set_params(
        **{resolve_name(k, known, f"setting of {marker}:"): v for k, v in settings.items()}
    )
    if not module:  # our own learners take nominal and missing inputs as they are
        return estimator
    if marker in REGRESSORS:
        estimator = with_scaled_target(estimator)
    return with_prepared_inputs(estimator, scale=algorithm.needs_scaling)


def from_spec(text: str) -> tuple[str, BaseEstimator]:
    """A model's name, and the model."""
    name, path, arguments, settings = _parse(text)
    return name or _name(path, settings), _build(path, arguments, settings)


def from_sweep(text: str) -> dict[str, BaseEstimator]:
    """A model for each combination of the settings that are given as lists."""
    name, path, arguments, settings = _parse(text)
    grid = {key: values for key, values in settings.items() if isinstance(values, list)}
    if not grid or not all(grid.values()):
        raise InputError(f"A sweep lists values, as in 'w5NN(n_neighbors=[1, 3, 9])': {text}")
    require_at_most(math.prod(map(len, grid.values())), MOST_MODELS, "settings", "The sweep")
    return {
        _name(name or path, point if name else settings | point): _build(
            path, arguments, settings | point
        )
        for point in ParameterGrid(grid)
    }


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
            f"Cannot read the model {text!r}. Write it like {_EXAMPLE}, with text values in quotes."
        ) from None


def _call(node: ast.expr) -> tuple[str, list[Any], dict[str, Any]]:
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    path = ast.unparse(call.func)
    if not all(part.isidentifier() for part in path.split(".")) or not all(
        k.arg for k in call.keywords
    ):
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
        return configure(marker, None, **settings)
    found = _import(path)
    if found is not make_pipeline and not hasattr(found, "get_params"):
        raise InputError(
            f"{path} is not a scikit-learn estimator or a class of them. A class of your own "
            "must inherit from sklearn.base.BaseEstimator."
        )
    try:
        return (
            found(*arguments, **settings)
            if callable(found)
            else clone(found).set_params(**settings)
        )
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
    return f"{base}({shown})" if settings else base
