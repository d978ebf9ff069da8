"""The form in which the toolkit gives its answers: plain sentences, each under a topic."""

from collections.abc import Iterable

import pandas as pd

CAUTION = "beware"


def sentences(topics: Iterable[tuple[str, str]]) -> pd.Series:
    """Plain text, each under its topic, as notebooks show it and the report reads it."""
    return pd.DataFrame(topics, columns=["topic", "sentence"]).set_index("topic")["sentence"]
