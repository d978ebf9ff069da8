"""The paper's figures, and the style that all our figures share.

Each function takes labelled tables, returns a matplotlib Figure, and sets no global style. A plot
of one panel also takes `ax`, and then draws on those axes and returns them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
