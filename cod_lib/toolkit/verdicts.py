"""The form in which the toolkit gives its answers: plain sentences, each under a topic."""

import math
from collections.abc import Callable, Iterable

import pandas as pd

CAUTION = "beware"


def sentences(topics: Iterable[tuple[str, str]]) -> pd.Series:
    """Plain text, each under its topic, as notebooks show it and the report reads it."""
    return pd.DataFrame(topics, columns=["topic", "sentence"]).set_index("topic")["sentence"]


def interval_text(
    low: float, high: float, show: Callable[[float], str], things: str = "cases"
) -> str:
    """What goes in brackets after a number: its interval, or why it has none."""
    if math.isnan(low) or math.isnan(high):
        return f"too few {things} to tell how precise that is"
    return f"95% CI {show(low)} to {show(high)}"
