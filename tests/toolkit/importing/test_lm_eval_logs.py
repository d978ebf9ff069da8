"""lm-evaluation-harness's own output, with its own accuracies as the right values."""

import json
import shutil

import pandas as pd
import pytest

from cod_lib import InputError, load_predictions
from cod_lib.cli import main
from cod_lib.core.errors import InputWarning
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
    with pytest.warns(InputWarning, match="first filter: strict-match for sums_written"):
        tasks = load_predictions(FOLDERS, by="size").held_out
    assert tasks["sums_choice"].table()["demo__small"].tolist()[:2] == ["0", "2"]
    written = tasks["sums_written"].table()["demo__small"].tolist()
    assert written[:4] == ["(no answer from demo__small)", "50.", written[0], "38"]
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
    with pytest.warns(InputWarning, match="Left out.*last_word"):
        read = load_predictions(CASES / "lm_eval_dummy")
    assert read.held_out["by_letter"].classes == list("ABCD")
    assert read.held_out["by_digit"].classes == read.held_out["by_index"].classes == list("0123")
    for (task, model), error in read.error_rates.stack().items():
        log = next((CASES / "lm_eval_dummy" / model).glob(f"samples_{task}_*"))
        assert 1 - error == pytest.approx(pd.read_json(log, lines=True)["acc"].mean())
