from .diff import Diff as Diff
from .diff import slices_by_pair as slices_by_pair
from .slices import find_slices as find_slices
from .wording import what_changed as what_changed
