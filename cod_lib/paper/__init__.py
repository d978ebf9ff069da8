"""The paper: its printed tables and claims, our published run, and the lesson."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
