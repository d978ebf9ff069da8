"""Moved to `cod_lib.paper.published`."""

from cod_lib.paper.published import *  # noqa: F403
