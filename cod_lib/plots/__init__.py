"""The paper's figures, and the style that all our figures share.

Each function takes labelled tables, returns a matplotlib Figure, and sets no global style. A plot
of one panel also takes `ax`, and then draws on those axes and returns them.
"""

from cod_lib import _released

__getattr__, __dir__, __all__ = _released.attach(__name__, __file__)
