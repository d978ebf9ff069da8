"""One job: an algorithm on all the folds of one repeat of a task."""

import random
import time
import warnings
from dataclasses import dataclass, field
from typing import Any

import cloudpickle
import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone

from cod_lib.models.collection import final_step
from cod_lib.models.preparing import NumberedClasses, parts
from cod_lib.running.answers import ANSWERS
from cod_lib.running.engine.fingerprint import digest
from cod_lib.running.splits import Split
from cod_lib.running.ways import Way, is_ours, ways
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
    compiles: str | None = None  # names the kernels that it needs, if they are yet to be compiled


class _BlindSearchError(ValueError):
    """No other way of giving it the task may hide this."""


def attempt(job: Job, task: Task) -> Outcome:
    try:
        with warnings.catch_warnings(action="ignore"), config_context(**job.configuration):
            return _first_way_that_works(job, task)
    except (Exception, SystemExit) as error:
        return _in_a_line(
            ValueError if isinstance(error, _BlindSearchError) else type(error), error
        )


def _first_way_that_works(job: Job, task: Task) -> Result:
    for way in ways(cloudpickle.loads(job.estimator), task):
        try:
            return _predict_held_out(job, task, way)
        except _BlindSearchError:
            raise
        except Exception as error:
            if not way.is_last_resort:
                cause = error
    raise cause


def _predict_held_out(job: Job, task: Task, way: Way) -> Result:
    answers = ANSWERS[task.kind](task.y, way.y)
    training, raised, seconds = [], list[str](), []
    for number, (train, test) in enumerate(job.split.rows()):
        start = time.monotonic()
        with warnings.catch_warnings(record=True, action="always") as caught:
            hypothesis = _seeded(way.estimator, int(digest(job.seed, number)[:7], 16))
            hypothesis.fit(way.X.take(train), way.y.take(train), **_groups(hypothesis, task, train))
            _refuse_blind_search(hypothesis)
            answers.keep(hypothesis, way.X.take(test), test)
        if job.scores_training:
            training.append(answers.quality(hypothesis, way.X.take(train), train))
        raised += dict.fromkeys(
            _in_a_line(w.category, w.message) for w in caught if _is_for_users(w)
        )
        seconds.append(time.monotonic() - start)
    return Result(
        answers.classes,
        answers.truth,
        job.split.fold,
        answers.predicted,
        answers.scores,
        np.array(training) if training else None,
        way.words,
        raised or None,
        seconds,
    )


def _in_a_line(kind: type, message: object) -> str:
    return f"{kind.__name__}: {' '.join(str(message).split())[:300]}"


def _is_for_users(warning: warnings.WarningMessage) -> bool:
    """Python hides these too: they are for those who maintain the code."""
    hidden = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)
    return not issubclass(warning.category, hidden)


def _groups(hypothesis: Any, task: Task, train: np.ndarray) -> dict[str, Any]:
    """What `fit` needs for a search whose own splitter keeps groups together."""
    splitters = (type(part).__name__ for part in parts(hypothesis) if hasattr(part, "split"))
    if task.groups is None or not any("Group" in name for name in splitters):
        return {}
    path, step = "", hypothesis.estimator if isinstance(hypothesis, NumberedClasses) else hypothesis
    while hasattr(step, "steps") and not get_config()["enable_metadata_routing"]:
        name, step = step.steps[-1]
        path += f"{name}__"
    return {f"{path}groups": np.asarray(task.groups)[train]}


def _refuse_blind_search(hypothesis: Any) -> None:
    """When every score fails, scikit-learn's searches only warn, and take the first setting."""
    fitted = hypothesis.estimator_ if isinstance(hypothesis, NumberedClasses) else hypothesis
    best = getattr(final_step(fitted), "best_score_", None)
    if isinstance(best, float) and np.isnan(best):
        raise _BlindSearchError(
            "its search could score no setting: does its scoring suit these classes?"
        )


def _seeded(estimator: Any, seed: int) -> Any:
    """A fresh copy, in which every `random_state` that was left open is `seed`."""
    copy = clone(estimator)
    for part in parts(copy):
        homes = {kind.__module__.partition(".")[0] for kind in type(part).__mro__}
        if isinstance(part, type) or homes & _SEEDED_BY_DEFAULT:
            continue
        if hasattr(part, "get_params"):
            if part.get_params(deep=False).get("random_state", 0) is None:
                part.set_params(random_state=seed)
        elif hasattr(part, "split") and getattr(part, "random_state", 0) is None:
            part.random_state = seed
    if not is_ours(copy):  # for code that draws from the global generators
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
    return copy
