"""The files that lm-evaluation-harness writes with --log_samples: one per model and task.

A question's target is no class. So these are graded results, whose wrong answers are kept.
"""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cod_lib.core import RIGHT, WRONG, InputError, join_names, no_answer, resolve_name, warn
from cod_lib.reading.formats import as_table, folder_names
from cod_lib.reading.json_files import field_values
from cod_lib.reading.table import Table
from cod_lib.settings import Settings
from cod_lib.toolkit.importing.joining import Predictions, join

_LOG = re.compile(r"samples_(?P<task>.+)_(?P<time>\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl(\.gz)?")
_SCORES = {"1": True, "1.0": True, "True": True, "0": False, "0.0": False, "False": False}
_SURELY_GOOD = re.compile(r"(^|_)(acc|exact_match|em|pass)(_|@|$)")  # if no results file says
_UNGRADED = "they have no score of 0 or 1 for each question"


class Log(NamedTuple):
    model: str
    rows: pd.DataFrame
    results: dict  # the file results_*.json of its run, if that is there


def find_logs(paths: Sequence[Path]) -> list[Path]:
    """The logs that these are or hold, or none if any of them is something else."""
    found = [
        [file for file in [path, *sorted(path.rglob("samples_*"))] if _LOG.fullmatch(file.name)]
        for path in paths
        if not path.match("results_*.json")
    ]
    return [file for files in found for file in files] if all(found) else []


def read_logs(files: Sequence[Path], settings: Settings) -> Predictions:
    """A model is a folder. If there is only one, each run that it holds is a model."""
    found = pd.Series([file.name for file in files]).str.extract(_LOG).assign(file=files)
    found["model"] = folder_names(file.parent for file in files)
    if found["model"].nunique() == 1:
        found["model"] = found["time"]
    latest = found.sort_values("time").drop_duplicates(["model", "task"], keep="last").sort_index()
    if len(latest) < len(found):
        warn("A folder holds several runs of a task, and the latest is read.")
    results_of, parts, facts, reports = cache(_results), list[Predictions](), {}, list[dict]()
    notes, offered = dict[str, list[str]](), {"filter": set[str](), "metric": {"accuracy"}}
    for task, own in ((str(task), own) for task, own in latest.groupby("task")):
        sides = zip(own["model"], own["file"], own["time"], strict=True)
        logs = [Log(m, _rows(f), results_of(f.with_name(f"results_{t}.json"))) for m, f, t in sides]
        logs, chosen = _with_one_filter(task, logs, settings.filter)
        scores = _scores_of(task, logs)
        offered = {"filter": offered["filter"] | {chosen}, "metric": {*offered["metric"], *scores}}
        score = str(settings.metric) if settings.metric in scores else next(iter(scores), "")
        if len(own) < found["model"].nunique() or scores.get(score) is None:
            why = f"no results file says whether more {score} is better" if score else _UNGRADED
            why = why if len(own) == found["model"].nunique() else "a model lacks them"
            notes.setdefault(f"Left out, as {why}", []).append(task)
            continue
        how = f"Right means that {score} is {int(bool(scores[score]))}"
        notes.setdefault(how + f", after the filter {chosen}" * (chosen != "none"), []).append(task)
        _require_same_questions(task, logs)
        parts += [_graded(task, log, score, bool(scores[score]), settings) for log in logs]
        facts[task] = {"graded": _chance_of_same_mistake(logs[0].rows), "weight": len(logs[0].rows)}
        reports += [log.results for log in logs]
    said = [f"{note}: {join_names(tasks)}." for note, tasks in notes.items()]
    if not parts:
        raise InputError(" ".join(["The models have no task that can be compared.", *said]))
    warn(" ".join(said))
    for option, names in offered.items():
        resolve_name(getattr(settings, option) or min(names), names, option)
    for alike in _unweighted_groups(list({id(own): own for own in reports}.values())):
        sizes = {task: facts[task]["weight"] for task in alike if task in facts}
        for task in sizes:
            facts[task]["weight"] = sum(sizes.values()) / len(sizes)
    return _joined(parts, settings)._replace(facts=facts)


def _joined(parts: list[Predictions], settings: Settings) -> Predictions:
    answers, about = pd.concat(own.answers for own in parts), pd.concat(own.about for own in parts)
    for name in settings.by:
        if about[f"by {name}"].isna().all():
            raise InputError(f"`by={[name]!r}`: no question's doc has a value of that name.")
    if settings.where:
        named = about.rename(columns=lambda role: role.removeprefix("by ")).reset_index(drop=True)
        rows = Table("the logs", named.loc[:, ~named.columns.duplicated()]).where(settings.where)
        answers, about = answers[rows], about[rows]
    return join([Predictions(answers, about)], settings)


def _results(file: Path) -> dict:
    try:
        return json.loads(file.read_bytes()) if file.is_file() else {}
    except ValueError as error:
        raise InputError(f"{file} cannot be read as JSON: {error}") from None


def _rows(file: Path) -> pd.DataFrame:
    log = as_table(file).frame
    if lacking := {"doc_id", "doc", "target", "arguments", "filtered_resps"} - {*log}:
        raise InputError(f"{file} is no log of lm-evaluation-harness: it has no {min(lacking)}.")
    if "filter" not in log and log["doc_id"].duplicated().any():
        raise InputError(
            f"{file} has a row for each filter, and does not say which. Versions 0.4.3 to 0.4.6 of "
            "lm-evaluation-harness wrote that. Run it again with a later one."
        )
    return log if "filter" in log else log.assign(filter="none")


