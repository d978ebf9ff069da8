"""Wall time and peak memory of whole commands, beside those of the release e7010a1.

python -m benchmarks.whole_run [JOB ...]

Each side runs from a copy of its own, with the same Python and libraries. Use a quiet machine.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from cod_lib import load_task

RELEASE = "e7010a1"
ROOT = Path(__file__).parents[1]
# Each job's arguments, and whether it begins with nothing compiled.
JOBS = {
    "first": ("--quick", True),
    "quick": ("--quick", False),
    "table": ("--tasks credit.csv --algorithms wJ48 NB wLgstc w5NN", False),
    "paper": ("", True),
}


def megabytes(process: psutil.Process, kind: str) -> float:
    """Of it and all that it started. `rss` counts shared pages in each process, and `pss` once."""
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                total += getattr(member.memory_full_info(), kind)
    return total / 2**20


def measure(code: Path, job: str) -> tuple[float, float, float]:
    arguments, is_first = JOBS[job]
    if is_first:
        shutil.rmtree(code / "numba", ignore_errors=True)
    environment = os.environ | {"PYTHONPATH": str(code), "NUMBA_CACHE_DIR": str(code / "numba")}
    command = [sys.executable, "-m", "cod_lib", "run", *arguments.split(), "--out", job]
    start, peaks = time.monotonic(), [0.0, 0.0]
    with (code / f"{job}.log").open("w") as log:
        run = psutil.Popen(command, cwd=code, env=environment, stdout=log, stderr=log)
        while run.poll() is None:
            peaks = list(map(max, peaks, (megabytes(run, kind) for kind in ("pss", "rss"))))
            with suppress(psutil.TimeoutExpired):
                run.wait(1)
    if run.returncode:
        sys.exit((code / f"{job}.log").read_text())
    return time.monotonic() - start, *peaks


def unpack(commit: str, folder: Path) -> Path:
    folder.mkdir(parents=True)
    archive = subprocess.check_output(["git", "archive", commit, "cod_lib", "notebooks"], cwd=ROOT)
    subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", "cod_lib"], cwd=folder, check=True)
    credit = load_task("staust")
    credit.X.assign(approved=credit.y).to_csv(folder / "credit.csv", index=False)
    return folder


def compare(jobs: list[str], folder: Path) -> None:
    sides = [unpack(commit, folder / commit) for commit in (RELEASE, "HEAD")]
    print(f"| Job | {RELEASE} (s) | Now (s) | Share | Peak PSS (MB) | Peak RSS (MB) |")
    print("|---|--:|--:|--:|--:|--:|")
    for job in dict.fromkeys(["first", *jobs]):  # the first compiles for the others
        then, now = (measure(side, job) for side in sides)
        memory = " | ".join(f"{then[n]:,.0f} → {now[n]:,.0f}" for n in (1, 2))
        print(
            f"| {job} | {then[0]:.1f} | {now[0]:.1f} | {now[0] / then[0]:.2f} | {memory} |",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compare(sys.argv[1:] or list(JOBS), Path(scratch))
