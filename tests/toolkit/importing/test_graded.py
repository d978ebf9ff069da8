"""Graded results, `where`, and exports that would give a wrong verdict in silence."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest

from cod_lib import InputError, compare_predictions, diff, load_predictions, load_task
from cod_lib.cli import main
from tests.builders import CASES

pytestmark = pytest.mark.filterwarnings("ignore::cod_lib.core.InputWarning")
LONG = "--id id --model model --prediction score_choice"


@pytest.fixture(scope="module")
def passed():
    random = np.random.default_rng(0)
    ease, topic = random.normal(size=400), np.repeat(["sql", "c"], 200)
    old, new = ease + random.normal(size=(2, 400)) > [[0], [-1]]
    return pd.DataFrame({"old": old, "new": new, "topic": topic})


@pytest.mark.parametrize("words", [(0, 1), (False, True), ("I", "C"), ("Failed", "Passed")])
def test_grades_get_a_ranking_a_verdict_and_no_measure_of_classes(passed, words):
    table = passed[["old", "new"]].map(lambda is_right: words[is_right])
    result = compare_predictions(table, graded=True)
    assert result.ranking["mean"].to_dict() == pytest.approx(
        passed[["old", "new"]].mean().to_dict()
    )
    assert result.matrix.at["old", "new"] == (passed["old"] != passed["new"]).mean()
    assert result.likeness["error_consistency"].item() > 0.1
    assert "lower bound on COD" in str(result.findings)
    update = result.diff("old", "new")
    assert (update.verdict[:6], list(update.quality.index)) == ("Better", ["accuracy"])
    assert "`graded`" in diff(table["old"], table["new"]).verdict


def test_the_gate_the_segments_and_the_notebooks_work_on_grades(
    passed, tmp_path, command, blank_pictures
):
    table = passed.assign(new=(passed["new"] | passed["old"]) & (passed.index >= 60))
    table.assign(topic=np.where(table.index < 60, "sql", "c")).to_csv(
        tmp_path / "p.csv", index=False
    )
    flags = ["--graded", "--by", "topic", "--old", "old", "--new", "new", "--fail-if-worse"]
    done = command("cod", "diff", tmp_path / "p.csv", *flags, "--out", tmp_path / "out")
    assert (done.returncode, 'topic == "sql"' in done.stderr) == (3, True), done.stderr
    assert not re.search("Always saying|Recall of", (tmp_path / "out/report.html").read_text())
    assert load_predictions(tmp_path / "out").task.graded == 1


def test_several_samples_of_a_question_are_its_repeats(passed):
    long = passed.reset_index(names="id").melt("id", ["old", "new"], "model", "score")
    options = {"graded": True, "model": "model", "prediction": "score", "id": "id"}
    once, thrice = (compare_predictions(pd.concat([long] * n), **options) for n in (1, 3))
    assert thrice.task.fold.shape == (3, 400)
    pd.testing.assert_frame_equal(thrice.ranking, once.ranking)


def test_each_question_is_scored_by_the_samples_that_it_has():
    rows = {"model": list("aaaaabbbb"), "id": list("ppqqqpppq"), "ok": [1, 0, 1, 0, 0, 1, 1, 0, 1]}
    result = compare_predictions(pd.DataFrame(rows), graded=True, model="model", prediction="ok")
    expected = {"a": (1 / 2 + 1 / 3) / 2, "b": (2 / 3 + 1) / 2}
    assert result.ranking["mean"].to_dict() == pytest.approx(expected)


def test_a_missing_grade_that_counts_as_wrong_is_like_any_other():
    table = pd.DataFrame({"a": [1, 0, None, 1], "b": [1, None, 0, 1]})
    assert compare_predictions(table, graded=True, missing="wrong").matrix.at["a", "b"] == 0


def test_a_partial_score_is_no_grade():
    with pytest.raises(InputError, match=r"'b' holds '0\.5', which is neither"):
        compare_predictions(pd.DataFrame({"a": [1, 0], "b": [1, 0.5]}), graded=True)


@pytest.mark.parametrize(
    ("line", "then"),
    [
        (f"graded.csv {LONG} --truth target", "from 52.0% to 87.0%"),
        ("train_rows.csv --model learner.id --prediction response --id id", "83.8% to 60.0%"),
        ("no_gold.csv --truth gold --metric f_score", "to 0.908"),
        ("permuted.csv --truth gold", "83.5% to 95.5%"),
    ],
)
def test_it_stops_with_the_flags_that_mend_it(line, then, capsys, monkeypatch):
    monkeypatch.chdir(CASES)
    given = ["diff", *line.split(), "--old", "old", "--new", "new"]
    assert main(given) == 2
    advice = re.search(r"--graded|--where '.*?'|--map( \S+=\S+)+", capsys.readouterr().err)[0]
    given = [own for own in given if advice != "--graded" or own not in ("--truth", "target")]
    assert main([*given, *shlex.split(advice)]) == 0
    assert then in capsys.readouterr().out


@pytest.mark.parametrize(
    ("files", "options", "expected"),
    [
        ("keyed_*.json", {"truth": "gold", "columns": "prediction"}, 0.425),
        ("wrapped_*.csv", {"truth": "gold", "id": "id", "probabilities": True}, 0.35),
    ],
)
def test_other_tools_layouts(files, options, expected):
    assert load_predictions(sorted(CASES.glob(files)), **options).matrix.iloc[0, 1] == expected


def test_sets_of_options_and_models_that_look_like_ids():
    assert load_predictions(CASES / "sets.csv", "gold").ranking["mean"]["new"] == 0.93
    assert "large" in load_predictions(CASES / "all_distinct.csv").models
    read = load_predictions(CASES / "model_named_id.csv", "y", regression=True)
    assert "with_store_id" in read.models


def test_spare_columns_beside_probabilities_are_ignored():
    p = np.linspace(0.1, 0.9, 8)
    table = pd.DataFrame({"model": list("ab") * 4, "id": np.arange(8) // 2, "no": 1 - p, "yes": p})
    table = table.assign(truth=["no"] * 4 + ["yes"] * 4, seconds=p / 2, host="x")
    assert compare_predictions(table, model="model", id="id", probabilities=True).models == [
        "a",
        "b",
    ]


def test_where_keeps_the_rows_numbers_and_follows_ids_across_files(tmp_path):
    table = pd.DataFrame(
        {"id": list("pqrstu"), "truth": list("xyxyxy"), "year": [1, 1, 2, 2, 2, 3]}
    )
    table.assign(a=list("xxxyyy"), b="x").drop(columns="id").to_csv(tmp_path / "w.csv", index=False)
    wide = load_predictions(tmp_path / "w.csv", where="year == 2")
    assert (wide.models, wide.task.patterns.tolist()) == (["a", "b"], [2, 3, 4])
    table.to_csv(tmp_path / "gold.csv", index=False)
    for name in "ab":
        table[["id"]].assign(said=list("xxxyyy")).to_csv(tmp_path / f"{name}.csv", index=False)
    files = [tmp_path / f"{name}.csv" for name in ("a", "b", "gold")]
    joined = load_predictions(files, id="id", by="year", where="year > 1")
    assert joined.task.patterns.tolist() == list("rstu")


def test_where_selects_a_datasets_rows():
    table = pd.read_csv(CASES / "leak.csv")
    task = load_task(CASES / "leak.csv", where="width > 50 and grade != 'none'")
    assert task.y.index.equals(table.index[table["width"] > 50])
    for query, words in [("width > 500", "selects no row"), ("widht > 5", "not defined")]:
        with pytest.raises(InputError, match=words):
            load_task(table, where=query)


def test_where_does_not_pass_over_another_spelling(tmp_path):
    (tmp_path / "p.csv").write_text("a,b,part\n1,0,test\n1,1,Train\n0,1,train\n")
    with pytest.raises(InputError, match="line 3, column 'part' has 'Train'"):
        load_predictions(tmp_path / "p.csv", where="part != 'train'")


def test_rare_keys_are_read_only_if_named_and_numpy_is_named(tmp_path):
    rows = [{"a": n % 2, "b": n % 3 % 2, f"log {n}": 1} for n in range(3000)]
    rows[7]["note"] = "odd"
    (tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with pytest.warns(UserWarning, match="read only if named"):
        result = load_predictions(tmp_path / "p.jsonl", by="note")
    assert (result.models, result.task.about["note"].dropna().to_dict()) == (["a", "b"], {7: "odd"})
    np.save(tmp_path / "p.npy", [1, 2])
    with pytest.raises(InputError, match="NumPy's format"):
        load_predictions(tmp_path / "p.npy")


def test_an_uncommon_na_is_a_question_and_too_many_models_are_refused_by_the_header(tmp_path):
    (tmp_path / "p.csv").write_text("a,b\n" + "yes,no\nno,no\nyes,yes\n" * 9 + "NA,no\n")
    with pytest.raises(InputError, match="If NA means missing"):
        load_predictions(tmp_path / "p.csv")
    header = ",".join(f"m{n}" for n in range(3000))
    (tmp_path / "p.csv").write_text(f"{header}\n" + ("1," * 2999 + "0\n") * 300 + "damaged,row\n")
    with pytest.raises(InputError, match="3,000 columns, and the limit is 500 models"):
        load_predictions(tmp_path / "p.csv")


def test_where_keeps_a_frames_own_index():
    table = pd.DataFrame({"part": list("ssstt"), "a": list("xyxyx"), "b": "x"}, [2, 3, 4, 0, 1])
    assert compare_predictions(table, where="part == 't'").task.patterns.tolist() == [0, 1]
