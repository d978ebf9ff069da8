"""Wall time and peak memory of whole processes, beside peers. Use a quiet machine.

python -m benchmarks.whole_run [--against COMMIT] [JOB ...]

The peer `skore` needs `pip install skore`. With `--against`, the commands of that commit are timed
too, with the same Python and libraries.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import psutil

from benchmarks._memory import predictions
from cod_lib import load_task
from cod_lib.experiment.fitting.workers import ONE_THREAD

ROOT = Path(__file__).parents[1]
MODELS = """
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

X = pd.read_csv("satellite.csv")
y = X.pop("soil")
linear = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
models = {"linear": linear, "bayes": GaussianNB(), "tree": DecisionTreeClassifier(random_state=0)}
"""
IN_PYTHON = {
    "cross_val_predict": "from sklearn.model_selection import cross_val_predict\n"
    "[cross_val_predict(m, X, y, cv=10, method='predict_proba') for m in models.values()]",
    "cod_lib": "import cod_lib; cod_lib.compare((X, y), models, repeats=1, jobs=1).verdict",
    "skore": "from skore import ComparisonReport, CrossValidationReport as Report\n"
    "reports = {name: Report(m, X, y, splitter=10) for name, m in models.items()}\n"
    "ComparisonReport(reports).metrics.summarize().frame()",
}
COMMANDS = {  # each with how often it is timed
    "table": ("run --tasks diabetes.csv --algorithms LR NB CART", 3),
    "models": ("distance wide.csv --truth truth", 1),
    "paper": ("run", 1),
}


def megabytes(process: psutil.Process) -> tuple[float, float]:
    """Of it and all that it started, counting shared pages once, and of the largest alone."""
    sizes = []
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                sizes.append(member.memory_full_info())
    return sum(own.pss for own in sizes) / 2**20, max([0, *(own.rss for own in sizes)]) / 2**20


def measure(code: Path, *arguments: str) -> tuple[float, ...]:
    """The seconds, and the two peaks."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(code), *sys.path[1:]])}
    environment |= ONE_THREAD  # or idle threads would slow the peers, and flatter us
    start, peaks, log = time.monotonic(), [0.0, 0.0], code / "log"
    with log.open("w") as file:
        run = psutil.Popen(
            [sys.executable, *arguments], cwd=code, env=environment, stdout=file, stderr=file
        )
        while run.poll() is None:
            peaks = list(map(max, peaks, megabytes(run)))
            with suppress(psutil.TimeoutExpired):
                run.wait(2)
    if run.returncode:
        sys.exit(log.read_text())
    return time.monotonic() - start, *peaks


def unpack(commit: str, folder: Path) -> Path:
    folder.mkdir(parents=True)
    archive = subprocess.check_output(["git", "archive", commit, "cod_lib", "notebooks"], cwd=ROOT)
    subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", "cod_lib"], cwd=folder, check=True)
    pima, satellite = load_task("pima"), load_task("stsati")
    pima.X.assign(outcome=pima.y).to_csv(folder / "diabetes.csv", index=False)
    some = satellite.X.assign(soil=satellite.y).sample(3000, random_state=0)
    some.to_csv(folder / "satellite.csv", index=False)
    predictions(2_000, 500, 1_000).to_csv(folder / "wide.csv", index=False)
    return folder


def show(job: str, rounds: list[dict[str, tuple]]) -> None:
    for side in rounds[0]:
        seconds, together, alone = map(median, zip(*(own[side] for own in rounds), strict=True))
        print(f"{job}, {side}: {seconds:.2f} s, {together:,.0f} MB, largest process {alone:,.0f}")


def compare(jobs: list[str], against: list[str], folder: Path) -> None:
    sides = {commit: unpack(commit, folder / commit) for commit in ["HEAD", *against]}
    if "compare" in jobs:
        peers = {k: MODELS + v for k, v in IN_PYTHON.items() if k != "skore" or find_spec(k)}
        show(
            "compare",
            [{k: measure(sides["HEAD"], "-c", v) for k, v in peers.items()} for _ in range(5)],
        )
    for job in (job for job in jobs if job in COMMANDS):
        words, times = COMMANDS[job]
        commands = [["-m", "cod_lib", *words.split(), "--out", f"{job}{n}"] for n in range(times)]
        show(job, [{k: measure(side, *own) for k, side in sides.items()} for own in commands])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("jobs", nargs="*", default=["compare", *COMMANDS])
    parser.add_argument("--against", nargs=1, default=[])
    with tempfile.TemporaryDirectory() as scratch:
        compare(**vars(parser.parse_args()), folder=Path(scratch))
