"""Fill the page's template from the tables and figures that the notebooks saved."""

import base64
from typing import Any

import jinja2

from cod_lib.core.errors import join_names
from cod_lib.experiment.catalogue import KNOWN
from cod_lib.experiment.storage.folder import TrackedFolder
from cod_lib.measures.metrics import format_score, metric_label
from cod_lib.toolkit.report.explorer import explorer_data
from cod_lib.toolkit.report.findings import findings, saved_sentences
from cod_lib.toolkit.report.glossary import glossary

# The saved figures that the page shows, where the run has them, each with its caption.
_FIGURES = {
    "ranking": "Each model's mean, with its 95% interval.",
    "score_over_time": "Each block of time is scored after training on all that came before it.",
    "score_overview": "Each model's mean score on each task.",
    "boxplots": "Each point is a test fold, and a short box is a steady model. With one test set, "
    "a line shows the 95% interval instead.",
    "calibration": "On the diagonal, a model's probabilities mean what they say.",
    "residuals": "What each model predicted against the truth, and what it missed by.",
    "critical_difference": "Ranks across the tasks. Models joined by a bar cannot be told apart.",
    "likeness": "The most alike pairs once their accuracy is allowed for, with 95% intervals.",
    "figure7_map": "Models that answer alike lie close together. A flat map distorts, so the "
    "grey lines lead to each one's true nearest neighbour.",
    "newcomers": "Your algorithms, placed among the paper's 17.",
    "figure5_continuous": "The distance between every two models.",
    "blend": "The blend is the point among the models that is nearest to the truth.",
}


def write_report(output: TrackedFolder, with_rows: bool = True) -> None:
    record, claims = output.record, output.read_table("claims")
    pictures = {
        name: {"caption": caption, "data": base64.b64encode(content).decode()}
        for name, caption in _FIGURES.items()
        if (content := output.read(f"figures/{name}.png"))
    }
    tested = claims is not None and claims["verdict"].isin(["holds", "FAILS"]).any()
    is_regression = any(task.get("regression") for task in record.get("tasks", {}).values())
    missing = what_is_missing(output)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cod_lib.toolkit.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters.update(metric=metric_label, score=format_score)
    page = environment.get_template("page.html").render(
        record=record,
        is_regression=is_regression,
        glossary=glossary(is_regression, has_truth="ranking" in pictures),
        blending=saved_sentences(output, "blend_verdict"),
        findings=({"Incomplete": [missing]} if missing else {}) | findings(output),
        pictures=pictures,
        ranking=output.read_table("ranking"),
        claims=claims if tested else None,
        markers={name: KNOWN[name] for name in record.get("catalogued", []) if name in KNOWN},
        explorer=explorer_data(output, with_rows),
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
