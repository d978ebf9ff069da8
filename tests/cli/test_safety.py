"""Nothing in the current folder is executed unasked, and nothing private is written."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from cod_lib import compare, load_task
from cod_lib.reading.private import public

KEY = "sk-very-secret-123"
MODELS = """
import warnings
from sklearn.naive_bayes import GaussianNB

class Api(GaussianNB):
    def __init__(self, api_key="", is_down=False):
        super().__init__()
        self.api_key, self.is_down = api_key, is_down

    def fit(self, X, y):
        print(self.api_key, "words " * 100_000, flush=True)
        warnings.warn(f"{self.api_key} is nearly used up")
        if self.is_down:
            raise ValueError(f"{self.api_key} was refused")
        return super().fit(X, y)

class Looks(GaussianNB):
    def predict(self, X):
        with open("answer.txt") as file:
            return [file.read()] * len(X)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    iris = load_task("iris")
    pd.concat([iris.X, iris.y], axis=1).to_csv("flowers.csv", index=False)
    Path("own_models.py").write_text(MODELS)
    return tmp_path


@pytest.mark.parametrize("temporary", ["t", "t" * 83], ids=["forked", "a long TMPDIR"])
def test_a_run_executes_no_stray_script_and_writes_no_secret_or_path(folder, temporary):
    for name in ["code", "random", "json", "seaborn", "ipykernel_launcher", "joblib"]:
        Path(f"{name}.py").write_text(f"open('executed', 'a').write('{name} ')")
    program = [sys.executable, "-P", "-m", "cod_lib"]  # as the `cod` script starts
    subprocess.run([*program, "init", "own"], check=True, capture_output=True)
    for file in Path("own").glob("[01]*.ipynb"):
        file.unlink() if file.name[:2] not in ("01", "02") else None
    short = Path(os.environ.get("TMPDIR", "/tmp"))
    (scratch := short if temporary == "t" else folder / temporary).mkdir(exist_ok=True)
    models = [f"own_models.Api(api_key='{KEY}', is_down={down})" for down in (False, True)]
    flags = ["--tasks", folder / "flowers.csv", "--test", folder / "flowers.csv", "--jobs", "1"]
    flags += ["--notebooks", "own", "--out", folder / "out", "--algorithms", "LDA", *models]
    environment = os.environ | {"TMPDIR": str(scratch)}
    done = subprocess.run([*program, "run", *flags], env=environment, capture_output=True)
    assert (done.returncode, b"*** was refused" in done.stderr) == (1, True), done.stderr[-999:]
    assert not Path("executed").exists()
    files = [file for file in Path("out").rglob("*") if file.is_file()]
    assert Path("out/report.html") in files
    for private in (KEY, str(folder)):
        assert [f for f in files if private.encode() in f.read_bytes() + bytes(f)] == []
    assert Path("out/notebooks/02_cross_validate.ipynb").stat().st_size < 100_000
    record = json.loads(Path("out/run.json").read_text())
    assert record["warnings"][0]["warning"] == "UserWarning: *** is nearly used up"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Api(key=a1, max_tokens=9, tokenizer=t)", "Api(key=***, max_tokens=9, tokenizer=t)"),
        ("Api(headers={'Authorization': 'Bearer a1'})", "Api(headers={'Authorization': '***'})"),
        ("url=https://me:a1@host/v/x?token=a2&n=1", "url=https://***@host/v/x?token=***&n=1"),
        ("tasks = ['/home/me/my data/a.csv', 'b/c.csv']", "tasks = ['a.csv', 'b/c.csv']"),
        ("Net(weights=C:\\me\\w.pt, rate=1/2)", "Net(weights=w.pt, rate=1/2)"),
        ('date_format = "%d/%m/%y"', 'date_format = "%d/%m/%y"'),
    ],
)  # fmt: skip
def test_what_is_masked(text, shown):
    assert public(text) == shown


def test_a_model_is_fitted_again_when_a_file_that_it_reads_changes(folder, in_process):
    def answers(label):
        Path("answer.txt").write_text(label)
        options = {"repeats": 1, "folds": 2, "out": "out"}
        return set(compare("iris", ["NB", "own_models.Looks"], **options).task.table()["Looks"])

    for label in load_task("iris").y.unique()[:2]:
        assert answers(label) == {label}
