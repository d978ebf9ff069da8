"""Every way in takes the same options, and every way out gives the same findings."""

import html
import inspect
import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

from cod_lib import InputError, compare, compare_predictions, load_predictions
from cod_lib.cli import main
from cod_lib.cli.arguments import make_parser
from cod_lib.core.errors import InputWarning
from cod_lib.experiment import Run
from cod_lib.settings import OPTIONS, with_flags
from tests.builders import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::cod_lib.core.errors.InputWarning")
PATIENTS = ROOT / "docs" / "examples" / "patients.csv"


def text_of(page):
    body = re.sub(r"(?s)<(script|style).*?</\1>", "", page.read_text(encoding="utf-8"))
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", body)).split())


@pytest.fixture(scope="module")
def update():
    """The new model has no answer for 120 of the 400 cases."""
    random = np.random.default_rng(0)
    truth = random.choice(["stays", "leaves"], 400)
    table = pd.DataFrame({"churn": truth, "customer": [f"c{n}" for n in range(400)]})
    for name in ("old", "new"):
        table[name] = np.where(random.random(400) < 0.8, truth, truth[::-1])
    table.loc[:119, "new"] = None
    return table


def test_the_report_of_an_update_says_what_the_terminal_says(
    update, command, tmp_path, blank_pictures
):
    update.to_csv(tmp_path / "p.csv", index=False)
    flags = ["--truth", "churn", "--id", "customer", "--old", "old", "--new", "new", "--no-rows"]
    done = command("cod", "diff", "p.csv", *flags, "--missing", "drop", "--out", "o", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    verdict = done.stdout.splitlines()[0]
    (missing,) = Run(tmp_path / "o").comparison().findings.about("missing")[:1]
    assert with_flags(missing.text) in done.stdout
    assert done.stderr.count("120 of 400 cases") == 1
    for _ in range(2):
        said = text_of(tmp_path / "o/report.html")
        for words in [verdict, with_flags(missing.text), "120 of 400 cases", "“churn”"]:
            assert words in said
        assert '"c399"' not in (tmp_path / "o/report.html").read_text()
        assert "carries rows" not in said
        assert main(["report", str(tmp_path / "o")]) == 0


def test_a_folder_made_in_python_gets_the_whole_report(in_process, tmp_path):
    options = {"date": "visit", "folds": 4, "drop": "patient_id", "out": tmp_path}
    result = compare(PATIENTS, ["NB", "wJ48"], **options)
    assert main(["report", str(tmp_path)]) == 0
    said = text_of(tmp_path / "report.html")
    assert "blocks of time by “visit”" in said
    assert "The target, “outcome”," in said  # which was guessed
    assert len(result.findings.answers()) == 2
    for finding in result.findings.answers():
        assert with_flags(finding.text) in said
    assert 'id="score_over_time"' in (tmp_path / "report.html").read_text()


def test_python_writes_the_report_without_a_kernel_or_a_folder(
    tmp_path, monkeypatch, blank_pictures
):
    monkeypatch.setitem(sys.modules, "papermill", None)
    price = np.random.default_rng(0).normal(100, 10, 60)
    table = pd.DataFrame({"price": price, "near": price + np.sin(price), "far": price[::-1]})
    result = compare_predictions(table, "price", regression=True)
    assert result.report(str(tmp_path / "page.html")) == tmp_path / "page.html"
    said = text_of(tmp_path / "page.html")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["page.html", "page.rows.js"]
    for words in ["Use near.", "in units of price", "The target, “price”,", "page.rows.js"]:
        assert words in said
    result.with_settings(no_rows=True).report(tmp_path / "page.html")
    assert [path.name for path in tmp_path.iterdir()] == ["page.html"]
    (tmp_path / "page.rows.js").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        result.report(tmp_path / "page.html")
    with pytest.raises(InputError, match="Cannot write"):
        result.report(tmp_path)


def test_every_answer_names_a_model_that_failed(in_process, tmp_path, blank_pictures):
    models = {"bayes": "NB", "tree": "wJ48", "broken": SVC(kernel="none such")}
    compare("iris", models, repeats=1, folds=3, out=tmp_path / "o")
    with pytest.warns(InputWarning, match="Left out: broken failed on iris"):
        result = load_predictions(tmp_path / "o")
    change, blend = result.diff("bayes", "tree"), result.blend()
    answers = [result.verdict, result.findings_about("likeness"), change.verdict, blend.findings]
    answers += [own._repr_html_() for own in (result, change, blend)]
    for answer in [*answers, text_of(result.report(tmp_path / "page.html"))]:
        assert "broken failed on iris" in str(answer)


def test_runs_side_by_side_keep_the_settings_on_which_they_agree(in_process, tmp_path):
    options = {"repeats": 1, "folds": 3, "positive": "absent", "no_rows": True}
    for name, metric in [("a", "recall"), ("b", "recall"), ("c", "auc")]:
        compare("sthear", ["NB", "wJ48"], metric=metric, out=tmp_path / name, **options)
    alike = load_predictions([tmp_path / "a", tmp_path / "b"])
    assert (alike.metric, alike.positive, alike.settings.no_rows) == ("recall", "absent", True)
    with pytest.warns(InputWarning, match="differ in `metric`"):
        assert load_predictions([tmp_path / "a", tmp_path / "c"]).metric == "accuracy"


def test_the_advice_of_an_error_can_be_followed(in_process):
    table = pd.DataFrame({"x": [*map(str, range(29)), "unknown"], "y": list("ab") * 15})
    with pytest.raises(InputError, match="`numeric"):
        compare(table, ["NB", "wJ48"])
    assert compare(table, ["NB", "wJ48"], numeric="x", repeats=1, folds=2).models == ["NB", "wJ48"]
    answers = pd.DataFrame({"a": list("xy"), "b": list("xx"), "blank": None})
    with pytest.raises(InputError, match="`drop`"):
        compare_predictions(answers)
    assert compare_predictions(answers, drop="blank").models == ["a", "b"]
    with pytest.raises(InputError, match="Did you mean metric"):
        compare_predictions(answers, metrik="auc")


@pytest.mark.parametrize(
    ("arguments", "function"),
    [("run", compare), ("distance f", load_predictions), ("distance f", compare_predictions)],
)
def test_a_commands_flags_are_its_functions_keywords(arguments, function):
    flags = vars(make_parser().parse_args(arguments.split())).keys() & OPTIONS.keys()
    keywords = inspect.signature(function).parameters.keys() & OPTIONS.keys()
    assert len(flags) > 20
    assert keywords - {"cv", "refit"} == flags  # these are about objects, which no flag can give


def test_a_new_option_for_judging_takes_one_declaration(update, tmp_path):
    """In a copy of the package with one more line, it is a flag, a keyword, and kept by a run."""
    ignore = shutil.ignore_patterns("learners", "*.gz", "__pycache__")
    settings = (
        shutil.copytree(ROOT / "cod_lib", tmp_path / "cod_lib", ignore=ignore) / "settings.py"
    )
    line = '    margin: float = option(_SHARE, 0.01)\n    """The gap that matters."""\n'
    settings.write_text(settings.read_text().replace("    no_rows: ", f"{line}    no_rows: "))
    update.dropna().drop(columns="customer").to_csv(tmp_path / "p.csv", index=False)
    script = """
from cod_lib import load_predictions
from cod_lib.cli import main
from cod_lib.experiment import Run

assert main(["distance", "p.csv", "--truth", "churn", "--margin", "0.2"]) == 0
assert main(["distance", "p.csv", "--truth", "churn", "--margin", "2"]) == 2
Run("o").save_predictions(load_predictions("p.csv", "churn", margin=0.2))
assert load_predictions("o").settings.margin == 0.2
assert Run("o").judge(margin=0.3).settings.margin == 0.3
main(["run", "--help"])
"""
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "--margin must be a number from 0 to 1" in done.stderr
    assert "The gap that matters. The default is 0.01." in " ".join(done.stdout.split())
    assert json.loads((tmp_path / "o/run.json").read_text())["parameters"]["margin"] == 0.3
