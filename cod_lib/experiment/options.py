"""The options of an experiment, checked in one place for Python, notebooks and the command."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cod_lib.core.classes import Label, resolve_class
from cod_lib.core.errors import InputError, require_whole_number
from cod_lib.experiment.fitting.splits import Splitter
from cod_lib.measures.thresholds import require_two_classes
from cod_lib.reading.limits import MOST_REPEATS, require_at_most
from cod_lib.settings import Settings
from cod_lib.tasks.task import Task


@dataclass(frozen=True)
class ExperimentOptions:
    """The keywords of `cross_validate`, which describes them. Invalid ones raise an InputError."""

    repeats: int = 10
    folds: int = 10
    seed: int = 0
    jobs: int = -1
    timeout: float | None = None
    scheduler: str | None = None
    cv: Splitter | str | None = None  # in a finished experiment, its description
    threshold: float | None = None
    flag_share: float | None = None
    positive: Label | None = None
    regression: bool = False

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.generic):  # which JSON cannot hold
                object.__setattr__(self, name, value.item())
        if not isinstance(self.positive, Label | None):
            object.__setattr__(self, "positive", str(self.positive))
        require_whole_number("repeats", self.repeats, least=1)
        require_at_most(self.repeats, MOST_REPEATS, "repeats", "The run")
        if type(self.jobs) is not int or not (self.jobs >= 1 or self.jobs == -1):
            raise InputError(f"`jobs` must be at least 1, or -1 for all cores, not {self.jobs!r}.")
        if self.timeout is not None:
            Settings(timeout=self.timeout)
        if self.timeout is not None and self.scheduler:
            raise InputError(
                "Dask cannot stop a running job. Use `timeout` or `scheduler`, not both."
            )
        Settings(
            threshold=self.threshold,
            flag_share=self.flag_share,
            positive=self.positive,
            regression=self.regression,
        )

    def check_classes(self, tasks: Sequence[Task]) -> None:
        """Refuse a threshold or a positive class that these tasks cannot have."""
        if self.threshold is not None or self.flag_share is not None:
            for task in tasks:
                require_two_classes(task.name, task.y.nunique())
        if tasks and self.positive is not None:
            labels = {str(label): None for task in tasks for label in task.y.unique()}
            resolve_class(self.positive, labels)
