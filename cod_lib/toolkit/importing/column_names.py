"""What other tools call the columns of a score table, in lower case with underscores."""

import re
from collections.abc import Iterable

from cod_lib.reading.column_types import split_into_words

# The first name that a table has gets the role. "a+b" is a, in a table that also has b.
_ROLES = {
    "task": "task dataset data_set key_dataset task_id",
    "algorithm": "algorithm wflow_id model model_name classifier learner method key_scheme config "
    "estimator learner_id",
    "setting": "key_scheme_options params .config config resampling_id",
    "repeat": "repeat run key_run repetition seed id+id2",
    "fold": "fold fold_number key_fold outer_fold cv_fold kfold fold_id test_fold split resample "
    "inner_fold fold_no fold_idx fold_index cv_split iteration+learner_id id2 id+.metric",
    "row": "id unnamed_0",  # may count folds, or anything else
    "metric": "metric measure .metric variable+value",
    "value": "value+metric score+metric estimate+metric value+measure score+measure .estimate "
    "value+variable",
}
# Our name for a measure, and then others for it.
_MEASURES = (
    "accuracy acc, precision ir_precision precision_macro prec ppv, specificity spec, error ce, "
    "recall ir_recall recall_macro sensitivity sens, f_score f1 f1_score f_measure fscore f1_macro "
    "f_meas, auc roc_auc area_under_roc auroc roc_auc_ovr roc, kappa kappa_statistic kap, "
    "mae mean_absolute_error, mse mean_squared_error, rmse root_mean_squared_error, "
    "r2 coefficient_of_determination rsquared r_squared rsq"
)
MEASURES = {name: names[0] for names in map(str.split, _MEASURES.split(",")) for name in names}
SOUNDS_MEASURED = re.compile(rf"^(test|train)_|(^|_)({'|'.join(MEASURES)}|loss|score|mcc)(_|$)")
SUMMARISED = re.compile(r"(^|_)(std|sd)(_|$)|_mean$|^mean_test")
_SPREADS = "min|max|variance|error|standard|deviation|std|stdev|stddev|st|sd|dev"
SUMMARY = re.compile(rf"((mean|average|avg|median|total|overall|{_SPREADS})(_|$))+")
NO_MEASURE = re.compile(r"key_|number_of_|date_time|unnamed_|(fit|score)_time|tt_sec$|nr$")
SUBSET = re.compile(r"(cv_)?(train|training|test|val|valid|validation)")
# Headers that say more than a measure: those of cv_results_, of caret's resamples, and fold_1.
HEADERS = [
    re.compile(r"split(?P<fold>\d+)_(?P<metric>(?:test|train)_.+)"),
    re.compile(r"(?P<algorithm>.+)~(?P<metric>.+)"),
    re.compile(r"(?i)fold[ _]?(?P<fold>\d+)"),
]


def key_of(name: object) -> str:
    return "." * str(name).startswith(".") + "_".join(split_into_words(str(name)))


def find_roles(columns: Iterable[str]) -> dict[str, str]:
    keys, roles = {key_of(column): column for column in columns}, dict[str, str]()
    for role, names in _ROLES.items():
        for name, *others in (choice.split("+") for choice in names.split()):
            if {name, *others} <= keys.keys() and keys[name] not in roles.values():
                roles.setdefault(role, keys[name])
    return roles


def canonical_metric(name: str) -> tuple[str, float]:
    """A measure's one name, and what its values are multiplied by to get there."""
    key = key_of(name).replace("percent_correct", "percent_accuracy")  # Weka's
    key, percent = re.subn(r"^percent_|_(percent|pct)$", "", key)
    # scikit-learn negates errors, so that more is better.
    parts = re.split(r"^(?:(train)(?:ing)?_|test_)?(?:classif_|regr_)?(neg_)?", key, maxsplit=1)
    (_, training, negated, key), factor = parts, 0.01 if percent or "%" in name else 1.0
    key = "training_" * bool(training) + MEASURES.get(key, key or name)
    return key, -factor if negated else factor
