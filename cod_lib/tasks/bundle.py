"""The paper's thirty tasks, as they ship in the package."""

from pathlib import Path

from cod_lib.tasks.arff_files import read_arff
from cod_lib.tasks.task import Task, make_task

BUNDLE = Path(__file__).parent / "data"
PAPER_TASKS = sorted(path.name.split(".")[0] for path in BUNDLE.glob("*.arff.gz"))


def load_bundled(name: str, origin: str = "bundled") -> Task:
    return make_task(name, read_arff(BUNDLE / f"{name}.arff.gz"), "class", origin)
