"""The answers on the report's first screen. Each is there only if its table is."""

from collections.abc import Callable, Iterator

import pandas as pd

from cod_lib import paper
from cod_lib.core import by_pair
from cod_lib.core.errors import join_names
from cod_lib.core.prediction_types import Labels, Numbers
from cod_lib.measures.metrics import format_score, metric_label
from cod_lib.settings import with_flags
from cod_lib.storage.folder import TrackedFolder
from cod_lib.toolkit.similarity.alike import differ_by


def findings(output: TrackedFolder) -> dict[str, list[str]]:
    """For each question, a short answer and then its evidence.

    Without the notebook that judges, an answer only describes.
    """

    def saved(table: str, *topics: str) -> list[str]:
        return saved_sentences(output, table, *topics)

    def described(table: str, describe: Callable[..., Iterator[str]], keys: int = 1) -> list[str]:
        return [] if (own := output.read_table(table, keys)) is None else list(describe(own))

    # A blend's verdict is one text, whose first sentence names no model.
    blend = [part for text in saved("blend_verdict", "verdict") for part in _split_first(text)]
    is_pair = len(output.record["parameters"].get("algorithms", [])) == 2
    answers = {
        "Does the paper hold?": [*described("claims", _claims), *_reproduction(output)],
        "Is the update better?": saved("diff_verdict", "verdict") * is_update(output),
        "Which model is best?": saved("ranking_verdict", "best")[:2]
        or described("score_summary", _quality, 3),
        "How alike are they?" if is_pair else "Which are most alike?": saved(
            "likeness_verdict", "alike"
        )[:2]
        or described("cod_matrix", lambda matrix: _distances(matrix, output.record)),
        "Does one stand apart?": saved("likeness_verdict", "apart"),
        "Is it new?": described("newcomers", _newcomers),
        "Is a blend worth it?": saved("blend_verdict", "tasks", "how judged") or blend,
    }
    return {question: sentences for question, sentences in answers.items() if sentences}


def cautions(output: TrackedFolder) -> list[str]:
    """Whatever could make the answers mislead."""
    about_splits = map(with_flags, output.record.get("cautions", []))
    about_models = saved_sentences(output, "ranking_verdict", "beware")
    unanswered = saved_sentences(output, "diff_verdict", "missing") * is_update(output)
    return [*_failures(output.record), *about_splits, *unanswered, *about_models]


def opening_lines(output: TrackedFolder) -> str:
    """The answers for the terminal, which has shown the cautions already."""
    lines = [f"{question} {' '.join(own)}" for question, own in findings(output).items()]
    return "\n".join([*lines, *saved_sentences(output, "ranking_verdict", "rare")])


def is_update(output: TrackedFolder) -> bool:
    """Whether the user named an old and a new model. Notebook 11 otherwise picks any two."""
    pair = output.read_table("diff_pair")
    return pair is not None and bool(pair["was_asked"].item())


def saved_sentences(output: TrackedFolder, table: str, *topics: str) -> list[str]:
    rows = [] if (own := output.read_table(table, keys=2)) is None else own.index
    texts = (text for topic, text in rows if topic in topics or not topics)
    return [with_flags(line) for text in texts for line in text.splitlines()]


def _split_first(text: str) -> list[str]:
    first, stop, rest = text.partition(". ")
    return [f"{first}.", rest] if stop else [text]


def _reproduction(output: TrackedFolder) -> Iterator[str]:
    beside = output.read_table("cod_beside_paper", keys=2)
    is_the_papers = set(output.record.get("tasks", {})) == set(paper.printed_tasks().index)
    if beside is not None and len(beside) and is_the_papers:
        yield f"Our distances differ from those that it printed by {paper.agreement(beside)}."


def _failures(record: dict) -> Iterator[str]:
    failures = pd.DataFrame(record.get("failures", []), columns=["algorithm", "task", "error"])
    for name, own in failures.groupby("algorithm"):
        yield f"{name} failed on {join_names(own['task'].unique())}: {own['error'].iloc[0]}"
    if len(failures):
        yield "A model that failed is left out of this page, and so is a dataset on which all did."


def _distances(matrix: pd.DataFrame, record: dict) -> Iterator[str]:
    pairs, task = by_pair(matrix), next(iter(record["tasks"].values()))
    unit = (Numbers if task.get("regression") else Labels).unit(task.get("has_truth", True))
    yield f"{' and '.join(pairs.idxmin())} {differ_by(pairs.min(), unit)}."
    if len(pairs) > 1:
        farthest = " and ".join(pairs.idxmax())
        yield f"The farthest apart, {farthest}, {differ_by(pairs.max(), unit)}."


def _newcomers(distances: pd.DataFrame) -> Iterator[str]:
    if len(distances) <= 3:
        for name, row in distances.iterrows():
            yield f"{name} behaves most like the paper's {row.idxmin()}, {row.min():.1%} away."


def _quality(summary: pd.DataFrame) -> Iterator[str]:
    metric = summary.index.get_level_values("metric")[0]
    means = summary.xs(metric, level="metric")["mean"].unstack("algorithm")
    if means.isna().any(axis=None):
        yield "The models were not all scored on the same datasets, so they are not ranked."
        return
    mean = means.mean()
    lowest, highest = (join_names(mean.index[mean == end]) for end in (mean.min(), mean.max()))
    least, most = format_score(mean.min(), metric), format_score(mean.max(), metric)
    if mean.nunique() == 1:
        yield f"Mean {metric_label(metric)} is {least}."
    else:
        yield f"Mean {metric_label(metric)} runs from {least} for {lowest} to {most} for {highest}."


def _claims(claims: pd.DataFrame) -> Iterator[str]:
    holding, failing = (
        claims.index[claims["verdict"] == verdict] for verdict in ("holds", "FAILS")
    )
    if len(holding):
        yield f"{len(holding)} of the paper's {len(holding) + len(failing)} testable claims hold."
