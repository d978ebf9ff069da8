"""Moved to `cod_lib.paper.claims`."""

from cod_lib.paper.claims import *  # noqa: F403
