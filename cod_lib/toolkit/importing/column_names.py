"""What other tools call the columns of a table of scores or predictions, in lower case.

These are only for the layouts that docs/scores.md lists. Any other column is asked about.
"""

import re
from collections.abc import Iterable

from cod_lib.reading.column_types import split_into_words

# The first name that a table has gets the role. "a+b" is a, in a table that also has b. Beside
# predictions, a column may be a model, so only the names before a bar are taken without asking.
_ROLES = {
    "task": "task | dataset key_dataset task_id",
    "algorithm": "| algorithm wflow_id model key_scheme learner_id",
    "setting": "| key_scheme_options params .config config resampling_id",
    "repeat": "repeat | run key_run seed sample epoch id+id2",
    "fold": "fold kfold cv_fold fold_id outer_fold | split resample iteration+learner_id id2 "
    "id+.metric id+.config",
    "metric": "| metric measure .metric variable+value unnamed_0+cv_1_valid",
    "row": "id | unnamed_0",  # may count folds, or anything else
    "value": "| value+metric score+metric estimate+metric value+measure score+measure .estimate "
    "value+variable",
}
# Our name for a measure, and then others for it.
_MEASURES = (
    "accuracy acc, precision ir_precision precision_macro prec ppv, specificity spec, error ce, "
    "recall ir_recall recall_macro sensitivity sens, f_score f1 f1_score f_measure fscore f1_macro "
    "f_meas, auc roc_auc area_under_roc auroc roc_auc_ovr roc, kappa kappa_statistic kap, "
    "mae mean_absolute_error, mse mean_squared_error, rmse root_mean_squared_error, "
    "mape mean_absolute_percentage_error, "
    "r2 coefficient_of_determination r_squared, squared_correlation rsquared rsq, pr_auc prauc"
)
MEASURES = {name: names[0] for names in map(str.split, _MEASURES.split(",")) for name in names}
SOUNDS_MEASURED = re.compile(rf"^(test|train)_|(^|_)({'|'.join(MEASURES)}|loss|score|mcc)(_|$)")
SUMMARISED = re.compile(r"(^|_)(std|sd)(_|$)|_mean$|^mean_test")
_SPREADS = "min|max|variance|error|standard|deviation|std|stdev|stddev|st|sd|dev"
SUMMARY = re.compile(rf"((mean|average|avg|median|total|overall|{_SPREADS})(_|$))+")
NO_MEASURE = re.compile(r"key_|number_of_|date_time|unnamed_|(fit|score)_time|tt_sec$|nr$")
SUBSET = re.compile(r"(cv_)?(train|training|test|val|valid|validation)")
# Headers that say more than a measure: those of cv_results_, caret's resamples, fold_1, H2O's.
HEADERS = [
    re.compile(r"split(?P<fold>\d+)_(?P<metric>(?:test|train)_.+)"),
    re.compile(r"(?P<algorithm>.+)~(?P<metric>.+)"),
    re.compile(r"(?i)(?:fold[ _]?|cv_(?=\d+_valid))(?P<fold>\d+)(?:_valid)?"),
]


def key_of(name: object) -> str:
    return "." * str(name).startswith(".") + "_".join(split_into_words(str(name)))


def find_roles(columns: Iterable[str], only_sure: bool = False) -> dict[str, str]:
    keys, roles = {key_of(column): column for column in columns}, dict[str, str]()
    for role, names in _ROLES.items():
        choices = names.partition("|")[0] if only_sure else names.replace("|", "")
        for name, *others in (choice.split("+") for choice in choices.split()):
            if {name, *others} <= keys.keys() and keys[name] not in roles.values():
                roles.setdefault(role, keys[name])
    likely = [column for key, column in keys.items() if "fold" in key.split("_")[:2]]
    likely = [c for c in likely if c not in roles.values() and not HEADERS[-1].fullmatch(c)]
    return ({"fold": likely[0]} if len(likely) == 1 and not only_sure else {}) | roles


def canonical_metric(name: str) -> tuple[str, float]:
    """A measure's one name, and what its values are multiplied by to get there."""
    key = key_of(name).replace("percent_correct", "percent_accuracy")  # Weka's
    key = key.replace("regr_rsq", "r2")  # mlr3's is R², unlike yardstick's and caret's
    key, percent = re.subn(r"^percent_|_(percent|pct)$", "", key)
    # scikit-learn negates errors, so that more is better.
    prefix = r"^(?:(train)(?:ing)?_|test_)?(?:classif_|regr_|metrics_)?(neg_(?!pred))?"
    _, training, negated, key = re.split(prefix, key, maxsplit=1)
    factor = 0.01 if percent or "%" in name else 1.0
    key = "training_" * bool(training) + MEASURES.get(key, key or name)
    return key, -factor if negated else factor
