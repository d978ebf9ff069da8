"""The files that lm-evaluation-harness writes with --log_samples: one per model and task."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from cod_lib.core.classes import no_answer
from cod_lib.core.errors import InputError, join_names, resolve_name, warn
from cod_lib.reading.file_names import folder_names
from cod_lib.reading.formats import as_table
from cod_lib.reading.json_files import field_values
from cod_lib.settings import Settings
from cod_lib.toolkit.importing.joining import Predictions, join

_LOG = re.compile(r"samples_(?P<task>.+)_(?P<time>\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl(\.gz)?")
_SCORES = {"1": True, "1.0": True, "True": True, "0": False, "0.0": False, "False": False}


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
    logs = pd.Series([file.name for file in files]).str.extract(_LOG).assign(file=files)
    logs["model"] = folder_names(file.parent for file in files)
    if logs["model"].nunique() == 1:
        logs["model"] = logs["time"]
    latest = logs.sort_values("time").drop_duplicates(["model", "task"], keep="last").sort_index()
    if len(latest) < len(logs):
        warn("A folder holds several runs of a task, and the latest is read.")
    parts, left_out, filtered, filters = list[Predictions](), [], [], set[str]()
    for task, own in latest.groupby("task"):
        read = [_read_log(log.file, log.model, str(task), settings) for log in own.itertuples()]
        if len(own) < logs["model"].nunique() or any(part.answers.empty for part in read):
            left_out.append(str(task))
            continue
        used = sorted({part.name for part in read})
        if not settings.filter and used != ["none"]:
            filtered.append(f"{join_names(used)} for {task}")
        parts, filters = parts + read, filters | set(used)
    if filtered:
        warn(f"Each task is read with its first filter: {join_names(filtered)}. See `filter`.")
    if left_out:
        cause = "a model lacks them, or they have no answers scored 0 or 1"
        warn(f"Left out, as {cause}: {join_names(left_out)}.")
    if not parts:
        raise InputError("The models have no task in common whose answers can be compared.")
    resolve_name(settings.filter or min(filters), filters, "filter")
    answers = pd.concat(part.answers for part in parts)
    about = pd.concat(part.about for part in parts)
    for name in settings.by:
        if about[f"by {name}"].isna().all():
            raise InputError(f"`by={[name]!r}`: no question's doc has a value of that name.")
    return join([Predictions(answers, about)], settings)


def _read_log(file: Path, model: str, task: str, settings: Settings) -> Predictions:
    """Named after its filter. It has no answers unless each is scored as right or wrong."""
    log = as_table(file).frame
    if lacking := {"doc_id", "doc", "target", "arguments", "filtered_resps"} - {*log}:
        raise InputError(f"{file} is no log of lm-evaluation-harness: it has no {min(lacking)}.")
    names = log.get("filter", pd.Series("none", log.index))
    chosen = names.iloc[0]
    if settings.filter and names.nunique() > 1:
        chosen = resolve_name(settings.filter, names.unique(), f"filter of {task}:")
    log = log[names == chosen]
    about = pd.DataFrame({"task": task, "model": model, "id": log["doc_id"].astype(str)})
    about["truth"] = log["target"].astype(str).str.strip().replace("", "(no target)")
    for name in settings.by:
        about[f"by {name}"] = field_values(log["doc"], name.removeprefix("doc.").split("."))
    metrics = ["acc", "exact_match", *np.ravel(log["metrics"].iloc[0] if "metrics" in log else [])]
    scores = (log[name].astype(str).map(_SCORES) for name in metrics if name in log)
    is_right = next((own.astype(bool) for own in scores if own.notna().all()), None)
    if is_right is None or (answers := _answers(log, about["truth"], is_right)) is None:
        return Predictions(pd.DataFrame(), about)
    is_invalid = answers.isin(["", "[invalid]"])
    answers = answers.mask(answers == about["truth"], answers + " (scored wrong)")
    answers = answers.mask(is_invalid, None if settings.missing == "drop" else no_answer(model))
    return Predictions(answers.mask(is_right, about["truth"]).to_frame(), about, name=chosen)


def _answers(log: pd.DataFrame, truth: pd.Series, is_right: pd.Series) -> pd.Series | None:
    """What the model wrote, or the option of highest log-likelihood, named as the target is."""
    responses, requests = log["filtered_resps"], log["arguments"]
    if not isinstance(requests.iloc[0]["gen_args_0"].get("arg_1"), str):  # but how to generate
        return responses.astype(str).str.strip().rename("answer")
    if len(requests.iloc[0]) == 1:  # the likelihood of the target alone, which gives no answer
        return None
    parts = 2 if "acc_mutual_info" in log else 1  # which asks again without the question
    best = [np.argmax([float(pair[0]) for pair in own[: len(own) // parts]]) for own in responses]
    answers = pd.Series(best, log.index, name="answer").astype(str)
    choices = [[request["arg_1"].strip() for request in own.values()] for own in requests]
    by_text = all(own.count(true) == parts for own, true in zip(choices, truth, strict=True))
    by_position = truth.str.isdigit().all() and is_right.equals(answers.eq(truth).astype(bool))
    if by_text and not by_position:
        answers[:] = [own[position] for own, position in zip(choices, best, strict=True)]
    return answers
