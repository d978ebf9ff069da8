"""Preprocessing for models that take only numbers. It is fitted with them, on each fold."""

import re
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
    TargetEncoder,
)
from sklearn.utils.metaestimators import available_if

NO_PREPROCESSING = "none"
_MOST_COLUMNS_PER_INPUT = 100  # rarer values share one


def with_prepared_inputs(
    estimator: BaseEstimator, impute: bool = True, scale: bool = False
) -> Pipeline:
    """Nominal inputs one-hot; missing numbers to the median; numbers perhaps standardised."""
    steps = [SimpleImputer(strategy="median", keep_empty_features=True)] if impute else []
    steps += [StandardScaler()] if scale else []
    one_hot = OneHotEncoder(
        handle_unknown="ignore", sparse_output=False, max_categories=_MOST_COLUMNS_PER_INPUT
    )
    numbers = make_pipeline(*steps) if steps else "passthrough"
    inputs = ColumnTransformer([("nominal", one_hot, _nominal_columns)], remainder=numbers)
    return Pipeline([("inputs", inputs), ("model", estimator)])


def with_scaled_target(estimator: BaseEstimator) -> TransformedTargetRegressor:
    """Even trees need it, at 1e-9. Rounding keeps the unit from deciding between equal splits."""
    rounded = FunctionTransformer(np.round, kw_args={"decimals": 6})
    scaler = make_pipeline(StandardScaler(), rounded)
    return TransformedTargetRegressor(estimator, transformer=scaler, check_inverse=False)


def _nominal_columns(X: pd.DataFrame) -> list[int]:
    dtypes = X.dtypes if isinstance(X, pd.DataFrame) else []
    return [position for position, dtype in enumerate(dtypes) if dtype.kind not in "iuf"]


def nested_parts(value: Any) -> Iterator[Any]:
    """An estimator and all that it holds: steps, splitters, and the candidates of a search."""
    yield value
    if hasattr(value, "get_params") and not isinstance(value, type):
        value = value.get_params(deep=False)
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from nested_parts(inner)


def is_prepared(estimator: BaseEstimator) -> bool:
    """Whether `with_prepared_inputs` made it."""
    return isinstance(estimator, Pipeline) and is_our_encoder(estimator.steps[0][1])


def is_our_encoder(step: BaseEstimator) -> bool:
    return any(
        part is _nominal_columns for part in nested_parts(getattr(step, "transformers", None))
    )


def has_encoder(estimator: BaseEstimator) -> bool:
    encoders = (ColumnTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder)
    return any(isinstance(part, encoders) for part in nested_parts(estimator))


def is_third_party(estimator: BaseEstimator) -> bool:
    """Whether a part is neither scikit-learn's nor ours, and so may be choosier about names."""
    homes = {type(part).__module__ for part in nested_parts(estimator) if hasattr(part, "fit")}
    return not all(home.startswith(("sklearn.", "cod_lib.")) for home in homes)


class NumberedClasses(ClassifierMixin, BaseEstimator):
    """For classifiers that insist on classes called 0, 1, 2 and so on."""

    def __init__(self, estimator: BaseEstimator) -> None:
        self.estimator = estimator

    def fit(self, X: pd.DataFrame, y: np.ndarray, **options: Any) -> Self:
        self.classes_, numbers = np.unique(y, return_inverse=True)
        self.estimator_ = clone(self.estimator).fit(X, numbers, **options)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.classes_[np.ravel(self.estimator_.predict(X)).astype(int)]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.estimator_.predict_proba(X)


def preprocessing_options(
    estimator: BaseEstimator, X: pd.DataFrame
) -> list[tuple[BaseEstimator, str]]:
    """The estimator as it is, then with more and more preprocessing, each with a description."""
    options = [(estimator, NO_PREPROCESSING)]
    if has_encoder(estimator):
        return options
    if is_third_party(estimator) and any(re.search(r'[][<{}":,]', str(name)) for name in X):
        steps = [("names", FunctionTransformer(_with_plain_names)), ("model", estimator)]
        options.append((Pipeline(steps), "inputs renamed x0, x1, ..."))
    one_hot = ["nominal inputs one-hot"] if _nominal_columns(X) else []
    if one_hot:
        options.append((with_prepared_inputs(estimator, impute=False), one_hot[0]))
    if X.select_dtypes("number").isna().any(axis=None):
        description = "; ".join([*one_hot, "missing numbers to the median"])
        options.append((with_prepared_inputs(estimator), description))
    return options


def _with_plain_names(X: pd.DataFrame) -> pd.DataFrame:
    """XGBoost and LightGBM refuse names with brackets or commas."""
    return X.set_axis([f"x{position}" for position in range(X.shape[1])], axis=1)
