from .changes import slices_by_pair as slices_by_pair
from .diff import Diff as Diff
from .slices import find_slices as find_slices
