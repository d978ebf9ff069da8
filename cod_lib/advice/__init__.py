"""Which algorithm to try next, and the evidence that the advice works."""

from cod_lib.advice.evaluation import STRATEGIES, coverage, leave_out, regrets, summarise_regrets
from cod_lib.advice.model import Experience
from cod_lib.advice.suggesting import suggest

__all__ = [
    "STRATEGIES",
    "Experience",
    "coverage",
    "leave_out",
    "regrets",
    "suggest",
    "summarise_regrets",
]
