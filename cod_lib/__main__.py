"""`python -m cod_lib` is the `cod` command."""

import sys

from cod_lib.cli import program

if __name__ == "__main__":
    sys.exit(program())
