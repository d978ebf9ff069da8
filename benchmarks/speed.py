"""Time our learners beside scikit-learn's nearest estimators and the real Weka.

python -m benchmarks.speed [MARKER ...] [--tasks TASK ...] [--out FILE]
"""

import argparse
import os
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from benchmarks._look_alikes import LOOK_ALIKES
from benchmarks._start_up import time_first_fits, time_imports
from benchmarks._timing import FoldedTask, Seconds, Timing, clock, time_folds
from benchmarks._weka import CLASSIFIERS, JVM_OPTIONS, WARM_UP_SECONDS, Weka, WekaError
from benchmarks.fidelity import INCOMPLETE_TASKS
from cod_lib import InputError, make_algorithm
from cod_lib.algorithms import PAPER
from cod_lib.core.errors import resolve_name
from cod_lib.tasks import PAPER_TASKS

WARM_UP_TASKS = ["sthear", "iris", "lymph"]  # mixed, numeric and nominal
OURS, SKLEARN, WEKA = "cod-lib", "scikit-learn", "Weka"

METHOD = """\
Seconds to fit and predict ten folds of {n_tasks} tasks, on one thread. A ratio is the other \
side's time over ours, so above 1 we are faster. Each side starts warmed up, with the folds in \
memory in its own form: our encoded matrix, a NumPy array of numbers and nominal codes, or \
Weka's `Instances`. The scikit-learn estimators have their default settings but for those named. \
Their pipelines one-hot encode nominal inputs (except for `CategoricalNB`) and impute the mean \
or mode, each only on tasks that need it."""
WEKA_METHOD = """\
The JVM (`{options}`) first runs the learner for at least {warm_up} s on small tasks. Weka's CPU \
time leaves out garbage collection and just-in-time compilation. A job, which is one learner on \
one task, is stopped after {limit:g} s of CPU time and counted as {limit:g} s, so a ratio with \
stopped jobs is a lower bound."""


def time_learner(
    marker: str, tasks: list[FoldedTask], warm_up: list[FoldedTask], weka: Weka | None
) -> Iterator[tuple[str, str, Timing]]:
    """The sides take turns on each task, so that a change in the machine's load hits them all."""
    ours, look_alike = make_algorithm(marker), LOOK_ALIKES[marker]
    for task in warm_up:
        time_folds(ours, task)
        time_folds(look_alike.build(task), task, as_arrays=True)
    with ExitStack() as stack:
        wekas = None
        if weka and marker in CLASSIFIERS:
            wekas = stack.enter_context(closing(weka.time_jobs(marker, tasks, warm_up)))
        for task in tasks:
            yield task.name, OURS, time_folds(ours, task)
            yield task.name, SKLEARN, time_folds(look_alike.build(task), task, as_arrays=True)
            if wekas:
                yield task.name, WEKA, next(wekas)


def time_learners(
    markers: list[str], tasks: list[FoldedTask], weka: Weka | None, out: Path | None
) -> pd.DataFrame:
    """A row per learner, task and side. `out` is kept up to date, as the run is long."""
    warm_up = [FoldedTask.load(name) for name in WARM_UP_TASKS]
    rows = []
    for number, marker in enumerate(markers, start=1):
        for task, side, timing in time_learner(marker, tasks, warm_up, weka):
            rows.append({"algorithm": marker, "task": task, "side": side, **timing._asdict()})
            outcome = "stopped" if timing.stopped else f"{timing.cpu:.3f} s"
            progress(f"[{number}/{len(markers)}] {marker} on {task}, {side}: {outcome}")
            if out:
                pd.DataFrame(rows).to_csv(out, index=False, float_format="%.6g")
    return pd.DataFrame(rows)


def compare(jobs: pd.DataFrame, side: str) -> pd.DataFrame:
    """Each learner's totals over the tasks, ours and the other side's."""
    totals = jobs.groupby(["side", "algorithm"], sort=False)[["cpu", "wall"]].sum()
    theirs = totals.loc[side]
    ours = totals.loc[OURS].loc[theirs.index]
    return pd.concat({OURS: ours, side: theirs}, axis=1)


def with_ratios(totals: pd.DataFrame, groups: dict[str, list[str]]) -> pd.DataFrame:
    """The table as text, with each group's total and the geometric mean of its ratios."""
    side = totals.columns[-1][0]
    groups = {name: markers for name, markers in groups.items() if markers}
    for name, markers in groups.items():
        totals.loc[f"**Total, {name}**"] = totals.loc[markers].sum()
    ratios = totals[side] / totals[OURS]
    for name, markers in groups.items():
        ratios.loc[f"**Geometric mean, {name}**"] = gmean(ratios.loc[markers])
    table = pd.DataFrame(index=ratios.index)
    for kind, title in [("cpu", "CPU"), ("wall", "wall")]:
        for who in (OURS, side):
            table[f"{who}, {title} s"] = totals[who, kind].map(rounded)
        table[f"Ratio, {title}"] = ratios[kind].map(rounded)
    return table.rename_axis("Learner")


def weka_table(jobs: pd.DataFrame) -> pd.DataFrame:
    totals = compare(jobs, WEKA)
    markers = list(totals.index)
    table = with_ratios(totals, {f"all {len(markers)}": markers})
    stopped = jobs[jobs["side"] == WEKA].groupby("algorithm")["stopped"].sum()
    stopped[table.index[len(markers)]] = stopped.sum()
    return table.assign(**{"Jobs stopped": stopped.astype(str)})


