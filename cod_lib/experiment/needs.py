"""What a notebook may need of a run, such as two models or the paper's own tasks."""

import os
from collections.abc import Callable, Sequence

from cod_lib.algorithms import PAPER
from cod_lib.core import resolve_name
from cod_lib.experiment.run import Run
from cod_lib.paper.printed import duplicates
from cod_lib.storage.provenance import Provenance
from cod_lib.storage.task_files import unpack
from cod_lib.tasks.bundle import TASK_GROUPS

BRIEF = "COD_LIB_BRIEF"  # `cod` sets it for our notebooks. One that you run yourself does it all.
_EXTRAS = "a run of the paper, or --everything"
_NEW = "a new algorithm on the paper's tasks and folds"
REMEDIES = {_NEW: " (with `seed = 0` and `folds = 10`, unless the run has the paper's 17 too)"}
NEEDS: dict[str, Callable[[Run, Provenance], object]] = {
    "two models": lambda run, made: len(made.models) >= 2,
    "three models": lambda run, made: len(made.models) >= 3,
    "five models": lambda run, made: len(made.models) >= 5,
    "the truth": lambda run, made: all(own.get("has_truth", True) for own in made.tasks.values()),
    "more than grades": lambda run, made: not any("graded" in own for own in made.tasks.values()),
    "classes": lambda run, made: not (run.is_regression or unmet_needs(run, ["more than grades"])),
    "true classes": lambda run, made: not unmet_needs(run, ["the truth", "classes"]),
    "describing columns": lambda run, made: _describing_columns(run, made),
    "two tasks": lambda run, made: len(made.datasets) >= 2,
    "three tasks": lambda run, made: len(made.datasets) - len(duplicates(made.datasets)) >= 3,
    "five tasks": lambda run, made: len(made.datasets) - len(duplicates(made.datasets)) >= 5,
    "tasks from the paper": lambda run, made: made.has_only_papers_tasks,
    "the paper's 30 tasks": lambda run, made: made.has_papers_tasks,
    "algorithms from the paper": lambda run, made: len(made.papers_algorithms) >= 2,
    "other algorithms": lambda run, made: made.models != made.papers_algorithms,
    "the paper's 17 algorithms": lambda run, made: len(made.papers_algorithms) == len(PAPER),
    _EXTRAS: lambda run, made: BRIEF not in os.environ or _is_like_the_paper(made),
    f"five tasks, {_EXTRAS}": lambda run, made: len(unmet_needs(run, ["five tasks", _EXTRAS])) < 2,
    _NEW: lambda run, made: (
        made.models != made.papers_algorithms and run.comparison().among_published
    ),
    "tasks from both the paper and the replication": lambda run, made: all(
        len(set(own) & set(made.datasets)) >= 2 for own in TASK_GROUPS.values()
    ),
}


def unmet_needs(run: Run, needs: Sequence[str]) -> list[str]:
    """If the run has no predictions yet, an error says what to run."""
    made = run.provenance
    return [need for need in needs if not NEEDS[resolve_name(need, NEEDS, "need")](run, made)]


def _is_like_the_paper(made: Provenance) -> bool:
    is_bundled = all(own["origin"].startswith("bundled") for own in made.tasks.values())
    is_a_study = len(made.datasets) >= 5 or len(made.papers_algorithms) == len(PAPER)
    return (is_bundled or made.has_only_papers_tasks) and is_a_study


def _describing_columns(run: Run, made: Provenance) -> int:
    name = made.parameters.get("detail") or made.datasets[0]
    return unpack(run.folder, name, made.tasks[name]).X.shape[1]
