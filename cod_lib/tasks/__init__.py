"""Learning tasks, and where they come from."""

from cod_lib.tasks.bundle import PAPER_TASKS, openml_ids
from cod_lib.tasks.loading import load_task, load_tasks
from cod_lib.tasks.task import Task, describe_columns, describe_tasks, task_for_detail

__all__ = [
    "PAPER_TASKS",
    "Task",
    "describe_columns",
    "describe_tasks",
    "load_task",
    "load_tasks",
    "openml_ids",
    "task_for_detail",
]
