"""Time the real Weka, through WekaTimer.java."""

import math
import shutil
import subprocess
import time
from collections.abc import Generator
from contextlib import closing
from itertools import cycle
from os import pathsep
from pathlib import Path

import numpy as np

from benchmarks._timing import FoldedTask, Seconds, Timing

CLASSIFIERS = {
    "wLgstc": "functions.Logistic",
    "wRBF": "functions.RBFNetwork",
    "wSMO": "functions.SMO",
    "wSMOr": "functions.SMO -K weka.classifiers.functions.supportVector.RBFKernel",
    "w1NN": "lazy.IB1",
    "w5NN": "lazy.IBk -K 5",
    "wKStar": "lazy.KStar",
    "wJRip": "rules.JRip",
    "wJ48": "trees.J48",
}
JVM_OPTIONS = ["-XX:+UseSerialGC", "-XX:ActiveProcessorCount=1"]
WARM_UP_SECONDS = 5
_REMEDY = (
    "On Debian or Ubuntu: apt-get install weka default-jdk-headless. "
    "Name another jar with --weka-jar, or leave Weka out with --no-weka."
)


class WekaError(Exception):
    """Java or Weka is missing, or failed."""


class Weka:
    """Compiles the driver in `folder`, and hands it the tasks there as files."""

    def __init__(self, jar: Path, folder: Path, limit: float) -> None:
        for program in ("java", "javac"):
            if shutil.which(program) is None:
                raise WekaError(f"Java is missing: there is no {program} on the PATH. {_REMEDY}")
        if not jar.is_file():
            raise WekaError(f"Weka is missing: there is no {jar}. {_REMEDY}")
        source = Path(__file__).with_name("WekaTimer.java")
        javac = subprocess.run(
            ["javac", "-cp", jar, "-d", folder, source], capture_output=True, text=True
        )
        if javac.returncode:
            raise WekaError(f"{javac.stderr}\nThe driver needs Java 11+ and Weka 3.6. {_REMEDY}")
        self.limit, self._folder = limit, folder
        self._command = ["java", *JVM_OPTIONS, "-cp", f"{jar}{pathsep}{folder}", "WekaTimer"]

    def time_jobs(
        self, marker: str, tasks: list[FoldedTask], warm_up: list[FoldedTask]
    ) -> Generator[Timing, None, None]:
        """Each task's timing when it is asked for, from a JVM that has been warmed up."""
        waiting = [self._write(task) for task in tasks]
        exercises = [self._write(task) for task in warm_up]
        while waiting:  # a stopped job takes its JVM with it
            with closing(self._start(CLASSIFIERS[marker])) as jvm:
                jvm.warm_up(exercises)
                while waiting and not jvm.stopped:
                    answer = jvm.run(waiting.pop(0))
                    yield answer[1] if answer else Timing(self.limit, self.limit, math.nan, True)

    def start_up(self, tasks: list[FoldedTask]) -> tuple[str, Seconds, Seconds]:
        """The versions, the time to start, and the time that a fresh JVM needs for the files."""
        with closing(self._start("rules.ZeroR")) as jvm:
            answers = [jvm.run(self._write(task)) for task in tasks]
        reading = np.sum([answer[0] for answer in answers if answer], axis=0)
        java = subprocess.run(["java", "--version"], capture_output=True, text=True).stdout
        return f"Weka {jvm.version} on {java.splitlines()[0]}", jvm.start_up, Seconds(*reading)

    def _start(self, classifier: str) -> "_JVM":
        return _JVM([*self._command, str(self.limit), *f"weka.classifiers.{classifier}".split()])

    def _write(self, task: FoldedTask) -> Path:
        path = self._folder / f"{task.name}.arff"
        if not path.exists():
            path.write_text(_as_arff(task))
        return path


class _JVM:
    def __init__(self, command: list[str]) -> None:
        start = time.perf_counter()
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
        )
        cpu, self.version = self._read()
        self.start_up = Seconds(float(cpu), time.perf_counter() - start)
        self.stopped = False

    def warm_up(self, files: list[Path]) -> None:
        """Give the just-in-time compiler something to work on."""
        spent = 0.0
        for done, path in enumerate(cycle(files)):
            if done >= len(files) and spent >= WARM_UP_SECONDS:
                return
            answer = self.run(path)
            if answer is None:
                raise WekaError(f"Weka's warm-up on {path.stem} was stopped. Raise --limit.")
            spent += answer[0].cpu + answer[1].cpu

    def run(self, path: Path) -> tuple[Seconds, Timing] | None:
        """The times of reading and of the job, or None if it was stopped."""
        print(path, file=self._process.stdin, flush=True)
        words = self._read()
        self.stopped = words == ["stopped"]
        if self.stopped:
            return None
        reading_cpu, reading_wall, cpu, wall, error = map(float, words)
        return Seconds(reading_cpu, reading_wall), Timing(cpu, wall, 100 * error)

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()

    def _read(self) -> list[str]:
        assert self._process.stdout is not None
        words = self._process.stdout.readline().split()
        if not words:
            raise WekaError(f"Weka ended early, with status {self._process.wait()}.")
        return words


def _as_arff(task: FoldedTask) -> str:
    """The fold, the inputs and the class. Nominal values are named by their positions."""
    lines = [f"@relation {task.name}"]
    for column, size in enumerate([0, *task.X.schema.n_values, len(task.y.categories)]):
        kind = "{" + ",".join(map(str, range(size))) + "}" if size else "numeric"
        lines.append(f"@attribute a{column} {kind}")
    lines.append("@data")
    for row in np.column_stack([task.fold, task.X.values, task.y.codes]).tolist():
        lines.append(",".join("?" if math.isnan(x) else repr(x).removesuffix(".0") for x in row))
    return "\n".join(lines) + "\n"
