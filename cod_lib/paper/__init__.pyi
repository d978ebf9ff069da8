from .printed import agreement as agreement
from .printed import align_with_printed as align_with_printed
from .printed import compare_with_printed as compare_with_printed
from .printed import duplicates as duplicates
from .printed import printed_averages as printed_averages
from .printed import printed_cod as printed_cod
from .printed import printed_tasks as printed_tasks
