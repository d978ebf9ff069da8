"""Fill the page's template, from a comparison or from the scores that other tools saved."""

import base64
import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any

import jinja2
import pandas as pd

from cod_lib.core.errors import InputError, join_names
from cod_lib.measures.metrics import format_score, metric_label, metric_name, metrics_for
from cod_lib.settings import Settings, with_flags
from cod_lib.storage.figures import render
from cod_lib.storage.folder import TrackedFolder, versions
from cod_lib.storage.provenance import Provenance
from cod_lib.toolkit import answers
from cod_lib.toolkit.analyses import Analyses
from cod_lib.toolkit.figures import FIGURES, draw
from cod_lib.toolkit.findings import Finding, Findings
from cod_lib.toolkit.report.explorer import explorer_data
from cod_lib.toolkit.report.overview import data_name, describe_data, model_table, update_table

ROWS = "window.rowsOfReport = "  # what the file of rows begins with


def rows_file(page: str) -> str:
    return f"{page.rpartition('.')[0] or page}.rows.js"


def report_files(
    result: Analyses, name: str = "report.html", saved: Callable = lambda path: None
) -> dict[str, bytes]:
    """The page, and unless they are left out its rows, which it loads if they lie beside it.

    `saved` gives, by its path in a folder, any figure that need not be drawn again.
    """
    explorer, files = explorer_data(result) if len(result.models) > 1 else None, {}
    if explorer and (rows := explorer.pop("rows")):
        text = json.dumps(rows, separators=(",", ":"))
        stamp = hashlib.sha256(text.encode()).hexdigest()[:16]  # so that no other rows will do
        files[rows_file(name)] = f'{ROWS}{{"{stamp}":{text}}};\n'.encode()
        explorer["beside"] = {"file": rows_file(name), "stamp": stamp}
    else:
        rows = None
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
    return (figure := draw(result, name)) and render(figure, "png")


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
