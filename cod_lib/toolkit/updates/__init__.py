"""What changes from an old model to a new one, where, and is it for the better?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
