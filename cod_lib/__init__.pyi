from .advice import suggest as suggest
from .api import compare as compare
from .api import compare_predictions as compare_predictions
from .api import load_predictions as load_predictions
from .catalogue import make_algorithm as make_algorithm
from .errors import InputError as InputError
from .measures import cod as cod
from .measures import cod_matrix as cod_matrix
from .tasks import load_task as load_task

__version__: str
from .api import diff as diff
