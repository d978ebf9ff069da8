from .bundle import PAPER_TASKS as PAPER_TASKS
from .bundle import openml_ids as openml_ids
from .loading import load_task as load_task
from .loading import load_tasks as load_tasks
from .task import Task as Task
from .task import describe_columns as describe_columns
from .task import describe_tasks as describe_tasks
from .task import task_for_detail as task_for_detail
