"""The one form of our answers, which the terminal, the notebooks and the report all show."""

import math
from collections.abc import Callable, Iterable
from html import escape
from typing import NamedTuple

import pandas as pd

RARE_EVENTS = "errors or rare cases"  # of which a score needs some to have an interval


class Finding(NamedTuple):
    """One thing that the predictions show, in plain sentences.

    Parameters
    ----------
    topic : str
        A key such as "best" or "alike", by which to pick it out.
    answer : str
        A short sentence that can be read alone.
    evidence : str
        The sentences behind it.
    question : str
        What it answers. Only the main findings have one.
    is_caution : bool
        Whether it says how the other findings could mislead.
    """

    topic: str
    answer: str
    evidence: str = ""
    question: str = ""
    is_caution: bool = False

    @property
    def text(self) -> str:
        """The answer and its evidence."""
        return f"{self.answer} {self.evidence}".strip()


def caution(text: str, topic: str = "beware") -> Finding:
    return Finding(topic, text, is_caution=True)


def answered(topic: str, sentences: Iterable[str], question: str = "") -> list[Finding]:
    """One finding whose answer is the first sentence, or none if there is nothing to say."""
    said = list(sentences)
    return [Finding(topic, first, " ".join(said[1:]), question) for first in said[:1]]


def details(topic: str, sentences: Iterable[str]) -> list[Finding]:
    return [Finding(topic, sentence) for sentence in sentences]


class Findings(list[Finding]):
    """A list of `Finding`, which `print` and a notebook show as sentences.

    Parameters
    ----------
    iterable : iterable of Finding
        As for any list.
    """

    def __repr__(self) -> str:
        return "\n".join(f"{own.question} {own.text}".strip() for own in self)

    def _repr_html_(self) -> str:
        lines = []
        for own in self:
            lead = escape("Note:" if own.is_caution else own.question)
            lead = lead and f"<strong>{lead}</strong> "
            lines.append(f"<p>{lead}{escape(own.text)}</p>")
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(lines)}</div>'

    def about(self, *topics: str) -> "Findings":
        """Pick the findings on some topics.

        Parameters
        ----------
        *topics : str
            Such as "best" or "where".

        Returns
        -------
        Findings
            In the same order.
        """
        return Findings(own for own in self if own.topic in topics)

    def answers(self) -> "Findings":
        """Pick the main findings.

        Returns
        -------
        Findings
            Those that answer a question.
        """
        return Findings(own for own in self if own.question)

    def cautions(self) -> "Findings":
        """Pick the cautions.

        Returns
        -------
        Findings
            Those that say how the others could mislead.
        """
        return Findings(own for own in self if own.is_caution)

    def table(self) -> pd.Series:
        """Make a table of the findings, as for saving.

        Returns
        -------
        Series
            Each one's text, indexed by its topic.
        """
        rows = [(own.topic, own.text) for own in self]
        return pd.DataFrame(rows, columns=["topic", "sentence"]).set_index("topic")["sentence"]


def as_html(findings: Findings, table: pd.DataFrame) -> str:
    """How a result shows itself in a notebook. A name may hold dollar signs, which are no maths."""
    cells = table.to_html(float_format=_cell, na_rep="", max_rows=30, max_cols=30)
    return f'{findings._repr_html_()}<div class="tex2jax_ignore mathjax_ignore">{cells}</div>'


def _cell(value: float) -> str:
    """Three decimals would hide a small p, or the errors in a small target."""
    return f"{value:.1e}" if 0 < abs(value) < 0.001 else f"{value:z,.3f}"


def interval_text(
    low: float, high: float, show: Callable[[float], str], things: str = "cases"
) -> str:
    """What goes in brackets after a number: its interval, or why it has none."""
    if math.isnan(low) or math.isnan(high):
        return f"too few {things} to tell how precise that is"
    return f"95% CI {show(low)} to {show(high)}"


def gain_text(
    gain: float, low: float, high: float, show: Callable[[float], str], unit: str = ""
) -> str:
    """A loss is a gain below 0, as it is in the tables."""
    return f"a gain of {show(gain)}{unit} ({interval_text(low, high, show, RARE_EVENTS)})"
