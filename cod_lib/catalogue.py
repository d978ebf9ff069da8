"""The algorithms by their markers (the paper's Table II)."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

from cod_lib.errors import InputError, resolve_name
from cod_lib.parameters import as_names

if TYPE_CHECKING:
    import pandas as pd
    from sklearn.base import BaseEstimator


@dataclass(frozen=True)
class Algorithm:
    description: str
    family: str
    estimator: str  # a class in cod_lib.learners, named so that listing markers imports nothing
    settings: dict[str, Any] = field(default_factory=dict)
    weka_class: str | None = None  # None: the authors' own code, which we reconstruct


TREE, BAYES, NETWORK = "Decision tree", "Bayesian", "Neural network"
INSTANCE, SVM, REGRESSION, RULE = "Instance based", "Support vector machine", "Regression", "Rules"
FAMILIES = (TREE, BAYES, NETWORK, INSTANCE, SVM, REGRESSION, RULE)

# In the order of Table III.
CATALOGUE = {
    "DTe": Algorithm(
        "Unpruned tree: gain, ties by gain ratio",
        TREE,
        "UnprunedTreeClassifier",
        {"criterion": "gain_then_ratio"},
    ),
    "DTg": Algorithm(
        "Unpruned tree: information gain", TREE, "UnprunedTreeClassifier", {"criterion": "gain"}
    ),
    "DTr": Algorithm(
        "Unpruned tree: gain ratio", TREE, "UnprunedTreeClassifier", {"criterion": "ratio"}
    ),
    "NB": Algorithm("Naive Bayes: normal densities", BAYES, "NormalBayesClassifier"),
    "NBs": Algorithm("Naive Bayes: cuts where the class changes", BAYES, "ClassCutBayesClassifier"),
    "NBi": Algorithm("Naive Bayes: cuts of equal width", BAYES, "EqualWidthBayesClassifier"),
    "MLP": Algorithm("Multilayer perceptron", NETWORK, "MultilayerPerceptronClassifier"),
    "SLP": Algorithm("Single-layer perceptron", NETWORK, "SingleLayerPerceptronClassifier"),
    "wLgstc": Algorithm(
        "Multinomial logistic regression", REGRESSION, "LogisticClassifier", weka_class="Logistic"
    ),
    "wRBF": Algorithm(
        "Radial basis function network", NETWORK, "RBFNetworkClassifier", weka_class="RBFNetwork"
    ),
    "wSMO": Algorithm("SVM, linear kernel", SVM, "SMOClassifier", {"kernel": "linear"}, "SMO"),
    "wSMOr": Algorithm("SVM, RBF kernel", SVM, "SMOClassifier", {"kernel": "rbf"}, "SMO"),
    "w1NN": Algorithm("Nearest neighbour", INSTANCE, "NearestNeighborClassifier", weka_class="IB1"),
    "w5NN": Algorithm(
        "Five nearest neighbours", INSTANCE, "NeighborVoteClassifier", {"n_neighbors": 5}, "IBk"
    ),
    "wKStar": Algorithm("K*, an entropic distance", INSTANCE, "KStarClassifier", {}, "KStar"),
    "wJRip": Algorithm("RIPPER rule list", RULE, "RipperClassifier", weka_class="JRip"),
    "wJ48": Algorithm("C4.5 pruned tree", TREE, "C45Classifier", weka_class="J48"),
}


def resolve_marker(typed: str) -> str:
    """The catalogue's spelling of a marker."""
    if typed.casefold() == "wlgsc":  # the paper uses both spellings
        return "wLgstc"
    return resolve_name(typed, CATALOGUE, "algorithm")


def resolve_markers(typed: str | Iterable[str]) -> list[str]:
    """The markers of a run, each once. The word "paper" stands for the paper's seventeen."""
    groups = [CATALOGUE if name == "paper" else [resolve_marker(name)] for name in as_names(typed)]
    markers = list(dict.fromkeys(marker for group in groups for marker in group))
    if len(markers) < 2:
        raise InputError("COD compares algorithms, so name at least two, such as: wJ48 NB")
    return markers


def describe_algorithms(markers: Iterable[str]) -> pd.DataFrame:
    """Table II, and where each implementation comes from."""
    import pandas as pd

    rows = {}
    for marker in markers:
        algorithm = CATALOGUE[marker]
        follows = f"Weka's {algorithm.weka_class}" if algorithm.weka_class else "our reconstruction"
        rows[marker] = (algorithm.description, algorithm.family, follows)
    columns = ["algorithm", "family", "follows"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("marker")


def make_algorithm(marker: str, seed: int = 0) -> BaseEstimator:
    """An unfitted scikit-learn classifier with the paper's settings."""
    algorithm = CATALOGUE[resolve_marker(marker)]
    estimator = getattr(import_module("cod_lib.learners"), algorithm.estimator)(
        **algorithm.settings
    )
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=seed)
    return estimator
