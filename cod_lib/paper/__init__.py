"""The paper: its printed tables and claims, our published run, and the lesson."""

from cod_lib import _released

__getattr__, __dir__, __all__ = _released.attach(__name__, __file__)
