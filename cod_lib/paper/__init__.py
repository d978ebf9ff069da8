"""The paper: its printed tables and claims, our published run, and the lesson's plane."""

from cod_lib.paper.printed import *  # noqa: F403
