from .fitting import best_weights as best_weights
from .fitting import blend as blend
from .fitting import blend_loss as blend_loss
from .plots import blend_figure as blend_figure
from .result import Blend as Blend
from .result import across_tasks as across_tasks
from .result import read_new_predictions as read_new_predictions
