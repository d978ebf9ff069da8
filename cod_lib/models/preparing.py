"""Give a model that takes only numbers the inputs that it needs, fitted with it."""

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

AS_IT_IS = "none"
_MOST_COLUMNS_PER_INPUT = 100  # rarer values share one
_PROBE_ROWS_PER_CLASS = 30


def with_prepared_inputs(estimator: Any, impute: bool = True, scale: bool = False) -> Pipeline:
    """Nominal inputs one-hot; missing numbers to the median; numbers perhaps standardised."""
    steps = [SimpleImputer(strategy="median", keep_empty_features=True)] if impute else []
    steps += [StandardScaler()] if scale else []
    one_hot = OneHotEncoder(
        handle_unknown="ignore", sparse_output=False, max_categories=_MOST_COLUMNS_PER_INPUT
    )
    numbers = make_pipeline(*steps) if steps else "passthrough"
    inputs = ColumnTransformer([("nominal", one_hot, _nominal_columns)], remainder=numbers)
    return Pipeline([("inputs", inputs), ("model", estimator)])


def with_scaled_target(estimator: Any) -> TransformedTargetRegressor:
    """Even trees need it, at 1e-9. Rounding keeps the unit from deciding between equal splits."""
    rounded = FunctionTransformer(np.round, kw_args={"decimals": 6})
    scaler = make_pipeline(StandardScaler(), rounded)
    return TransformedTargetRegressor(estimator, transformer=scaler, check_inverse=False)


def _nominal_columns(X: Any) -> list[int]:
    dtypes = X.dtypes if isinstance(X, pd.DataFrame) else []
    return [position for position, dtype in enumerate(dtypes) if dtype.kind not in "iuf"]


def parts(value: Any) -> Iterator[Any]:
    """An estimator and all that it holds: steps, splitters, and the candidates of a search."""
    yield value
    if hasattr(value, "get_params") and not isinstance(value, type):
        value = value.get_params(deep=False)
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from parts(inner)


def is_prepared(estimator: Any) -> bool:
    """Whether `with_prepared_inputs` made it."""
    return isinstance(estimator, Pipeline) and is_our_encoder(estimator.steps[0][1])


def is_our_encoder(step: Any) -> bool:
    return any(part is _nominal_columns for part in parts(getattr(step, "transformers", None)))


def has_encoder(estimator: Any) -> bool:
    encoders = (ColumnTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder)
    return any(isinstance(part, encoders) for part in parts(estimator))


def is_foreign(estimator: Any) -> bool:
    """Whether a part is neither scikit-learn's nor ours, and so may be choosier about names."""
    homes = {type(part).__module__ for part in parts(estimator) if hasattr(part, "fit")}
    return not all(home.startswith(("sklearn.", "cod_lib.")) for home in homes)


class NumberedClasses(ClassifierMixin, BaseEstimator):
    """For classifiers that insist on classes called 0, 1, 2 and so on."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any, **options: Any) -> Self:
        self.classes_, numbers = np.unique(y, return_inverse=True)
        self.estimator_ = clone(self.estimator).fit(X, numbers, **options)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[np.ravel(self.estimator_.predict(X)).astype(int)]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator_.predict_proba(X)


def suited_to(estimator: Any, X: pd.DataFrame, y: pd.Series) -> tuple[Any, str]:
    """The estimator with the least preparation that lets it take this task, and that in words.

    Estimators do not reliably say what they accept, so each way is tried on a few rows. Those
    fits are thrown away.
    """
    ways = list(_preparations(estimator, X))
    if not is_foreign(estimator) and len(ways) == 1:
        return ways[0]
    numbered = [(NumberedClasses(way), f"{words}; classes numbered") for way, words in ways]
    rows = _probe_rows(X, y)
    sample, classes = _unmistakably_nominal(X.iloc[rows]), np.asarray(y.iloc[rows])
    for way, words in ways + numbered * is_foreign(estimator):
        try:
            fitted = clone(way)
            fitted.fit(sample, classes)
            fitted.predict(sample)
        except Exception:
            continue
        return way, words
    return ways[-1]  # whose real fit then says what is wrong


def _preparations(estimator: Any, X: pd.DataFrame) -> Iterator[tuple[Any, str]]:
    yield estimator, AS_IT_IS
    if has_encoder(estimator):
        return
    if is_foreign(estimator) and any(re.search(r'[][<{}":,]', str(name)) for name in X):
        steps = [("names", FunctionTransformer(_with_plain_names)), ("model", estimator)]
        yield Pipeline(steps), "inputs renamed x0, x1, ..."
    one_hot = ["nominal inputs one-hot"] if _nominal_columns(X) else []
    if one_hot:
        yield with_prepared_inputs(estimator, impute=False), one_hot[0]
    if X.select_dtypes("number").isna().any(axis=None):
        yield (
            with_prepared_inputs(estimator),
            "; ".join([*one_hot, "missing numbers to the median"]),
        )


def _with_plain_names(X: pd.DataFrame) -> pd.DataFrame:
    """XGBoost and LightGBM refuse names with brackets or commas."""
    return X.set_axis([f"x{position}" for position in range(X.shape[1])], axis=1)


def _probe_rows(X: pd.DataFrame, y: pd.Series) -> np.ndarray:
    """Some rows of every class, and one with a gap for every input that has gaps."""
    strata = y if y.dtype == "category" else np.arange(len(y)) % 10
    early = y.groupby(strata, observed=True).cumcount().to_numpy() < _PROBE_ROWS_PER_CLASS
    return np.union1d(np.flatnonzero(early), X.isna().to_numpy().argmax(axis=0))


def _unmistakably_nominal(X: pd.DataFrame) -> pd.DataFrame:
    """scikit-learn would silently read the values "1", "2" and "3" as quantities."""
    X = X.copy()
    for name in X.select_dtypes("category"):
        X[name] = X[name].cat.rename_categories(lambda value: f"is {value}")
    return X
