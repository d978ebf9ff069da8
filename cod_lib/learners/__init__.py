"""The paper's algorithms as scikit-learn classifiers. They know nothing of COD."""

from cod_lib._lazy import on_first_use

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
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
