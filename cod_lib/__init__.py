"""Classifier Output Difference (COD): how often two classifiers disagree.

Start with `cod`, `cod_matrix` or `compare`. To read the code, start with `cod_lib.core`.
"""

import sys

import lazy_loader

__version__ = "0.1.0"

# Loaded on first use, so that `import cod_lib` and `cod --help` are instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

if "ipykernel" in sys.modules:
    from cod_lib import display

    display.show_warnings_with(display.show_as_note)
