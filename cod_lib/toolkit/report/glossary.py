"""The report's words, for a reader who has seen no notebook."""

_ALWAYS = {
    "Fold": "A part of the data that a model is tested on, after learning from other parts.",
    "95% interval": "The range that the figure could plausibly take on more cases like these.",
}
_WITH_TRUTH = {
    "Baseline": "A model that ignores the case, and says the commonest class or the mean.",
    "A tie": "A difference that chance alone would give at least one time in twenty.",
}
_CLASSES = {"COD": "Classifier Output Difference: the share of cases on which two models disagree."}
_CLASSES_WITH_TRUTH = {
    "Relative distance": "COD over what it would be if the two erred independently. Twins have 0.",
    "Error consistency": "How far beyond chance two are right on the same cases. Twins have 1.",
    "CAPA": "How far beyond chance two give the same answers. Twins have 1 if fully confident.",
    "Precision": "Of the cases that a model says are of a class, the share that are.",
    "Recall": "Of the cases of a class, the share that a model finds.",
    "F-score": "The harmonic mean of precision and recall.",
    "Balanced accuracy": "The mean recall over the classes, so that a rare one counts as much.",
    "AUC": "How often a case of the class scores above another case. Guessing gives 0.5.",
    "Average precision": "Precision, averaged over all the thresholds that find one more case.",
    "Log loss, Brier score": "How far the probabilities are from what happened. Lower is better.",
}
_NUMBERS = {"Distance": "The root mean square of the difference between two models' predictions."}
_NUMBERS_WITH_TRUTH = {
    "Relative distance": "The distance over what it would be if the two erred independently.",
    "SD of the target": "Its standard deviation, and so the error of always predicting its mean.",
    "RMSE, MAE": "The root mean square error, and the mean absolute error. Lower is better.",
    "R²": "The share of the target's variance that a model explains. The mean gets about 0.",
}


def glossary(is_regression: bool, has_truth: bool) -> dict[str, str]:
    own, judged = (
        (_NUMBERS, _NUMBERS_WITH_TRUTH) if is_regression else (_CLASSES, _CLASSES_WITH_TRUTH)
    )
    return own | _ALWAYS | (_WITH_TRUTH | judged if has_truth else {})
