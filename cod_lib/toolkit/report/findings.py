"""The answers on the report's first screen. Each is there only if its table is."""

from collections.abc import Callable, Iterator

import pandas as pd

from cod_lib import paper
from cod_lib.core import by_pair
from cod_lib.core.errors import join_names
from cod_lib.core.prediction_types import Labels, Numbers
from cod_lib.experiment.storage.folder import TrackedFolder
from cod_lib.measures.metrics import format_score, metric_label
from cod_lib.toolkit.similarity.wording import differ_by, how_far_apart
from cod_lib.toolkit.verdicts import CAUTION


def findings(output: TrackedFolder) -> dict[str, list[str]]:
    """Sentences by question. Without the notebook that judges, they only describe."""

    def saved(table: str, *topics: str) -> list[str]:
        return saved_sentences(output, table, *topics)

    def described(table: str, describe: Callable[..., Iterator[str]], keys: int = 1) -> list[str]:
        return [] if (own := output.read_table(table, keys)) is None else list(describe(own))

    pair, record = output.read_table("diff_pair"), output.record
    was_asked = pair is not None and pair["was_asked"].item()
    update = {
        "The update": saved("diff_verdict", "verdict", "scores", "missing"),
        "Where?": saved("diff_verdict", "where"),
        "What changes?": saved("diff_verdict", "update", "noise"),
    }
    answers = {
        "The reproduction": [*_reproduction(output), *described("claims", _claims)],
        **(update if was_asked else {}),
        "Which is best?": saved("ranking_verdict", "best")
        or described("score_summary", _quality, 3),
        "The rare class": saved("ranking_verdict", "rare"),
        "Tested on": list(_own_split(record.get("parameters", {}))),
        "Beware": [
            *_failures(record),
            *record.get("cautions", []),
            *saved("ranking_verdict", CAUTION),
        ],
        "Which are alike?": saved("likeness_verdict", "alike")
        or described("cod_matrix", lambda matrix: _distances(matrix, record)),
        "Which stands apart?": saved("likeness_verdict", "apart"),
        "Is it new?": described("newcomers", _newcomers),
        "Is a blend worth it?": saved("blend_verdict", "verdict", "tasks"),
    }
    return {question: sentences for question, sentences in answers.items() if sentences}


def opening_lines(output: TrackedFolder) -> str:
    """The first sentence of each answer, for the terminal, which has shown the warnings already."""
    answers = {q: own[0] for q, own in findings(output).items() if q != "Beware"}
    return "\n".join(f"{q}{'' if q.endswith('?') else ':'} {own}" for q, own in answers.items())


def saved_sentences(output: TrackedFolder, table: str, *topics: str) -> list[str]:
    rows = [] if (own := output.read_table(table, keys=2)) is None else own.index
    return [sentence for topic, sentence in rows if topic in topics or not topics]


def _reproduction(output: TrackedFolder) -> Iterator[str]:
    beside = output.read_table("cod_beside_paper", keys=2)
    is_the_papers = set(output.record.get("tasks", {})) == set(paper.printed_tasks().index)
    if beside is not None and len(beside) and is_the_papers:
        yield f"The distances differ from the paper's by {paper.agreement(beside)}."


def _own_split(parameters: dict) -> Iterator[str]:
    for name, words in {
        "date": "Blocks of time by “{}”, each after training on all that came before.",
        "test": "The test set {}.",
        "split": "The split in the column “{}”.",
    }.items():
        if parameters.get(name):
            yield words.format(parameters[name])


def _failures(record: dict) -> Iterator[str]:
    failures = pd.DataFrame(record.get("failures", []), columns=["algorithm", "task", "error"])
    for name, own in failures.groupby("algorithm"):
        yield f"{name} failed on {join_names(own['task'].unique())}: {own['error'].iloc[0]}"
    if len(failures):
        yield "A model that failed is left out of this page, and so is a task on which all did."


def _distances(matrix: pd.DataFrame, record: dict) -> Iterator[str]:
    pairs, task = by_pair(matrix), next(iter(record["tasks"].values()))
    unit = (Numbers if task.get("regression") else Labels).unit(task.get("has_truth", True))
    yield f"{' and '.join(pairs.idxmin())} {differ_by(pairs.min(), unit)}."
    if len(pairs) > 1:
        yield how_far_apart(pairs, unit)


def _newcomers(distances: pd.DataFrame) -> Iterator[str]:
    if len(distances) <= 3:
        for name, row in distances.iterrows():
            yield f"{name} behaves most like the paper's {row.idxmin()}, {row.min():.1%} away."


def _quality(summary: pd.DataFrame) -> Iterator[str]:
    metric = summary.index.get_level_values("metric")[0]
    means = summary.xs(metric, level="metric")["mean"].unstack("algorithm")
    if means.isna().any(axis=None):
        yield "The models were not all scored on the same tasks, so they are not ranked."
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
        named = f" Failing: {', '.join(f'“{claim}”' for claim in failing)}." if len(failing) else ""
        testable = len(holding) + len(failing)
        yield f"{len(holding)} of the paper's {testable} testable claims hold.{named}"
