from .comparing import compare_predictions as compare_predictions
from .comparing import diff as diff
from .comparing import load_predictions as load_predictions
from .core import InputError as InputError
from .core import cod as cod
from .core import cod_matrix as cod_matrix
from .experiment import compare as compare
from .experiment import make_algorithm as make_algorithm
from .tasks import load_task as load_task
from .toolkit.what_next import suggest as suggest

__version__: str
