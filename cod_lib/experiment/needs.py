"""What a notebook may need of a run, such as two models or the paper's own tasks."""

from collections.abc import Callable, Sequence

from cod_lib.algorithms import PAPER
from cod_lib.core.errors import resolve_name
from cod_lib.experiment.run import Run
from cod_lib.paper import duplicates
from cod_lib.paper.published import beside_published
from cod_lib.tasks import PAPER_TASKS
from cod_lib.tasks.bundle import TASK_GROUPS

NEEDS: dict[str, Callable[[Run], bool]] = {
    "two models": lambda run: len(run.analysed()[1]) >= 2,
    "five models": lambda run: len(run.analysed()[1]) >= 5,
    "the truth": lambda run: all(t.get("has_truth", True) for t in run.record["tasks"].values()),
    "classes": lambda run: not run.is_regression,
    "true classes": lambda run: not unmet_needs(run, ["the truth", "classes"]),
    "describing columns": lambda run: run.task(run.detail()).X.shape[1] > 0,
    "three tasks": lambda run: _distinct_tasks(run) >= 3,
    "five tasks": lambda run: _distinct_tasks(run) >= 5,
    "tasks from the paper": lambda run: all(_is_papers(run, task) for task in run.record["tasks"]),
    "the paper's 30 tasks": lambda run: run.has_papers_tasks,
    "algorithms from the paper": lambda run: len(run.papers_algorithms) >= 2,
    "other algorithms": lambda run: len(run.papers_algorithms) < len(run.analysed()[1]),
    "the paper's 17 algorithms": lambda run: len(run.papers_algorithms) == len(PAPER),
    "a new algorithm on the paper's tasks and folds": lambda run: bool(beside_published(run)),
    "tasks from both the paper and the replication": lambda run: all(
        len(set(own) & set(run.analysed()[0])) >= 2 for own in TASK_GROUPS.values()
    ),
}
REMEDIES = {
    "a new algorithm on the paper's tasks and folds": " (with `seed = 0` and `folds = 10`, unless "
    "the run has the paper's 17 too)"
}


def applies_to(run: Run, needs: Sequence[str]) -> bool:
    """Whether `cod` executes a notebook with these needs. For the paper's run it executes all."""
    return is_papers_run(run) or not unmet_needs(run, needs)


def is_papers_run(run: Run) -> bool:
    return not unmet_needs(run, ["tasks from the paper", "the paper's 17 algorithms"])


def unmet_needs(run: Run, needs: Sequence[str]) -> list[str]:
    return [need for need in needs if not NEEDS[resolve_name(need, NEEDS, "need")](run)]


def _distinct_tasks(run: Run) -> int:
    tasks = run.analysed()[0]
    return len(tasks) - len(duplicates(tasks))


def _is_papers(run: Run, task: str) -> bool:
    """A user's file may be called iris too."""
    return task in PAPER_TASKS and run.record["tasks"][task]["origin"].startswith(
        ("bundled", "OpenML")
    )
