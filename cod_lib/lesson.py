"""Moved to `cod_lib.paper.plane`."""

from cod_lib.paper.plane import *  # noqa: F403
