"""A run's results in plain words. Each sentence is there only if its table is."""

from collections.abc import Iterator

import pandas as pd

from cod_lib import measures, paper
from cod_lib.storage.folder import OutputFolder


def findings(output: OutputFolder) -> list[str]:
    sentences: list[str] = []
    for name, keys, describe in [
        ("cod_matrix", 1, _distances),
        ("newcomers", 1, _newcomers),
        ("score_summary", 3, _quality),
        ("claims", 1, _claims),
    ]:
        if (table := output.read_table(name, keys)) is not None:
            sentences += describe(table)
    beside = output.read_table("cod_beside_paper", keys=2)
    if (
        beside is not None
        and len(beside)
        and set(output.record["tasks"]) == set(paper.printed_tasks().index)
    ):
        sentences.append(f"The distances differ from the paper's by {paper.agreement(beside)}.")
    return sentences


def _distances(matrix: pd.DataFrame) -> Iterator[str]:
    pairs = measures.by_pair(matrix)
    if len(pairs) == 1:
        yield f"{' and '.join(matrix.index)} disagree on {pairs.iloc[0]:.1%} of the cases."
    elif not pairs.any():
        yield f"All {len(matrix)} models give the same answer in every case."
    else:
        yield f"A typical pair of the models disagrees on {pairs.median():.1%} of the cases."
        yield (
            f"The most alike are {' and '.join(pairs.idxmin())}, at {pairs.min():.1%}. "
            f"The least alike are {' and '.join(pairs.idxmax())}, at {pairs.max():.1%}."
        )
        yield f"{measures.mean_distance(matrix).idxmin()} is the closest to all the others."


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
    show = "{:.1%}".format if metric == "accuracy" else "{:.3g}".format
    if mean.nunique() == 1:
        yield f"Mean {metric} is {show(mean.iloc[0])}."
    else:
        lowest, highest = (
            " and ".join(mean.index[mean == end]) for end in (mean.min(), mean.max())
        )
        yield (
            f"Mean {metric} runs from {show(mean.min())} for {lowest} "
            f"to {show(mean.max())} for {highest}."
        )


def _claims(claims: pd.DataFrame) -> Iterator[str]:
    holding, failing = (
        claims.index[claims["verdict"] == verdict] for verdict in ("holds", "FAILS")
    )
    if len(holding):
        listed = (
            f" Failing: {', '.join(f'“{claim}”' for claim in failing)}." if len(failing) else ""
        )
        yield f"{len(holding)} of the paper's {len(claims)} claims hold.{listed}"
