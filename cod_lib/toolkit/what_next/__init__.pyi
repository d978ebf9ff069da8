from .evaluation import STRATEGIES as STRATEGIES
from .evaluation import coverage as coverage
from .evaluation import leave_one_task_out as leave_one_task_out
from .evaluation import regrets as regrets
from .evaluation import summarise_regrets as summarise_regrets
from .plots import regret_figure as regret_figure
from .suggestions import PastResults as PastResults
from .suggestions import suggest as suggest
