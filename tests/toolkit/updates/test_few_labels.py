"""Deciding from the labels of some disagreements."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.labels import coverage
from cod_lib import InputError, diff, load_task
from cod_lib.cli import main
from cod_lib.paper.published import published_labels

pytestmark = pytest.mark.filterwarnings("ignore::cod_lib.core.errors.InputWarning")


@pytest.fixture
def users():
    """They differ on a tenth. There the new model wins three times in four, but not in the west."""
    random = np.random.default_rng(0)
    region = random.choice(["east", "north", "south", "=west"], 6000, p=[0.3, 0.3, 0.3, 0.1])
    truth, differ = random.random(6000) < 0.5, random.random(6000) < 0.1
    is_fixed = random.random(6000) < np.where(region == "=west", 0.05, 0.8)
    old, new = truth ^ (differ & is_fixed), truth ^ (differ & ~is_fixed)
    table = pd.DataFrame({"old": old, "new": new, "truth": truth}).replace(
        {True: "yes", False: "no"}
    )
    return table.assign(region=region).set_axis(pd.Index([f"u{n}" for n in range(6000)], name="id"))


def partly(users, sheet, **options):
    return diff(users["old"], users["new"], sheet, partial_truth=True, **options)


def test_the_sample_is_blind_random_and_nested(users):
    change = diff(users["old"], users["new"], by=users["region"])
    sheet, disputed = change.to_label(50), users.query("old != new").index
    assert list(sheet) == ["region", "truth"]
    assert sheet["truth"].isna().all()
    assert set(sheet.index) < set(disputed) == set(change.to_label(10**6).index)
    assert sheet.index[:20].equals(change.to_label(20).index)
    assert not pd.Index(disputed.get_indexer(sheet.index)).is_monotonic_increasing
    assert f"at most {100 * len(disputed) / 6000:.2g} points" in change.verdict


def test_the_gain_is_for_all_the_rows_in_whatever_form_the_labels_come(users):
    rows = diff(users["old"], users["new"]).to_label(100).index
    right = users.loc[rows, ["old", "new"]].eq(users["truth"][rows], axis=0).mean()
    by_hand = (users["old"] != users["new"]).mean() * (right["new"] - right["old"])
    gapped = users["truth"].where(users.index.isin(rows))
    with_agreeing = users["truth"].where(users.index.isin(rows) | (users["old"] == users["new"]))
    forms = [
        users.loc[rows[::-1]],
        users["truth"][rows].str.upper(),
        gapped.tolist(),
        with_agreeing,
    ]
    for truth in forms:
        found = partly(users, truth)
        assert found.quality.to_dict("index").keys() == {"accuracy"}
        assert list(found.quality) == ["gain", "low", "high"]
        assert found.quality["gain"].item() == pytest.approx(by_hand)
        assert found.verdict.startswith("Better")
        assert "random sample" in found._repr_html_()


def test_with_every_disagreement_labelled_it_is_the_whole_truths_interval(users):
    whole = diff(users["old"], users["new"], users["truth"]).quality.loc["accuracy", "gain":]
    np.testing.assert_allclose(partly(users, users.query("old != new")).quality.iloc[0], whole)


def test_the_interval_holds_on_real_fits_and_often_decides():
    tables = [(published_labels(n), load_task(n).y.astype(str)) for n in ("pima", "segm", "vowel")]
    found = coverage(tables, 30, 100, np.random.default_rng(0))
    assert found["covers"] >= 0.92
    assert found["decides"] > 0.3


def test_what_cannot_be_judged_is_refused(users):
    some = users.query("old != new")[:30]
    for truth, options, words in [
        (users.query("old == new"), {}, "None of the .* has a label"),
        (some.replace("yes", "yse"), {}, "No model ever says 'yse'"),
        (some.rename({some.index[0]: "stranger"}), {}, "stranger .* fits no row"),
        (pd.concat([some, some[:1]]), {}, "there twice"),
        (some, {"metric": "auc"}, "takes no `metric`"),
        (some.replace("yes", "Y").replace("no", "N"), {"map": ["Y=Y", "N=N"]}, "that a model says"),
        (some.reset_index(drop=True), {}, "the rows' ids as its index"),
        (users.query("region == 'east'"), {"by": users["region"]}, 'no random .* "east"'),
        (["yes", None], {}, "a label or a blank for each row"),
    ]:
        with pytest.raises(InputError, match=words):
            partly(users, truth, **options)
    mended = partly(users, some.replace("yes", "yse"), map={"yse": "yes"})
    pd.testing.assert_frame_equal(mended.quality, partly(users, some).quality)
    with pytest.raises(InputError, match="takes predicted classes"):
        diff([1.5, 2], [1, 2.5], regression=True).to_label(1)


def test_row_numbers_survive_a_file_but_not_rows_that_have_moved(users):
    users = users.reset_index(drop=True)
    sheet = diff(users["old"], users["new"]).to_label(100).assign(truth=users["truth"])
    read_again = pd.read_csv(io.StringIO(sheet.to_csv()))
    assert partly(users, read_again).verdict == partly(users, sheet).verdict
    with pytest.raises(InputError, match="rows have moved"):
        partly(users[::-1].reset_index(drop=True), sheet)


def test_probabilities_take_the_commonest_other_label_for_the_other_class(users):
    scores = users[["old", "new"]].eq("yes") * 0.8 + 0.1
    labels = users.query("old != new")["truth"][:100]
    options = {"probabilities": True, "positive": "yes"}
    found = partly(scores, labels.mask(np.arange(100) < 9, labels.str.upper()), **options)
    pd.testing.assert_frame_equal(found.quality, partly(users, labels).quality)
    with pytest.raises(InputError, match="ever says 'yse'"):
        partly(scores, labels.mask(np.arange(100) == 0, "yse"), **options)


def test_ids_that_repeat_are_told_apart_by_their_position(users):
    users.index = pd.Index(np.arange(6000) // 3, name="customer")
    sheet = diff(users["old"], users["new"]).to_label(10**6)
    sheet["truth"] = users["truth"].to_numpy()[sheet["position"]]
    whole = diff(users["old"], users["new"], users["truth"]).quality.loc["accuracy", "gain":]
    np.testing.assert_allclose(partly(users, sheet.sort_index()).quality.iloc[0], whole)
    with pytest.raises(InputError, match="column called position"):
        partly(users, sheet.drop(columns="position"))


def test_a_truth_of_only_disagreements_is_pointed_out(users):
    some = users.query("old != new")
    assert "see `partial_truth`" in diff(some["old"], some["new"], some["truth"]).verdict


@pytest.mark.parametrize("ids", [True, False])
def test_from_the_command_through_a_spreadsheet_to_the_gate(users, ids, tmp_path, capsys):
    users = users if ids else users.reset_index(drop=True)
    users.drop(columns="truth").to_csv(file := tmp_path / "p.csv", index=ids)

    def cod(*flags, old="old", new="new"):
        status = main(["diff", str(file), "--old", old, "--new", new, *map(str, flags)])
        return status, *capsys.readouterr()

    status, printed, said = cod("--by", "region", "--to-label", 500)
    assert (status, "at most" in said, "'=west" in printed) == (0, True, True)
    sheet = pd.read_csv(io.StringIO(printed), index_col=0).assign(truth=users["truth"], notes="ok")

    def gate(count, *flags, **models):
        sheet.assign(truth=sheet["truth"][:count]).sort_index().to_excel(tmp_path / "l.xlsx")
        return cod(*flags, "--partial-truth", tmp_path / "l.xlsx", "--fail-if-worse", **models)

    status, printed, said = gate(100, "--drop", "region", "--json")
    assert (status, "The gate passes" in said) == (0, True)
    assert json.loads(printed)["quality"] == partly(users, sheet[:100]).quality.to_dict("index")
    assert gate(100, "--drop", "region", old="new", new="old")[0] == 3
    assert gate(5, "--drop", "region")[0] == gate(0, "--drop", "region")[0] == 2
    status, _, said = gate(500, "--by", "region")
    assert (status, 'where region == "=west"' in said) == (3, True)

    moved = sheet[:100].reset_index().iloc[:, ::-1].astype(str)
    moved.to_csv(labels := tmp_path / "l.csv", index=False)
    assert cod("--drop", "region", "--json", "--partial-truth", labels)[1] == printed
    moved.iloc[3, -1] = ""
    moved.to_csv(labels, index=False)
    assert "needs the id of its row" in cod("--drop", "region", "--partial-truth", labels)[2]

    users.assign(truth=sheet["truth"][:100]).to_csv(file, index=ids)
    assert "--partial-truth" in cod("--drop", "region")[2]
    assert cod("--drop", "region", "--json", "--partial-truth")[1] == printed


def test_a_partial_truth_has_its_json_though_answers_are_missing(users, tmp_path, capsys):
    users.loc[users.index[:20], "new"] = None
    users.drop(columns="region").to_csv(file := tmp_path / "p.csv")
    flags = ["--old", "old", "--new", "new", "--missing", "wrong", "--partial-truth", "--json"]
    assert main(["diff", str(file), *flags]) == 0
    numbers = json.loads(capsys.readouterr().out)
    assert (numbers["missing"], numbers["both_answered"]) == ({"old": 0, "new": 20}, None)
