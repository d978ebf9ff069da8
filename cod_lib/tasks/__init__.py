"""Learning tasks, and where they come from."""

from pathlib import Path

from cod_lib.tasks.arff_files import read_arff
from cod_lib.tasks.task import Task

BUNDLE = Path(__file__).parent / "data"
PAPER_TASKS = sorted(path.name.split(".")[0] for path in BUNDLE.glob("*.arff.gz"))


def load_task(name_or_path: str | Path, target: str | None = None) -> Task:
    path = BUNDLE / f"{name_or_path}.arff.gz" if name_or_path in PAPER_TASKS else Path(name_or_path)
    table = read_arff(path)
    target = target or table.columns[-1]
    return Task(path.name.split(".")[0], table.drop(columns=target), table[target])
