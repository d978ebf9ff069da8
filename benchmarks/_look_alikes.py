"""The nearest scikit-learn estimator to each of our learners."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from benchmarks._timing import FoldedTask


class LookAlike(NamedTuple):
    description: str
    model: Callable[[FoldedTask], BaseEstimator]
    numeric: Any = "passthrough"
    nominal: Any = OneHotEncoder(drop="if_binary", handle_unknown="ignore", sparse_output=False)

    def build(self, task: FoldedTask) -> BaseEstimator:
        """A pipeline with only the steps that the task needs, so that it wastes no time."""
        is_nominal = task.X.schema.n_values > 0
        incomplete = np.isnan(task.X.values).any()
        parts = []
        for fill, step, mask in [
            ("mean", self.numeric, ~is_nominal),
            ("most_frequent", self.nominal, is_nominal),
        ]:
            if incomplete:
                step = make_pipeline(SimpleImputer(strategy=fill, keep_empty_features=True), step)
            if mask.any():
                parts.append((fill, step, mask))
        prepare = parts[0][1] if len(parts) == 1 else ColumnTransformer(parts)
        model = self.model(task)
        return model if prepare == "passthrough" else make_pipeline(prepare, model)


_TREE = LookAlike(
    "`DecisionTreeClassifier`, entropy",
    lambda task: DecisionTreeClassifier(criterion="entropy", random_state=0),
)
_BINNED_BAYES = LookAlike(
    "`KBinsDiscretizer`, 10 uniform bins, and `CategoricalNB`",
    lambda task: CategoricalNB(min_categories=np.where(n := task.X.schema.n_values, n, 10)),
    KBinsDiscretizer(10, encode="ordinal", strategy="uniform"),
    "passthrough",
)

LOOK_ALIKES = {
    "DTe": _TREE,
    "DTg": _TREE,
    "DTr": _TREE,
    "NB": LookAlike("`GaussianNB`", lambda task: GaussianNB()),
    "NBs": _BINNED_BAYES,
    "NBi": _BINNED_BAYES,
    "MLP": LookAlike(
        "`StandardScaler` and `MLPClassifier`, 16 logistic units, up to 100 epochs",
        lambda task: MLPClassifier((16,), "logistic", max_iter=100, random_state=0),
        StandardScaler(),
    ),
    "SLP": LookAlike(
        "`StandardScaler` and `SGDClassifier`, log loss, up to 100 epochs",
        lambda task: SGDClassifier("log_loss", max_iter=100, random_state=0),
        StandardScaler(),
    ),
    "wLgstc": LookAlike(
        "`StandardScaler` and `LogisticRegression`",
        lambda task: LogisticRegression(),
        StandardScaler(),
    ),
    "wRBF": LookAlike(
        "`StandardScaler`, `KMeans`, 2 clusters a class, and `LogisticRegression`",
        lambda task: make_pipeline(
            KMeans(2 * len(task.y.categories), random_state=0), LogisticRegression()
        ),
        StandardScaler(),
    ),
    "wSMO": LookAlike(
        "`MinMaxScaler` and `SVC`, linear", lambda task: SVC(kernel="linear"), MinMaxScaler()
    ),
    "wSMOr": LookAlike(
        "`MinMaxScaler` and `SVC`, RBF, γ = 0.01", lambda task: SVC(gamma=0.01), MinMaxScaler()
    ),
    "w1NN": LookAlike(
        "`MinMaxScaler` and `KNeighborsClassifier`, 1",
        lambda task: KNeighborsClassifier(1),
        MinMaxScaler(),
    ),
    "w5NN": LookAlike(
        "`MinMaxScaler` and `KNeighborsClassifier`, 5",
        lambda task: KNeighborsClassifier(5),
        MinMaxScaler(),
    ),
    "wKStar": LookAlike(
        "`MinMaxScaler` and `KNeighborsClassifier`, 5, weighted by distance",
        lambda task: KNeighborsClassifier(5, weights="distance"),
        MinMaxScaler(),
    ),
    "wJRip": _TREE,
    "wJ48": _TREE,
}