def _with_one_filter(task: str, logs: list[Log], wanted: str | None) -> tuple[list[Log], str]:
    each = [list(log.rows["filter"].unique()) for log in logs]
    if not (shared := [name for name in each[0] if all(name in own for own in each)]):
        raise InputError(f"The runs of {task} have no filter in common. Run them alike.")
    is_chosen = wanted and max(map(len, each)) > 1
    chosen = resolve_name(str(wanted), shared, f"filter of {task}:") if is_chosen else shared[0]
    return [log._replace(rows=log.rows[log.rows["filter"] == chosen]) for log in logs], chosen


def _scores_of(task: str, logs: list[Log]) -> dict[str, bool | None]:
    """Those of 0 and 1, in the harness's order, each with whether 1 is good, if that is known."""
    first, said = logs[0].rows, dict[str, bool]()
    for log in logs:
        said |= log.results.get("higher_is_better", {}).get(task, {})
    likely = [name for name in first if name in said or _SURELY_GOOD.search(name)]
    listed = np.ravel(first["metrics"].iloc[0]).tolist() if "metrics" in first else likely
    found = {
        name: said.get(name, True if _SURELY_GOOD.search(name) else None)
        for name in listed
        if all(name in log.rows and log.rows[name].astype(str).isin(_SCORES).all() for log in logs)
    }
    return dict(sorted(found.items(), key=lambda item: item[1] is None))


def _require_same_questions(task: str, logs: list[Log]) -> None:
    key = "doc_hash" if all("doc_hash" in log.rows for log in logs) else "doc"
    questions = pd.concat(log.rows.set_index("doc_id")[key].astype(str) for log in logs)
    if (differ := questions.groupby(level=0).nunique() > 1).any():
        raise InputError(
            f"The runs of {task} asked different questions under the same doc_id, first under "
            f"{differ.idxmax()}. Run them on one version of the task."
        )


def _graded(task: str, log: Log, score: str, is_good: bool, settings: Settings) -> Predictions:
    rows, ids = log.rows, log.rows["doc_id"].astype(str)
    about = pd.DataFrame({"task": task, "model": log.model, "id": ids, "truth": RIGHT})
    for name in settings.by:
        about[f"by {name}"] = field_values(rows["doc"], name.removeprefix("doc.").split("."))
    delimiter = log.results.get("configs", {}).get(task, {}).get("target_delimiter", " ")
    answers = pd.Series(list(_answers(rows, score, delimiter)), rows.index, object, "answer")
    missing = None if settings.missing == "drop" else no_answer(log.model)
    answers = answers.mask(answers.isin(["", "[invalid]"]), missing).replace(RIGHT, WRONG)
    is_right = rows[score].astype(str).map(_SCORES).astype(bool) == is_good
    return Predictions(answers.mask(is_right, RIGHT).to_frame(), about)


def _options(rows: pd.DataFrame) -> list[list[Any]]:
    """For each question, what could follow it. A mutual information asks for each again."""
    parts = 2 if "acc_mutual_info" in rows else 1
    each = ([own["arg_1"] for own in asked.values()] for asked in rows["arguments"])
    return [own[: max(1, len(own) // parts)] for own in each]


def _answers(rows: pd.DataFrame, score: str, delimiter: str) -> Iterator[str]:
    """What the model wrote, or the option that this score takes it to have chosen."""
    for options, said in zip(_options(rows), rows["filtered_resps"], strict=True):
        if not isinstance(options[0], str):  # but how to generate
            yield str(said).strip()
        elif len(options) == 1:  # the likelihood of the target alone, which shows no answer
            yield WRONG
        else:
            likely = np.array([float(pair[0]) for pair in said])
            texts, own = [text.removeprefix(delimiter) for text in options], likely[: len(options)]
            sizes = [len(text.encode() if score == "acc_bytes" else text) or 1 for text in texts]
            own = own / sizes if score in ("acc_norm", "acc_bytes") else own
            own = own - likely[len(options) :] if score == "acc_mutual_info" else own
            yield f"option {own.argmax() + 1}"


def _chance_of_same_mistake(rows: pd.DataFrame) -> float:
    each = _options(rows)
    return float(np.mean([isinstance(own[0], str) / max(1, len(own) - 1) for own in each]))


def _unweighted_groups(reports: list[dict]) -> Iterator[list[str]]:
    """The tasks of each outermost group whose score is their plain mean, and not by their sizes.

    The harness does not record which it took, so its own figure for the group has to show it.
    """
    for report in reports:
        inside, scores = report.get("group_subtasks", {}), report.get("results", {})

        def leaves(name: str, inside: dict = inside) -> list[str]:
            return [leaf for own in inside.get(name, []) for leaf in leaves(own)] or [name]

        for group in inside.keys() - {name for names in inside.values() for name in names}:
            table = pd.DataFrame([scores.get(leaf, {}) for leaf in leaves(group)])
            table = table.select_dtypes("number").filter(regex="(?<!_stderr),")
            varied = [key for key in table if key in scores.get(group, {}) and table[key].std() > 0]
            gaps = [table[key].mean() - scores[group][key] for key in varied]
            if gaps and np.abs(gaps).max() < 1e-9:
                yield leaves(group)
