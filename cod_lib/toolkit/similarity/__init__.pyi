from .alike import likeness as likeness
from .alike import which_are_alike as which_are_alike
from .plots import likeness_figure as likeness_figure
