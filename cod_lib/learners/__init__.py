"""The paper's algorithms as scikit-learn classifiers. They know nothing of COD."""

import lazy_loader

# Loaded on first use: a program that borrows one learner does not import the rest.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
