"""The report's page: what it says of the data and the models, and the filling of its template."""

import base64
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jinja2
import pandas as pd

from cod_lib.algorithms import KNOWN
from cod_lib.core import HeldOut, InputError, join_names, true_classes
from cod_lib.measures.metrics import format_score, metric_label, metric_name, metrics_for
from cod_lib.settings import Settings, with_flags
from cod_lib.storage.folder import TrackedFolder, versions
from cod_lib.storage.provenance import Provenance
from cod_lib.tasks.user_split import TEST_SET
from cod_lib.toolkit import answers
from cod_lib.toolkit.analyses import Analyses
from cod_lib.toolkit.figures import FIGURES, draw
from cod_lib.toolkit.findings import Finding, Findings
from cod_lib.toolkit.ranking.recommending import baseline_words, threshold_text
from cod_lib.toolkit.report.explorer import explorer_data
from cod_lib.toolkit.updates import Diff

ROWS = "window.rowsOfReport = "  # what the file of rows begins with


def rows_file(page: str) -> str:
    return f"{page.rpartition('.')[0] or page}.rows.js"


def report_files(
    result: Analyses, name: str = "report.html", saved: Callable = lambda path: None
) -> dict[str, bytes]:
    """The page, and unless they are left out its rows, which it loads if they lie beside it.

    `saved` gives, by its path in a folder, any figure that need not be drawn again.
    """
    explorer = explorer_data(result) if len(result.models) > 1 else {}
    files = {}
    if rows := explorer.pop("rows", None):
        text = json.dumps(rows, separators=(",", ":"))
        stamp = hashlib.sha256(text.encode()).hexdigest()[:16]  # so that no other rows will do
        files[rows_file(name)] = f'{ROWS}{{"{stamp}":{text}}};\n'.encode()
        explorer["beside"] = {"file": rows_file(name), "stamp": stamp}
    return files | {name: _comparison_page(result, saved, explorer, rows)}


def _comparison_page(result: Analyses, saved: Callable, explorer: Any, rows: Any) -> bytes:
    made, task, metric = result.provenance, result.task, result.metric
    usual = Settings().plain() | {"command": "run"}
    given = made.parameters | result.settings.plain()
    is_update = result.settings.old is not None
    wanted = [name for name in FIGURES if not (is_update and name == "blend")]
    pictures = {name: saved(f"figures/{name}.png") or _drawn(result, name) for name in wanted}
    return _filled(
        answers.findings(result),
        pictures,
        made,
        blend=None if is_update else answers.findings(result, ["blend"]),
        update=update_table(result.update) if is_update else None,
        settings={k: v for k, v in given.items() if v != usual.get(k, [])},
        data_name=data_name(made.parameters.get("files", []), list(result.held_out)),
        data=list(describe_data(result)),
        metric=metric,
        is_regression=not task.classes,
        models=model_table(result),
        claims=result.claims if made.has_papers_tasks else None,
        explorer=explorer,
        rows=rows,
        metrics=metrics_for(task) if metric else [],
    )


def scores_page(folder: TrackedFolder) -> bytes:
    """Scores without predictions can be described, but not judged."""
    if (summary := folder.read_table("score_summary", keys=3)) is None:
        raise InputError(f"There is nothing to report in {folder.folder}. Repeat cod scores.")
    made = Provenance.of(folder.record)
    metrics = summary.index.unique("metric")
    means = summary.xs(metrics[0], level="metric")["mean"].unstack("algorithm")
    return _filled(
        Findings([Finding("best", _range_of(means, metrics[0]), question="Which model is best?")]),
        {name: folder.read(f"figures/{name}.png") for name in FIGURES},
        made,
        settings=made.parameters,
        data_name=data_name(made.parameters["files"], []),
        claims=None,
        metrics=metrics,
    )


def what_is_missing(made: Provenance) -> str:
    """Sentences that name the notebooks which a command left unfinished, if there are any."""
    notebooks = join_names(made.unfinished, len(made.unfinished) + 1)
    return notebooks and (
        f"The run was cut short, and lacks the results of {notebooks}. "
        "To complete it, repeat the command that began it."
    )


def _drawn(result: Analyses, name: str) -> bytes | None:
    if (figure := draw(result, name)) is None:
        return None
    from cod_lib.storage.figures import render  # matplotlib is slow to import

    return render(figure, "png")


def _range_of(means: pd.DataFrame, metric: str) -> str:
    if means.isna().any(axis=None):
        return "The models were not all scored on the same datasets, so they are not ranked."
    mean = means.mean()
    lowest, highest = (join_names(mean.index[mean == end]) for end in (mean.min(), mean.max()))
    least, most = format_score(mean.min(), metric), format_score(mean.max(), metric)
    if mean.nunique() == 1:
        return f"Mean {metric_label(metric)} is {least}."
    return f"Mean {metric_label(metric)} runs from {least} for {lowest} to {most} for {highest}."


def _filled(
    findings: Findings, pictures: Mapping[str, bytes | None], made: Provenance, **parts: Any
) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cod_lib.toolkit.report", "."), autoescape=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters.update(flags=with_flags, metric_label=metric_label, metric_name=metric_name)
    page = environment.get_template("page.html").render(
        findings=findings,
        pictures={name: base64.b64encode(png).decode() for name, png in pictures.items() if png},
        missing=what_is_missing(made),
        versions=made.versions or versions(),
        **parts,
    )
    return page.encode()


def data_name(files: list[str], datasets: list[str]) -> str:
    names = files or datasets
    kind = "files" if files else "datasets"
    return join_names(names) if len(names) < 3 else f"{len(names)} {kind}"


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
        return f"tested on blocks of time by “{column}”, each after training on all before it"
    if column or given.cv:
        return "tested by " + (f"the split in the column “{column}”" if column else str(given.cv))
    repeats = f", repeated {given.repeats} times" * (given.repeats > 1)
    name = str(entry["groups"])  # in brackets, if we found the groups
    related = f"related rows {name}" if name.startswith("(") else f"each “{name}”"
    groups = f", with {related} kept in one fold" * bool(entry["groups"])
    return f"tested by {given.folds}-fold cross-validation{repeats}{groups}"


def _duration(seconds: float) -> str:
    return f"{seconds:,.1f} s" if seconds >= 0.9995 else f"{max(1000 * seconds, 1):.0f} ms"
