"""lm-evaluation-harness's own output, with its own accuracies as the right values."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from cod_lib import InputError, load_predictions
from cod_lib.cli import main
from cod_lib.core.errors import InputWarning
from cod_lib.experiment import Run
from tests.builders import CASES

pytestmark = pytest.mark.filterwarnings("ignore::cod_lib.core.InputWarning")

LOGS = CASES / "lm_eval"
FOLDERS = sorted(LOGS.iterdir())


@pytest.mark.parametrize("chosen", [None, "flexible-extract"])
@pytest.mark.parametrize("pattern", ["*", "*/samples_*", "*/*"])
def test_each_accuracy_is_the_harnesss_own(pattern, chosen):
    errors = load_predictions(sorted(LOGS.glob(pattern)), filter=chosen).error_rates
    assert errors.shape == (2, 2)
    for folder in FOLDERS:
        results = json.loads(next(folder.glob("results_*")).read_text())["results"]
        written = results["sums_written"][f"exact_match,{chosen or 'strict-match'}"]
        expected = {"sums_choice": results["sums_choice"]["acc,none"], "sums_written": written}
        assert (1 - errors[folder.name]).to_dict() == pytest.approx(expected)


def test_answers_and_fields():
    with pytest.warns(InputWarning, match="after the filter strict-match: sums_written"):
        tasks = load_predictions(FOLDERS, by="size").held_out
    assert tasks["sums_choice"].table()["demo__small"].tolist()[:2] == ["(right)", "option 3"]
    written = tasks["sums_written"].table()["demo__small"].tolist()
    assert written[:4] == ["(no answer from demo__small)", "50.", written[0], "(right)"]
    assert tasks["sums_written"].about["size"].tolist()[:3] == ["large", "large", "small"]
    assert len(load_predictions(FOLDERS, missing="drop").held_out["sums_written"].truth) == 5


@pytest.mark.parametrize(
    ("options", "words"), [({"filter": "flexible"}, "flexible-extract"), ({"by": "sise"}, "sise")]
)
def test_an_unknown_name_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        load_predictions(FOLDERS, **options)


def test_diff_takes_the_folders_and_a_task(capsys):
    models = ["--old", "demo__small", "--new", "demo__large"]
    assert main(["diff", *map(str, FOLDERS), *models, "--task", "sums_written", "--json"]) == 0
    gain = json.loads(capsys.readouterr().out)["summary"]["gain"]["value"]
    assert gain == pytest.approx(7 / 12 - 3 / 12)


def test_two_runs_in_one_folder_are_two_models(tmp_path):
    for folder in FOLDERS:
        shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    assert [name[11:19] for name in load_predictions(tmp_path).matrix] == ["03-54-30", "03-54-43"]


def test_questions_that_a_run_did_not_ask_are_not_counted_as_wrong(tmp_path):
    shutil.copytree(LOGS, tmp_path, dirs_exist_ok=True)
    log = next(tmp_path.glob("*small/samples_sums_choice*"))
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:5]))
    with pytest.raises(InputError, match="demo__small lacks 7 of the ids"):
        load_predictions(tmp_path)
    log.unlink()
    with pytest.warns(InputWarning, match="Left out.*sums_choice"):
        assert list(load_predictions(tmp_path).held_out) == ["sums_written"]


def test_targets_may_be_positions_or_text_and_options_may_be_contexts():
    read = load_predictions(CASES / "lm_eval_dummy")
    assert len(read.held_out) == 5
    for (task, model), error in read.error_rates.stack().items():
        log = next((CASES / "lm_eval_dummy" / model).glob(f"samples_{task}_*"))
        assert 1 - error == pytest.approx(pd.read_json(log, lines=True)["acc"].mean())


KINDS = CASES / "lm_eval_kinds"
SCORES = {
    "only_norm": "acc_norm,none",
    "worked": "exact_match,strict",
    "bias": "pct_stereotype,none",
}


def harness_says(model):
    return json.loads(next(KINDS.glob(f"{model}/results_*")).read_text())["results"]


def test_each_kind_of_task_has_the_harnesss_score_and_no_classes():
    result = load_predictions(KINDS)
    for (task, model), error in result.error_rates.stack().items():
        own = harness_says(model)[task]
        said = own[SCORES.get(task, "acc,none")]
        assert (error if task == "bias" else 1 - error) == pytest.approx(said)
    assert (sorted(result.ranking.index), result.metric) == (["a", "b"], "accuracy")
    assert list(result.diff("a", "b").quality.index) == ["accuracy"]


@pytest.mark.parametrize(("group", "ending"), [("by_size", ""), ("alike", "2")])
def test_a_groups_tasks_weigh_as_in_the_harness_for_the_ranking_and_the_update(
    group, ending, tmp_path
):
    files = [f for name in ("long", "short") for f in KINDS.glob(f"*/samples_{name}{ending}_*")]
    Run(tmp_path).save_predictions(load_predictions(files))
    expected = [harness_says(model)[group]["acc,none"] for model in "ab"]
    for result in (load_predictions(files), load_predictions(tmp_path)):
        assert result.ranking["mean"][["a", "b"]].tolist() == pytest.approx(expected)
        assert result.diff("a", "b").quality.iloc[0, :2].tolist() == pytest.approx(expected)


def test_acc_norm_chooses_by_likelihood_per_character():
    files = list(KINDS.glob("*/samples_long_*"))
    result = load_predictions(sorted(files), metric="acc_norm")
    assert result.ranking["mean"]["a"] == pytest.approx(harness_says("a")["long"]["acc_norm,none"])
    chosen = []
    for file in sorted(files):
        rows = pd.read_json(file, lines=True)
        sides = zip(rows["filtered_resps"], rows["doc"], strict=True)
        each = (np.array(said)[:, 0].astype(float) / [*map(len, doc["c"])] for said, doc in sides)
        chosen.append(np.array(list(map(np.argmax, each))))
    assert result.matrix.at["a", "b"] == pytest.approx(np.mean(chosen[0] != chosen[1]))
    with pytest.raises(InputError, match="Unknown metric"):
        load_predictions(files, metric="recall")


def test_chance_agreement_goes_by_each_questions_options():
    (file, *_) = files = sorted(KINDS.glob("*/samples_first_is_right_*"))
    options = pd.read_json(file, lines=True)["doc"].map(lambda doc: len(doc["c"]))
    assert load_predictions(files).task.graded == pytest.approx((1 / (options - 1)).mean())


@pytest.mark.parametrize(
    ("pattern", "change", "words"),
    [
        ("b/samples_long_*", ('"doc_hash": "', '"doc_hash": "0'), "different questions"),
        ("b/samples_worked_*", ('"filter"', '"x"'), "0.4.3 to 0.4.6"),
        ("b/samples_worked_*", ('"filter": "', '"filter": "x'), "no filter in common"),
    ],
)
def test_runs_that_cannot_be_paired_are_refused(pattern, change, words, tmp_path):
    shutil.copytree(KINDS, tmp_path, dirs_exist_ok=True)
    (file,) = tmp_path.glob(pattern)
    file.write_text(file.read_text().replace(*change))
    with pytest.raises(InputError, match=words):
        load_predictions(tmp_path)


def test_a_score_whose_direction_is_unknown_is_named_and_not_ranked(tmp_path):
    shutil.copytree(KINDS, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("results*"))
    with pytest.warns(InputWarning, match="whether more pct_stereotype is better: bias"):
        assert "bias" not in load_predictions(tmp_path).held_out


def test_where_selects_questions():
    result = load_predictions(KINDS, by="kind", where="task == 'long' and kind == 'a'")
    assert {name: len(own.truth) for name, own in result.held_out.items()} == {"long": 6}
