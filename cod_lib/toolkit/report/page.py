"""Fill the page's template from the tables and figures that the notebooks saved."""

import base64
from functools import partial
from typing import Any

import jinja2

from cod_lib.core.errors import join_names
from cod_lib.measures.metrics import metric_label
from cod_lib.storage.folder import TrackedFolder
from cod_lib.toolkit.report.explorer import explorer_data
from cod_lib.toolkit.report.findings import cautions, findings, is_update, saved_sentences
from cod_lib.toolkit.report.glossary import METRIC_MEANINGS, glossary
from cod_lib.toolkit.report.overview import data_name, describe_data, model_table

# The saved figures that the page shows, where the run has them, each with its caption.
_FIGURES = {
    "ranking": "A dot is a model's score, and its line the 95% confidence interval. Models are "
    "compared on the same cases, so one can be clearly worse although the lines overlap.",
    "score_over_time": "Each block of time is scored after training on all that came before it.",
    "score_overview": "Each model's mean score on each dataset.",
    "boxplots": "Each point is a test fold, and a short box is a steady model. With one test set, "
    "a line shows the 95% confidence interval instead.",
    "calibration": "On the diagonal, a model's probabilities mean what they say.",
    "residuals": "What each model predicted against the truth, and what it missed by.",
    "critical_difference": "Ranks across the datasets. Models joined by a bar are tied.",
    "likeness": "The pairs that are most alike beyond chance, by each measure that applies.",
    "figure7_map": "Models that answer alike lie close together. A flat map distorts, so a grey "
    "line joins each model to the one that really is nearest.",
    "newcomers": "Your algorithms, placed among the paper's 17.",
    "figure5_continuous": "The distance between every two models.",
    "blend": "Each dot is a model, as far from the star as its error is large. The blend is the "
    "weighted average of them that comes nearest to the star.",
}


def write_report(output: TrackedFolder, with_rows: bool = True) -> None:
    record, claims, ranking = output.record, *map(output.read_table, ["claims", "ranking"])
    pictures = {
        name: {"caption": caption, "data": base64.b64encode(content).decode()}
        for name, caption in _FIGURES.items()
        if (content := output.read(f"figures/{name}.png"))
    }
    tested = claims is not None and claims["verdict"].isin(["holds", "FAILS"]).any()
    is_regression = any(task.get("regression") for task in record.get("tasks", {}).values())
    scores = output.read_table("score_summary", keys=3)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cod_lib.toolkit.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    metric = None if ranking is None else ranking["metric"].iloc[0]
    page = environment.get_template("page.html").render(
        record=record,
        data_name=data_name(record),
        data=list(describe_data(record)),
        metric=metric and {"name": metric_label(metric), "meaning": METRIC_MEANINGS[metric]},
        is_regression=is_regression,
        is_update=is_update(output),
        missing=what_is_missing(output),
        findings=findings(output),
        cautions=cautions(output),
        models=model_table(output),
        saved=partial(saved_sentences, output),
        pictures=pictures,
        claims=claims if tested else None,
        explorer=explorer_data(output, with_rows),
        glossary=glossary(is_regression, [] if scores is None else scores.index.unique("metric")),
    )
    output.save("report.html", page.encode())


def what_is_missing(output: TrackedFolder) -> str:
    """Sentences that name the notebooks which a command left unfinished, if there are any."""
    if not (notebooks := output.record.get("unfinished")):
        return ""
    return (
        f"The run was cut short, and lacks the results of {join_names(notebooks, len(notebooks))}. "
        "To complete it, repeat the command that began it."
    )


def publish(output: TrackedFolder, parameters: dict[str, Any], files: dict[str, bytes]) -> None:
    """Make these files a command's results, with a report. Only then do the old ones go."""
    output.require_free(parameters["command"], [*files, "report.html"])
    tables = {name: content for name, content in files.items() if name.startswith("tables/")}
    with output.exclusively():
        if output.record.get("parameters") == parameters and output.has_saved(tables):
            output.mark_started()
        else:
            output.begin(parameters)
        output.save_all(files)
        write_report(output)
        output.delete_retired()
        output.mark_finished()
