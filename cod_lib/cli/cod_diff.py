"""`cod diff`: whether a new model is better than an old one, what changes, and where."""

from dataclasses import replace
from json import dumps, loads
from pathlib import Path
from typing import Any, cast

import pandas as pd

from cod_lib.cli import arguments
from cod_lib.cli.cod_distance import analyse
from cod_lib.cli.messages import LimitExceededError, print_message
from cod_lib.comparing import load_predictions
from cod_lib.core import InputError, is_no_answer
from cod_lib.measures.scores import require_values
from cod_lib.reading.formats import as_table, is_parquet_folder
from cod_lib.settings import with_flags
from cod_lib.storage.files import to_csv, unescaped
from cod_lib.toolkit.comparison import Comparison
from cod_lib.toolkit.importing.lm_eval_logs import find_logs
from cod_lib.toolkit.importing.prediction_tables import find_column
from cod_lib.toolkit.updates import gate
from cod_lib.toolkit.updates.diff import Diff, labels_needed
from cod_lib.toolkit.updates.few_labels import PartialDiff

_MOST_TRANSITIONS = 8


def main(args: arguments.Diff, options: dict[str, Any]) -> None:
    limits, paths = dict(map(gate.parse_limit, args.fail_above or [])), list(map(Path, args.files))
    limits |= {gate.ANY_HARM: 0} if args.fail_if_worse else {}
    if find_logs(paths) or any(path.is_dir() and not is_parquet_folder(path) for path in paths):
        options["detail"] = options.pop("task") or options["detail"]  # in a table it is a column
    is_partial = args.partial_truth is not None
    if args.to_label is not None and (limits or args.json or args.out or is_partial):
        raise InputError("--to-label goes with no gate, --json, --out or --partial-truth.")
    if is_partial and args.out:
        raise InputError("A report needs the whole truth, or none. Leave out --out.")
    if args.partial_truth is None:
        result = load_predictions(args.files, **options)
    else:
        result, sheet = _with_labels(args.files, args.partial_truth, options)
    given = replace(result.settings, detail=options["detail"])  # or else all of a run's datasets
    diff = result.diff(options["old"], options["new"], given.noise, given.detail)
    if args.to_label is not None:
        sample = diff.to_label(args.to_label).rename(columns={"truth": options["truth"] or "truth"})
        print(to_csv(sample.rename_axis(given.id or sample.index.name)).decode(), end="")
        steps = "Fill in the last column from the top, unsorted, and give it to --partial-truth."
        steps = steps if len(sample) else "The two never disagree, so they are equally accurate."
        return print_message(" ".join([*labels_needed(diff), steps]))
    if is_partial:
        diff = PartialDiff(diff, sheet, replace(given, map=options["map"]))
    elif given.metric:
        require_values(diff.quality[["old", "new"]].T[diff.deciding_metric], diff.deciding_metric)
    gate.check_limits(diff, limits)
    exceeded = list(gate.exceeded_limits(diff, limits))
    shown = _as_json(diff, list(dict(exceeded))) if args.json else _as_text(diff)
    if args.out:
        whole = Comparison(result.as_given, given, result.provenance)
        analyse(whole, args.files, args.out, show=lambda _: None)
    print(shown)
    if exceeded:
        raise LimitExceededError(" ".join(["The gate fails.", *(why for _, why in exceeded)]))
    if limits:
        gate.require_judgement(diff, limits, options["by"] or [])
    if args.fail_if_worse:
        print_message(gate.what_could_be_missed(diff))


