"""Predictions made elsewhere go into a run's folder, and through the same notebooks as ours."""

import json

import nbformat
import numpy as np
import pandas as pd
import pytest

from cod_lib import InputError, compare, compare_predictions, load_predictions
from cod_lib.cli import main
from cod_lib.experiment.run import Run
from tests.builders import square

pytestmark = pytest.mark.filterwarnings("ignore::cod_lib.core.InputWarning")

# What the release wrote for `cod distance --out`.
ALWAYS = """report.html tables/cod_matrix.csv tables/pairs.csv figures/figure5_continuous.png
figures/figure7_map.svg figures/map_3d.html"""
WITH_TRUTH = """tables/error_rates.csv tables/mcnemar.csv tables/fold_scores.csv
tables/score_summary.csv figures/partitions.png figures/dominance_and_angle.png
figures/independence_and_mimicry.png figures/boxplots.svg figures/boxplots_law.png"""


def executed(out):
    return sorted(path.name.partition("_")[0] for path in (out / "notebooks").iterdir())


def test_free_text_answers_on_five_tasks_get_every_analysis_that_applies(
    command, tmp_path, blank_pictures
):
    random, rows = np.random.default_rng(0), np.arange(2000)
    truth = random.choice(list("ABCD"), len(rows))
    table = pd.DataFrame({"id": rows + 7, "task": np.resize(["art", "law", *"xyz"], len(rows))})
    table["fold"], table["y"] = rows // 5 % 3 + 1, truth
    table["wordy"] = np.where(rows < 1767, [f"perhaps {n}" for n in rows], truth)
    for number in range(4):
        table[f"m{number}"] = np.where(random.random(len(rows)) < number / 9, "A", truth)
    table.to_csv(tmp_path / "p.csv", index=False)
    out = tmp_path / "out"
    done = command(
        "cod", "distance", tmp_path / "p.csv", "--truth", "y", "--out", out, "--everything"
    )
    assert done.returncode == 0, done.stderr
    assert " ".join(executed(out)) == "03 04 05 06 07 08 08b 08c 10 11 12 14"
    assert set(f"{ALWAYS} {WITH_TRUTH}".split()) < set(Run(out).record["outputs"])
    assert done.stdout == (out / "tables/cod_matrix.csv").read_text()
    means = Run(out).read_table("score_summary", keys=3)["mean"]["art", "wordy"]
    assert means["accuracy"] == pytest.approx(233 / 2000, abs=0.005)
    assert means["precision"] == 1  # its 1,767 strays are wrong answers, and no classes
    for path in (out / "notebooks").iterdir():
        shown = [o for cell in nbformat.read(path, 4).cells for o in cell.get("outputs", [])]
        assert {o.output_type for o in shown} <= {"display_data", "execute_result"}, path.name


def test_without_the_truth_it_gives_what_needs_none(tmp_path, blank_pictures):
    (tmp_path / "p.csv").write_text("a,b\nx,y\ny,y\ny,y\nx,x\n")
    out = tmp_path / "out"
    assert main(["distance", str(tmp_path / "p.csv"), "--out", str(out)]) == 0
    assert executed(out) == ["03", "04", "05", "11"]
    lacking = set(ALWAYS.split()) - set(Run(out).record["outputs"])
    assert lacking == {"figures/figure7_map.svg", "figures/map_3d.html"}  # two points are no map
    pair = pd.read_csv(out / "tables/pairs.csv").iloc[0]
    assert (pair["cod"], pd.isna(pair["CI"])) == (0.25, True)
    last = nbformat.read(out / "notebooks/03_compute_cod.ipynb", 4).cells[-1]
    assert (
        last.source
        == "*The rest of this notebook is skipped: it needs the truth, which this run lacks.*"
    )


def test_ids_folds_repeats_and_describing_columns_come_back(tmp_path):
    rows = """id,task,repeat,fold,ward,age,y,a,b
        p,s,1,5,north,30,x,x,z
        q,s,1,7,,41.5,z,z,z
        q,s,2,5,,41.5,z,x,z
        p,s,2,7,north,30,x,x,x
        r,t,1,7,south,,x,odd,x"""
    (tmp_path / "p.csv").write_text(rows)
    read = load_predictions(tmp_path / "p.csv", "y", by=["ward", "age"])
    Run(tmp_path / "out").save_predictions(read.held_out)
    s, t = Run(tmp_path / "out").held_out().values()
    assert s.table(repeat=1).reset_index().to_numpy().tolist() == [
        ["p", 1, "x", "x", "x"],
        ["q", 0, "z", "x", "z"],
    ]
    assert s.about["age"].to_dict() == {"p": 30, "q": 41.5}
    assert s.about["ward"].isna().tolist() == [False, True]
    assert t.table().reset_index().to_numpy().tolist() == [["r", 0, "x", "odd", "x"]]


