"""What is known of some predictions besides themselves: how they were made, and what is missing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

import pandas as pd

from cod_lib.algorithms import PAPER
from cod_lib.core import join_names
from cod_lib.settings import OPTIONS, Settings
from cod_lib.tasks.bundle import PAPER_TASKS


@dataclass(repr=False)
class Provenance:
    """The keys of `run.json` that describe the predictions, which docs/output.md explains.

    A key that an older store lacks gets its default. The last two fields are not in that file.
    """

    parameters: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    tasks: dict[str, dict] = field(default_factory=dict)
    sizes: dict[str, list[int]] = field(default_factory=dict)
    training_sizes: dict[str, float] = field(default_factory=dict)
    fingerprints: dict[str, dict[str, str]] = field(default_factory=dict)
    families: dict[str, str] = field(default_factory=dict)
    catalogued: list[str] = field(default_factory=list)
    descriptions: dict[str, str] = field(default_factory=dict)
    training_scores: list[str] = field(default_factory=list)
    failures: list[dict] = field(default_factory=list)
    warnings: list[dict] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    leaks: dict[str, list[str]] = field(default_factory=dict)
    fits_computed: int = 0
    fits_reused: int = 0
    seconds: float = 0.0
    unfinished: list[str] = field(default_factory=list)
    # By dataset, a row for each case that `missing="drop"` left out, true where a model had none.
    dropped: dict[str, pd.DataFrame] = field(default_factory=dict)
    # For a dataset and a field of the store, such as "seconds", each model's value.
    stored: Callable[[str, str], Mapping[str, Any]] = field(default=lambda task, name: {})

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> Self:
        return cls(**{own.name: record[own.name] for own in fields(cls) if own.name in record})

    @property
    def settings(self) -> Settings:
        return Settings(**{name: v for name, v in self.parameters.items() if name in OPTIONS})

    @property
    def is_import(self) -> bool:
        """Whether the predictions were made elsewhere."""
        return not self.fingerprints or self.parameters.get("command", "run") != "run"

    @property
    def left_out(self) -> tuple[list[str], list[str]]:
        """The datasets on which every model failed, and the models that failed on another."""
        failed: dict[str, set[str]] = {}
        for failure in self.failures:
            failed.setdefault(failure["task"], set()).add(failure["algorithm"])
        everyone = set(self.parameters.get("algorithms", []))
        tasks = [task for task, names in failed.items() if names >= everyone]
        return tasks, sorted({n for task in failed if task not in tasks for n in failed[task]})

    @property
    def datasets(self) -> list[str]:
        """Those that are not left out."""
        lost = self.left_out[0]
        return [name for name in self.parameters.get("tasks", []) if name not in lost]

    @property
    def models(self) -> list[str]:
        """Those that are not left out."""
        lost = self.left_out[1]
        return [name for name in self.parameters.get("algorithms", []) if name not in lost]

    @property
    def papers_algorithms(self) -> list[str]:
        """The models that are among the paper's 17, and not namesakes."""
        return [name for name in self.models if name in self.catalogued and name in PAPER]

    @property
    def has_papers_tasks(self) -> bool:
        """Whether the datasets have exactly the names of the paper's 30."""
        return set(self.datasets) == set(PAPER_TASKS)

    @property
    def has_only_papers_tasks(self) -> bool:
        """Whether every dataset is one of the paper's. A user's file may be called iris too."""
        return bool(self.tasks) and all(
            name in PAPER_TASKS and own["origin"].startswith(("bundled", "OpenML"))
            for name, own in self.tasks.items()
        )

    def failure_summary(self) -> list[str]:
        """A line for each cause, with the models that failed alike."""
        tasks: dict[tuple[str, str], dict[str, None]] = {}
        for failure in self.failures:
            tasks.setdefault((failure["algorithm"], failure["error"]), {})[failure["task"]] = None
        alike: dict[str, list[str]] = {}
        for (name, why), on in tasks.items():
            alike.setdefault(f"failed on {', '.join(on)}: {why}", []).append(name)
        return [f"{join_names(names, len(names))} {how}" for how, names in alike.items()]
