"""Answers to a user's questions: which is best, what changed, whether to blend, what to try."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
