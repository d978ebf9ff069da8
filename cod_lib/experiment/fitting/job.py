"""One job: an algorithm on all the folds of one repeat of a task."""

import random
import time
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import cloudpickle
import numpy as np
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, clone

from cod_lib.experiment.fingerprint import digest
from cod_lib.experiment.fitting.collectors import COLLECTORS
from cod_lib.experiment.fitting.splits import Split, groups_as_given
from cod_lib.experiment.models.input_attempts import (
    InputAttempt,
    input_attempts,
    is_ours,
    passes_probe,
)
from cod_lib.experiment.models.naming import final_step, secrets_of
from cod_lib.experiment.models.preprocessing import NumberedClasses, is_prepared, nested_parts
from cod_lib.reading.private import public
from cod_lib.storage.store import Result
from cod_lib.tasks import Task

Outcome = Result | str  # a string says why the learner failed

# For these, no `random_state` means a fixed one, and another would change their predictions.
_SEEDED_BY_DEFAULT = {"xgboost", "lightgbm"}


@dataclass(frozen=True, eq=False)
class Job:
    task: str
    algorithm: str
    estimator: bytes  # pickled, so that a worker that cannot load it fails this job alone
    repeat: int
    split: Split
    seed: str  # what the learner's seeds are drawn from
    key: str  # the result's place in the store
    scores_training: bool  # whether to predict the training folds too
    configuration: dict[str, Any] = field(default_factory=dict)  # from sklearn.set_config
    libraries: dict[str, str] = field(default_factory=dict)  # the versions that the model needs
    compiles: str | None = None  # the learner's module, if numba may first have to compile it


class _FailedSearchError(ValueError):
    """A search that could score no setting. No later attempt may hide this."""


def run_job(job: Job, task: Task) -> Outcome:
    """The held-out predictions, or one line that says why the learner failed."""
    secrets: list[str] = []
    try:
        with warnings.catch_warnings(action="ignore"), config_context(**job.configuration):
            secrets += secrets_of(estimator := cloudpickle.loads(job.estimator))
            return _first_attempt_that_works(job, estimator, task)
    except (Exception, SystemExit) as error:
        kind = ValueError if isinstance(error, _FailedSearchError) else type(error)
        return _one_line(kind, error, secrets)


def _first_attempt_that_works(job: Job, estimator: BaseEstimator, task: Task) -> Result:
    errors: list[Exception] = []
    for attempt in input_attempts(estimator, task):
        if attempt.needs_probe and not passes_probe(attempt.estimator, task):
            continue
        try:
            return _predict_held_out(job, task, attempt)
        except _FailedSearchError:
            raise
        except Exception as error:
            if not (attempt.is_fallback and errors):
                errors.append(error)
    raise errors[-1]


def _predict_held_out(job: Job, task: Task, attempt: InputAttempt) -> Result:
    """The cross-validation itself: for each fold, fit on the rest and predict the fold."""
    y, collector = attempt.y, COLLECTORS[task.kind](task.y, attempt.y)
    training_scores, seconds, raised = [], [], list[str]()
    for number, (train, test) in enumerate(job.split.rows()):
        with warnings.catch_warnings(record=True, action="always") as caught:
            model = _seeded(attempt.estimator, int(digest(job.seed, number)[:7], 16))
            start = time.perf_counter()
            model.fit(attempt.rows(train, train), y.take(train), **_groups(model, task, train))
            fitted = time.perf_counter()
            _refuse_failed_search(model)
            collector.predict(model, attempt.rows(test, train), test)
            seconds.append([fitted - start, time.perf_counter() - fitted])
        if job.scores_training:
            training_scores.append(collector.score(model, attempt.rows(train, train), train))
        said = [w for w in caught if _is_for_users(w)]
        raised += dict.fromkeys(_one_line(w.category, w.message, secrets_of(model)) for w in said)
    return Result(
        classes=collector.classes,
        truth=collector.truth,
        fold=job.split.fold,
        predicted=collector.predicted,
        scores=collector.scores,
        training_accuracy=np.array(training_scores) if training_scores else None,
        preparation=attempt.description,
        warnings=raised or None,
        seconds=np.array(seconds),
    )


def _one_line(kind: type, message: object, secrets: Iterable[str]) -> str:
    return f"{kind.__name__}: {' '.join(public(str(message), secrets).split())[:300]}"


def _is_for_users(warning: warnings.WarningMessage) -> bool:
    """Python hides these too: they are for those who maintain the code."""
    hidden = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)
    return not issubclass(warning.category, hidden)


def _groups(model: BaseEstimator, task: Task, train: np.ndarray) -> dict[str, Any]:
    """What `fit` needs for each step whose own splitter keeps groups together."""

    def paths(step: Any) -> list[str]:
        if isinstance(step, NumberedClasses):
            return paths(step.estimator)
        if hasattr(step, "steps") and not get_config()["enable_metadata_routing"]:
            return [f"{name}__{path}" for name, own in step.steps for path in paths(own)]
        splitters = (type(part).__name__ for part in nested_parts(step) if hasattr(part, "split"))
        return [""] * any("Group" in name for name in splitters)

    wanted = [] if task.groups is None else paths(model)
    return {f"{path}groups": groups_as_given(task)[train] for path in wanted}


def _refuse_failed_search(model: BaseEstimator) -> None:
    """When every score fails, scikit-learn's searches only warn, and take the first setting."""
    fitted = model.estimator_ if isinstance(model, NumberedClasses) else model
    best = getattr(final_step(fitted), "best_score_", None)
    if isinstance(best, float) and np.isnan(best):
        raise _FailedSearchError(
            "its search could score no setting: does its scoring suit these classes?"
        )


def _seeded(estimator: BaseEstimator, seed: int) -> Any:
    """A fresh copy, in which every `random_state` that was left open is `seed`."""
    copy = clone(estimator)
    for part in nested_parts(copy):
        homes = {kind.__module__.partition(".")[0] for kind in type(part).__mro__}
        if isinstance(part, type) or homes & _SEEDED_BY_DEFAULT:
            continue
        if hasattr(part, "get_params"):
            # CatBoost lists only what has been set, and would otherwise always use one seed.
            given = part.get_params(deep=False)
            is_unlisted = "catboost" in homes and is_prepared(copy) and "random_seed" not in given
            if given.get("random_state", None if is_unlisted else 0) is None:
                part.set_params(random_state=seed)
        elif hasattr(part, "split") and getattr(part, "random_state", 0) is None:
            part.random_state = seed
    if not is_ours(copy):  # for code that draws from the global generators
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
    return copy
