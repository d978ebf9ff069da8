"""`python -m cod_lib` is the `cod` command."""

import sys

from cod_lib.cli import main

if __name__ == "__main__":
    sys.exit(main())
