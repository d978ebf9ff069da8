from .intervals import likeness as likeness
from .plots import likeness_figure as likeness_figure
from .wording import which_are_alike as which_are_alike
