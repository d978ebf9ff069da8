"""What the report is about: the data, how the models were tested, and a table of the models."""

from collections.abc import Iterator

import pandas as pd

from cod_lib.algorithms import KNOWN
from cod_lib.core.classes import true_classes
from cod_lib.core.errors import join_names
from cod_lib.core.held_out import HeldOut
from cod_lib.measures.metrics import format_score, metric_name
from cod_lib.tasks.user_split import TEST_SET
from cod_lib.toolkit.analyses import Analyses
from cod_lib.toolkit.ranking.recommending import baseline_words, threshold_text
from cod_lib.toolkit.updates import Diff


def data_name(files: list[str], datasets: list[str]) -> str:
    names = files or datasets
    return (
        join_names(names) if len(names) < 3 else f"{len(names)} {'files' if files else 'datasets'}"
    )


def describe_data(result: Analyses) -> Iterator[str]:
    """The size of the data, and the way of testing."""
    made, task, models = result.provenance, result.task, len(result.models)
    # A split by time leaves the first rows untested, and only the record counts those.
    cases = sum(made.sizes.get(name, [len(own.truth)])[0] for name, own in result.held_out.items())
    if len(result.held_out) > 1:
        yield f"The datasets are {join_names(result.held_out, 4)}, with {cases:,} cases in all."
    else:
        inputs = 0 if made.is_import or task.about is None else task.about.shape[1]
        columns = f" and {inputs:,} input column{'s' * (inputs != 1)}" * bool(inputs)
        name = f", “{task.target}”," * (task.target != HeldOut.target)
        kind = f"has {len(true_classes(task)):,} classes" if task.classes else "is a number"
        yield f"The data has {cases:,} cases{columns}."
        target = f"The target{name} {kind}." if task.graded is None else "Each is right or wrong."
        yield target if task.has_truth else "No true answers were given."
    yield f"{models} {'model was' if models == 1 else 'models were'} {_way_of_testing(result)}."


def model_table(result: Analyses) -> pd.DataFrame:
    """Text for a row per model, best first, with the columns that there is anything for."""
    made, names, columns = result.provenance, pd.Index(result.models), {}
    what = made.descriptions or {n: KNOWN[n].description for n in made.catalogued if n in KNOWN}
    if result.metric:
        ranking = result.leaderboard.table
        constant = f"A{baseline_words(result.held_out)[1:]}"
        if what:
            what = what | {result.leaderboard.baseline: constant}
        else:  # a column for one row would crowd the others
            ranking = ranking.rename({result.leaderboard.baseline: constant})
        names = ranking.index
        scores = ranking[["mean", "low", "high"]].map(format_score, metric=result.metric)
        columns[metric_name(result.metric)] = scores["mean"]
        ends = scores["low"] + " to " + scores["high"]
        columns["95% CI"] = ends.where(ranking["low"].notna(), "too few to tell")
        columns["Verdict"] = result.leaderboard.standing
        if (thresholds := result.thresholds) is not None and len(result.held_out) == 1:
            columns["Threshold"] = thresholds.dropna().map(threshold_text)
    if len(rare := result.rare_class):
        recall = (rare["found"] / rare["cases"]).map("{:.0%}".format)
        columns[f"Recall of “{rare['label'].iloc[0]}”"] = recall
        columns["False alarms"] = rare["false_alarms"].map("{:,}".format)
    columns["Time to fit"] = result.times["fit_seconds"].groupby(level=1).mean().map(_duration)
    columns["What it is"] = pd.Series(what, dtype=object)  # last, so that a phone shows the numbers
    return pd.DataFrame(columns).reindex(names).dropna(axis=1, how="all").fillna("")


def update_table(diff: Diff) -> pd.DataFrame:
    """Text for a row per metric in which a loss would count as harm."""
    rows = {}
    for metric in diff.watched if diff.first.has_truth else []:
        old, new, *gain = (format_score(own, metric) for own in diff.quality.loc[metric])
        gain = [own.replace("%", " points") for own in gain]
        is_known = diff.quality.loc[metric].notna().all()
        ends = f"{gain[1].removesuffix(' points')} to {gain[2]}" if is_known else "too few to tell"
        rows[metric_name(metric)] = old, new, gain[0], ends
    columns = [f"Old: {diff.old}", f"New: {diff.new}", "Gain (above 0 is better)", "95% CI"]
    return pd.DataFrame(list(rows.values()), list(rows), columns)


def _way_of_testing(result: Analyses) -> str:
    if result.provenance.is_import:
        return "compared on predictions made elsewhere"
    entry, given = result.provenance.tasks[result.detail], result.settings
    column = entry.get("split", {}).get("column")
    if column == TEST_SET:
        return f"tested on the test set {entry['origin'].partition(', tested on ')[2]}"
    if column and entry["split"]["is_forward"]:
        return (
            f"tested on blocks of time by “{column}”, each after training on all that came before"
        )
    if column or given.cv:
        return (
            f"tested by the split in the column “{column}”" if column else f"tested by {given.cv}"
        )
    repeats = f", repeated {given.repeats} times" * (given.repeats > 1)
    name = str(entry["groups"])  # in brackets, if we found the groups
    related = f"related rows {name}" if name.startswith("(") else f"each “{name}”"
    groups = f", with {related} kept in one fold" * bool(entry["groups"])
    return f"tested by {given.folds}-fold cross-validation{repeats}{groups}"


def _duration(seconds: float) -> str:
    return f"{seconds:,.1f} s" if seconds >= 0.9995 else f"{max(1000 * seconds, 1):.0f} ms"