def test_scores_come_back_too(tmp_path):
    chances = pd.DataFrame({"a": [0.2, 0.9, 0.6], "b": [0.1, 0.4, 0.3]})
    Run(tmp_path).save_predictions(
        compare_predictions(chances, [0, 1, 0], probabilities=True).held_out
    )
    assert Run(tmp_path).held_out()["predictions"].scores("b", 0)[:, 1].tolist() == [0.1, 0.4, 0.3]


def saved(folder, truth="xxz", **columns):
    table = pd.DataFrame({name: list(text) for name, text in columns.items()})
    Run(folder).save_predictions(compare_predictions(table, list(truth)).held_out)
    return folder


def test_importing_again_deletes_the_analysis_only_if_a_prediction_changed(tmp_path):
    Run(saved(tmp_path, a="xxz", b="xzz")).save_table("mine", square([[0]]))
    assert Run(saved(tmp_path, a="xxz", b="xzz")).read("tables/mine.csv")
    assert not Run(saved(tmp_path, a="xxz", b="zzz")).read("tables/mine.csv")
    assert load_predictions(tmp_path).matrix.loc["a", "b"] == 2 / 3


def test_runs_are_joined_by_their_labels_and_not_by_their_numbers(tmp_path):
    runs = [
        saved(tmp_path / "one/out", a="xxz", b="xzz"),
        saved(tmp_path / "two/out", a="axz", b="xxz"),
    ]
    joined = load_predictions(runs)
    assert joined.matrix["one: a"].to_dict() == {
        "one: a": 0,
        "one: b": 1 / 3,
        "two: a": 1 / 3,
        "two: b": 0,
    }
    assert joined.error_rates.iloc[0].tolist() == pytest.approx([0, 1 / 3, 1 / 3, 0])


def test_a_run_pairs_with_imported_rows_unless_their_ids_say_otherwise(tmp_path, in_process):
    ours = compare("iris", "NB NBi", repeats=1, out=tmp_path / "run")
    table = ours.held_out["iris"].table().reset_index(drop=True).assign(task="iris")
    for name, ids in {
        "p": [f"p{n}" for n in range(150)],
        "q": [f"q{n}" for n in range(150)],
    }.items():
        table.assign(id=ids).to_csv(tmp_path / "t.csv", index=False)
        Run(tmp_path / name).save_predictions(load_predictions(tmp_path / "t.csv").held_out)
    joined = load_predictions([tmp_path / "p", tmp_path / "run"])
    assert joined.matrix.loc["p: NB", "run: NB"] == 0
    assert joined.error_rates["p: NBi"].item() == pytest.approx(ours.error_rates["NBi"].item())
    with pytest.raises(InputError, match="the id q0, the other has p0"):
        load_predictions([tmp_path / "p", tmp_path / "q"])


def test_nothing_is_fitted_on_what_was_imported(tmp_path):
    with pytest.raises(InputError, match="holds imported predictions"):
        Run(saved(tmp_path, a="xxz", b="xzz")).tasks()


def test_runs_that_cannot_be_paired_are_refused(tmp_path):
    first = saved(tmp_path / "s1", a="xxz", b="xzz")
    for other, words in [
        (saved(tmp_path / "s2", "xzz", a="xxz", b="xzz"), "true classes differ"),
        (saved(tmp_path / "s3", a="xxz", b="xzz", task="uuu"), "no task in common"),
        (tmp_path, "not the folder of a run"),
        (first, "given twice"),
    ]:
        with pytest.raises(InputError, match=words):
            load_predictions([first, other])


def test_a_report_needs_predictions_and_nothing_more(tmp_path, capsys):
    assert main(["report", str(tmp_path / "absent")]) == 2
    assert "holds no run" in capsys.readouterr().err
    assert main(["report", str(saved(tmp_path / "s", a="xxz", b="xzz"))]) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["s"]
    assert "a and b disagree on 33.3% of the cases" in (tmp_path / "s/report.html").read_text()
    assert json.loads((tmp_path / "s/run.json").read_text())["finished"] is True