def _with_labels(
    files: list[str], sheet_file: str, options: dict[str, Any]
) -> tuple[Comparison, pd.DataFrame]:
    """The predictions without a truth, and the labels, which may have a file of their own.

    Of such a file only the ids and labels are read, since a spreadsheet rewrites what it likes.
    """
    name, options = options["truth"] or "truth", options | {"truth": None, "map": None}
    labelled = [sheet_file] if sheet_file else [f for f in files if find_column(as_table(f), name)]
    if len(labelled) != 1 or labelled == files:
        options["by"] = [*(options["by"] or []), name]
        result = load_predictions(files, **options)
        return result, cast(pd.DataFrame, result.task.about).pop(name).to_frame("truth")
    table = as_table(labelled[0])
    key = table.column(options["id"] or find_column(table, "id") or "row")
    ids = table.labels(key, if_missing="is blank, but each label needs the id of its row.")
    ids = pd.Index(ids.astype(str)).map(unescaped).rename(key)
    sheet = pd.DataFrame({"truth": table.as_typed(table.column(name))}, ids)
    if "position" in table.frame:
        sheet["position"] = table.numbers("position")[0]
    return load_predictions([file for file in files if file not in labelled], **options), sheet


def _as_text(diff: Diff) -> str:
    """The verdict and the scores, then the other sentences and the tables behind them."""
    said = diff.findings.about("missing", "where", "update", "noise")
    blocks = [with_flags(diff.verdict)]
    if len(diff.quality):
        title = "Scores, with the gain's 95% confidence interval (CI). A gain above 0 is better."
        blocks.append(f"{title}\n{_aligned(diff.quality.reset_index())}")
    blocks.append("\n".join(with_flags(own.text) for own in said))
    unit = "" if diff.first.classes else f" (changed and gain are in {diff.first.unit.name})"
    shown = {f"Changes, with 95% CIs{unit}": diff.summary.reset_index()}
    if len(moves := diff.transitions):
        moves = moves.map(lambda cell: "(no answer)" if is_no_answer(cell) else cell)
        some = f" (the {_MOST_TRANSITIONS} commonest of {len(moves):,})"
        title = f"Labels that change{some * (len(moves) > _MOST_TRANSITIONS)}"
        shown[title] = moves.head(_MOST_TRANSITIONS).rename(columns={"patterns": "cases"})
    if len(slices := diff.slices.dropna(axis=1, how="all")):
        title = "Segments" + ". Where it is worse, the rate is the loss" * bool(len(diff.harmed))
        shown[title] = slices[[*slices.columns.drop("rule"), "rule"]]
    return "\n\n".join([*blocks, *(f"{title}\n{_aligned(own)}" for title, own in shown.items())])


def _aligned(table: pd.DataFrame) -> str:
    columns = []
    for name, cells in table.items():
        form = {"f": "z,.4f", "i": ","}.get(cells.dtype.kind, "")
        blank = "too few" if name in ("low", "high") else "undefined"
        texts = [str(name), *(blank if pd.isna(cell) else format(cell, form) for cell in cells)]
        pad = str.rjust if form else str.ljust
        columns.append([pad(text, max(map(len, texts))) for text in texts])
    return "\n".join(f"  {'  '.join(row)}".rstrip() for row in zip(*columns, strict=True))


def _as_json(diff: Diff, exceeded: list[str]) -> str:
    content = {
        "old": diff.old,
        "new": diff.new,
        "verdict": with_flags(diff.verdict),
        "metric": diff.deciding_metric if len(diff.quality) else None,
        "harmed_in": diff.harmed_in if len(diff.quality) else [],
        "quality": diff.quality.to_dict("index"),
        "missing": diff.missing,
        "both_answered": diff.both_answered and diff.both_answered.quality.to_dict("index"),
        "unit": "share" if diff.first.classes else diff.first.unit.name,
        "summary": diff.summary.to_dict("index"),
        "soft_cod": diff.soft_cod,
        "retraining_loss": diff.contest["retraining"].dropna().to_dict(),
        "noise": diff.beyond_noise.to_dict("index"),
        "transitions": diff.transitions.to_dict("records"),
        "slices": diff.slices.to_dict("records"),
        "rare_class": diff.rare_class,
        "limits_exceeded": exceeded,
        **({"labelled": len(diff.leads)} if isinstance(diff, PartialDiff) else {}),
    }
    # JSON has no NaN or infinity, so an interval that cannot be given becomes null.
    return dumps(loads(dumps(content), parse_constant=lambda _: None), indent=2)