def sklearn_table(jobs: pd.DataFrame) -> pd.DataFrame:
    totals = compare(jobs, SKLEARN)
    markers = list(totals.index)
    wekas = [marker for marker in markers if marker in CLASSIFIERS]
    groups = {f"Weka's {len(wekas)}": wekas}
    if wekas != markers:
        groups[f"all {len(markers)}"] = markers
    descriptions = pd.Series({marker: LOOK_ALIKES[marker].description for marker in markers})
    return with_ratios(totals, groups).assign(**{"scikit-learn's estimator": descriptions})


def start_up_table(markers: list[str], others: dict[str, Seconds]) -> pd.DataFrame:
    progress("Timing imports, and compiling with an empty cache")
    ours, theirs = time_imports(markers)
    cold, warm = time_first_fits(markers, WARM_UP_TASKS)
    rows = {
        "Start Python and import our learners": ours,
        "Start Python and import scikit-learn's": theirs,
        **others,
        "First fits in a process, with numba's cache full": np.sum(list(warm.values()), axis=0),
        "First fits after installing, with numba compiling": np.sum(list(cold.values()), axis=0),
        # A kernel that learners share is charged to the first of them.
        **{f"… of which {marker}": cold[marker] for marker in markers if cold[marker].cpu >= 0.5},
    }
    table = pd.DataFrame(map(list, rows.values()), list(rows), ["CPU s", "Wall s"])
    return table.map(rounded).rename_axis("Step")


def describe_machine() -> str:
    processor = platform.processor() or platform.machine()
    cpuinfo = Path("/proc/cpuinfo")
    if cpuinfo.exists() and (found := re.search(r"model name\s*: (.*)", cpuinfo.read_text())):
        processor = found[1]
    packages = ["cod-lib", "numba", "numpy", "scipy", "scikit-learn"]
    return (
        f"{processor}, {os.cpu_count()} logical cores, {platform.system()}. "
        f"Python {platform.python_version()}, "
        + ", ".join(f"{name} {version(name)}" for name in packages)
    )


def rounded(number: float) -> str:
    """To three figures, without an exponent."""
    return f"{number:.{max(0, 2 - int(np.floor(np.log10(number or 1))))}f}"


def markdown(table: pd.DataFrame) -> str:
    cells = table.fillna("").reset_index()
    is_number = [column.str.fullmatch(r"[\d.]*").all() for _, column in cells.items()]
    rows = [cells.columns, ["---:" if right else "---" for right in is_number], *cells.to_numpy()]
    return "\n".join("| " + " | ".join(row) + " |" for row in rows)


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def report(markers: list[str], names: list[str], weka: Weka | None, out: Path | None) -> str:
    tasks, reading = clock(lambda: [FoldedTask.load(name) for name in names])
    start_up = {"Read and encode the tasks in Python": reading}
    machine = describe_machine()
    if weka:
        versions, starting, reading = weka.start_up(tasks)
        start_up |= {"Start the JVM": starting, "Read the tasks in Weka": reading}
        machine += f", {versions}"
    once = start_up_table(markers, start_up)
    jobs = time_learners(markers, tasks, weka, out)

    parts = [f"{machine}.", METHOD.format(n_tasks=len(tasks))]
    if weka:
        method = WEKA_METHOD.format(
            options=" ".join(JVM_OPTIONS), warm_up=WARM_UP_SECONDS, limit=weka.limit
        )
        parts += ["## Beside Weka", method, markdown(weka_table(jobs))]
    parts += ["## Beside scikit-learn", markdown(sklearn_table(jobs))]
    parts += ["## Start-up and compilation", "None of this is in the times above.", markdown(once)]
    return "\n\n".join(parts)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("markers", nargs="*", default=list(PAPER), metavar="MARKER", help="default: all 17")
    add("--tasks", nargs="+", default=PAPER_TASKS, metavar="TASK", help="default: the paper's 30")
    add("--out", type=Path, metavar="FILE", help="write each job's times and error rate as CSV")
    add("--limit", type=float, default=120, metavar="SECONDS", help="for a Weka job; default: 120")
    add("--weka-jar", type=Path, default=Path("/usr/share/java/weka.jar"), metavar="FILE")
    add("--no-weka", action="store_true", help="compare with scikit-learn only; needs no Java")
    arguments = parser.parse_args()
    known = [*PAPER_TASKS, *INCOMPLETE_TASKS]
    try:
        arguments.markers = list(
            {resolve_name(m, PAPER, "marker"): None for m in arguments.markers}
        )
        arguments.tasks = list({resolve_name(t, known, "task"): None for t in arguments.tasks})
        if arguments.out:
            arguments.out.touch()
    except (InputError, OSError) as error:
        parser.error(str(error))
    if not arguments.limit > 0:
        parser.error("--limit must be above 0.")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    needs_weka = not arguments.no_weka and any(m in CLASSIFIERS for m in arguments.markers)
    try:
        with TemporaryDirectory() as folder, threadpool_limits(1):
            weka = Weka(arguments.weka_jar, Path(folder), arguments.limit) if needs_weka else None
            print(report(arguments.markers, arguments.tasks, weka, arguments.out))
    except WekaError as error:
        progress(str(error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
