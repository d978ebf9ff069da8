"""The paper's algorithms as scikit-learn classifiers. They know nothing of COD."""

from importlib import import_module
from typing import Any

# Loaded on first use: a program that borrows one learner does not import the rest.
_HOMES = {
    "C45Classifier": "c45",
    "ClassCutBayesClassifier": "bayes",
    "EqualWidthBayesClassifier": "bayes",
    "KStarClassifier": "kstar",
    "LogisticClassifier": "logistic",
    "MultilayerPerceptronClassifier": "perceptrons",
    "NearestNeighborClassifier": "neighbors",
    "NeighborVoteClassifier": "neighbors",
    "NormalBayesClassifier": "bayes",
    "RBFNetworkClassifier": "rbf_network",
    "RipperClassifier": "ripper",
    "SMOClassifier": "smo",
    "SingleLayerPerceptronClassifier": "perceptrons",
    "UnprunedTreeClassifier": "unpruned_tree",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
