"""The report's terms, for a reader who has seen no notebook."""

from collections.abc import Iterable

from cod_lib.measures.metrics import KNOWN_METRICS, metric_label

METRIC_MEANINGS = {
    "accuracy": "the share of cases that a model gets right",
    "precision": "the share of the cases that a model puts in a class which do belong to it",
    "recall": "the share of a class's cases that a model finds",
    "f_score": "the harmonic mean of precision and recall, from 0 to 1",
    "auc": "the chance that a positive case gets a higher score than a negative one: 0.5 is "
    "guessing, and 1 is perfect",
    "balanced_accuracy": "the share of each class that a model finds, averaged over the classes",
    "average_precision": "the precision, averaged over all the thresholds that find one more case",
    "log_loss": "how little probability a model gave to what happened; lower is better",
    "brier": "the squared error of the probabilities; lower is better",
    "rmse": "the root mean square error; lower is better",
    "mae": "the mean absolute error; lower is better",
    "r2": "the share of the target's variance that a model explains; its mean gets about 0",
    "mape": "the mean absolute error as a fraction of the true value; lower is better",
}
_ALWAYS = {
    "Fold": "A part of the data that a model is tested on, after learning from other parts.",
    "Held out": "Not used to fit or to choose whatever is being scored.",
    "95% CI": "The confidence interval: the range of true values that these cases leave plausible.",
    "Tie": "A gap that could be chance (p ≥ 0.05, corrected for the number of models compared). "
    "It does not show that the models are equally good.",
    "Segment": "The cases that a short rule picks out, such as those with an age over 60.",
}
_CLASSES = {
    "COD": "Classifier Output Difference: the share of cases on which two models disagree.",
    "Error consistency": "How much more often than chance two models are right on the same cases.",
    "CAPA": "Chance-adjusted probabilistic agreement: the same for their answers' probabilities.",
}
_NUMBERS = {
    "Distance": "The root mean square of the difference between two models' predictions.",
    "SD of the target": "Its standard deviation, which is the error of always predicting its mean.",
}


def glossary(is_regression: bool, metrics: Iterable[str]) -> dict[str, str]:
    meanings = {metric_label(m): f"{METRIC_MEANINGS[m]}." for m in metrics if m in KNOWN_METRICS}
    terms = (_NUMBERS if is_regression else _CLASSES) | _ALWAYS | meanings
    return {term[0].upper() + term[1:]: text[0].upper() + text[1:] for term, text in terms.items()}
