"""What the report is about: the data, how the models were tested, and a table of the models."""

from collections.abc import Iterator

import pandas as pd

from cod_lib.algorithms import KNOWN
from cod_lib.core.errors import join_names
from cod_lib.measures.metrics import format_score, metric_label
from cod_lib.measures.significance import ALPHA
from cod_lib.storage.folder import TrackedFolder

_OWN_SPLITS = {
    "date": "tested on blocks of time by “{}”, each after training on all that came before",
    "test": "tested on the test set {}",
    "split": "tested by the split in the column “{}”",
    "cv": "tested by {}",
}


def data_name(record: dict) -> str:
    """The files of imported predictions, or else the datasets."""
    given = record["parameters"]
    names = given.get("files") or list(record.get("tasks", {}))
    return join_names(names) if len(names) < 3 else f"{len(names)} {_kind_of_data(given)}"


def describe_data(record: dict) -> Iterator[str]:
    """The size of the data, and the way of testing. Older runs did not record the size."""
    given, sizes = record["parameters"], pd.DataFrame(record.get("sizes", {}))
    is_import = given.get("command", "run") != "run"
    if sizes.shape[1] > 1:
        yield f"The datasets are {join_names(sizes, 4)}, with {sizes.iloc[0].sum():,} cases in all."
    elif sizes.shape[1]:
        (cases, inputs, classes), (task,) = sizes.iloc[:, 0], record["tasks"].values()
        columns = "" if is_import else f" and {inputs:,} input column{'s' * (inputs != 1)}"
        name = given.get("target") or given.get("truth")
        target = f"The target{f', “{name}”,' if name else ''}"
        kind = "is a number" if task.get("regression") else f"has {classes:,} classes"
        truth = (
            f"{target} {kind}." if task.get("has_truth", True) else "No true answers were given."
        )
        yield f"The data has {cases:,} cases{columns}. {truth}"
    if models := given.get("algorithms"):
        how = "compared on predictions made elsewhere" if is_import else _way_of_testing(given)
        yield f"{len(models)} {'model was' if len(models) == 1 else 'models were'} {how}."


def model_table(output: TrackedFolder) -> pd.DataFrame:
    """Text for a row per model, best first, with the columns that this run has anything for."""
    record, ranking = output.record, output.read_table("ranking")
    names = pd.Index(
        record["parameters"].get("algorithms", []) if ranking is None else ranking.index
    )
    catalogued = {n: KNOWN[n].description for n in record.get("catalogued", []) if n in KNOWN}
    what = record.get("descriptions") or catalogued
    columns = {"What it is": pd.Series(what, dtype=object)}
    if ranking is not None:
        metric, label = ranking["metric"].iloc[0], metric_label(ranking["metric"].iloc[0])
        baseline = names.difference(record["parameters"]["algorithms"])
        is_number = any(task.get("regression") for task in record["tasks"].values())
        constant = f"Always says the {'mean' if is_number else 'commonest class'}"
        if what:
            columns["What it is"] = pd.Series(what | dict.fromkeys(baseline, constant))
        else:  # a column for one row would crowd the others
            names = names.map(lambda name: constant if name in baseline else name)
            ranking = ranking.set_axis(names)
        scores = ranking[["mean", "low", "high"]].map(format_score, metric=metric)
        columns[label[0].upper() + label[1:]] = scores["mean"]
        ends = scores["low"] + " to " + scores["high"]
        columns["95% CI"] = ends.where(ranking["low"].notna(), "too few to tell")
        verdicts = (ranking["p_vs_best"] < ALPHA).map({True: "worse", False: "tied"})
        columns["Against the leader"] = verdicts.iloc[1:][ranking["mean"].notna()]
    if (rare := output.read_table("rare_class")) is not None and len(rare):
        heading = f"Finds, of {rare['cases'].iloc[0]:,} “{rare['label'].iloc[0]}”"
        columns[heading] = rare["found"].map("{:,}".format)
        columns["False alarms"] = rare["false_alarms"].map("{:,}".format)
    if (times := output.read_table("times", keys=2)) is not None:
        columns["Time to fit"] = times["fit_seconds"].groupby(level=1).mean().map(_duration)
    columns["What it is"] = columns.pop("What it is")  # last, so that a phone shows the numbers
    return pd.DataFrame(columns).reindex(names).dropna(axis=1, how="all").fillna("")


def _kind_of_data(given: dict) -> str:
    return "files" if given.get("files") else "datasets"


def _way_of_testing(given: dict) -> str:
    for name, words in _OWN_SPLITS.items():
        if given.get(name):
            return words.format(given[name])
    repeats = f", repeated {given['repeats']} times" * (given["repeats"] > 1)
    groups = f", with each “{given.get('groups')}” kept in one fold" * bool(given.get("groups"))
    return f"tested by {given['folds']}-fold cross-validation{repeats}{groups}"


def _duration(seconds: float) -> str:
    return f"{seconds:,.1f} s" if seconds >= 0.9995 else f"{max(1000 * seconds, 1):.0f} ms"
