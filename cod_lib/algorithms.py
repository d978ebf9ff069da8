"""The algorithms by their short names: the paper's 17, today's 14, and twelve regressors."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from cod_lib.core.errors import InputError, resolve_name
from cod_lib.reading.parameters import as_names


@dataclass(frozen=True)
class Algorithm:
    """An entry of the catalogue. Its key there is its marker: a short name, as in the paper."""

    description: str
    family: str
    estimator: str  # in cod_lib.learners, or an import path: listing markers imports nothing
    settings: dict[str, object] = field(default_factory=dict)
    weka_class: str | None = None  # None: the authors' own code, which we reconstruct
    needs_scaling: bool = False


TREE, BAYES, NETWORK = "Decision tree", "Bayesian", "Neural network"
INSTANCE, SVM, REGRESSION, RULE = "Instance based", "Support vector machine", "Regression", "Rules"
ENSEMBLE = "Ensemble"
FAMILIES = (TREE, BAYES, NETWORK, INSTANCE, SVM, REGRESSION, RULE, ENSEMBLE)

# In the order of Table III.
PAPER = {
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


def _sklearn(
    description: str, family: str, path: str, scaled: bool = False, **settings: object
) -> Algorithm:
    return Algorithm(description, family, f"sklearn.{path}", settings, needs_scaling=scaled)


# All at scikit-learn's defaults.
MODERN = {
    "RF": _sklearn("Random forest", ENSEMBLE, "ensemble.RandomForestClassifier"),
    "ET": _sklearn("Extra trees", ENSEMBLE, "ensemble.ExtraTreesClassifier"),
    "HGB": _sklearn(
        "Histogram gradient boosting", ENSEMBLE, "ensemble.HistGradientBoostingClassifier"
    ),
    "Ada": _sklearn("AdaBoost", ENSEMBLE, "ensemble.AdaBoostClassifier"),
    "CART": _sklearn("CART tree", TREE, "tree.DecisionTreeClassifier"),
    "SVC": _sklearn("SVM, RBF kernel, scaled inputs", SVM, "svm.SVC", True),
    "LR": _sklearn(
        "Logistic regression, scaled inputs", REGRESSION, "linear_model.LogisticRegression", True
    ),
    "LDA": _sklearn(
        "Linear discriminant analysis", BAYES, "discriminant_analysis.LinearDiscriminantAnalysis"
    ),
    "skMLP": _sklearn(
        "Multilayer perceptron, scaled inputs", NETWORK, "neural_network.MLPClassifier", True
    ),
}
CATALOGUE = PAPER | MODERN
# From the extra cod-lib[atlas]. Each uses one thread and prints nothing. The other settings save
# time, and docs/learners.md lists the defaults that they replace.
ATLAS_EXTRA = {
    "LGBM": Algorithm(
        "LightGBM", ENSEMBLE, "lightgbm.LGBMClassifier", {"n_jobs": 1, "verbose": -1}
    ),
    "XGB": Algorithm("XGBoost", ENSEMBLE, "xgboost.XGBClassifier", {"n_jobs": 1}),
    "CatB": Algorithm(
        "CatBoost",
        ENSEMBLE,
        "catboost.CatBoostClassifier",
        {"thread_count": 1, "verbose": 0, "allow_writing_files": False}
        | {"iterations": 300, "border_count": 64},
    ),
    "EBM": Algorithm(
        "Explainable Boosting Machine",
        ENSEMBLE,
        "interpret.glassbox.ExplainableBoostingClassifier",
        {"n_jobs": 1} | {"outer_bags": 1, "learning_rate": 0.1, "interactions": 10},
    ),
    "RealMLP": Algorithm(
        "RealMLP, a neural network for tables",
        NETWORK,
        "pytabkit.RealMLP_TD_Classifier",
        {"n_threads": 1, "device": "cpu", "verbosity": 0} | {"n_epochs": 64},
    ),
}
REGRESSORS = {
    "OLS": _sklearn("Least squares", REGRESSION, "linear_model.LinearRegression", True),
    "Ridge": _sklearn("Ridge regression", REGRESSION, "linear_model.Ridge", True),
    "rCART": _sklearn("CART tree", TREE, "tree.DecisionTreeRegressor"),
    "r1NN": _sklearn(
        "Nearest neighbour", INSTANCE, "neighbors.KNeighborsRegressor", True, n_neighbors=1
    ),
    "r5NN": _sklearn("Five nearest neighbours", INSTANCE, "neighbors.KNeighborsRegressor", True),
    "linSVR": _sklearn("Support vectors, linear", SVM, "svm.LinearSVR", True),
    "SVR": _sklearn("Support vectors, RBF kernel", SVM, "svm.SVR", True),
    "rMLP": _sklearn("Multilayer perceptron", NETWORK, "neural_network.MLPRegressor", True),
    "rRF": _sklearn("Random forest", ENSEMBLE, "ensemble.RandomForestRegressor"),
    "rET": _sklearn("Extra trees", ENSEMBLE, "ensemble.ExtraTreesRegressor"),
    "rGB": _sklearn("Gradient boosting", ENSEMBLE, "ensemble.GradientBoostingRegressor"),
    "rHGB": _sklearn(
        "Histogram gradient boosting", ENSEMBLE, "ensemble.HistGradientBoostingRegressor"
    ),
}
# Markers that belong to no group, so that "paper", "modern" and "all" keep their meaning. For a
# class in cod_lib.learners: "Stump": Algorithm("Decision stump", TREE, "StumpClassifier")
OTHERS: dict[str, Algorithm] = {}
KNOWN = CATALOGUE | ATLAS_EXTRA | REGRESSORS | OTHERS
GROUPS = {"paper": PAPER, "modern": MODERN, "all": CATALOGUE, "atlas": CATALOGUE | ATLAS_EXTRA}


def resolve_marker(typed: str) -> str:
    """The catalogue's spelling of a marker."""
    if typed.casefold() == "wlgsc":  # the paper uses both spellings
        return "wLgstc"
    plain = typed.casefold().replace("_", "").removesuffix("classifier")
    described = [
        m for m, a in GROUPS["atlas"].items() if plain in a.description.casefold().replace(" ", "")
    ]
    if len(plain) > 4 and described and plain not in map(str.casefold, KNOWN):
        raise InputError(f"Unknown algorithm {typed!r}. Did you mean {' or '.join(described)}?")
    return resolve_name(typed, KNOWN, "algorithm")


def resolve_markers(typed: str | Iterable[str]) -> list[str]:
    """Markers, each once. A word in `GROUPS` stands for several."""
    groups = [GROUPS.get(name.casefold()) or [resolve_marker(name)] for name in as_names(typed)]
    return list(dict.fromkeys(marker for group in groups for marker in group))
