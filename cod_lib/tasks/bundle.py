"""The paper's thirty tasks, as they ship in the package."""

import gzip
from pathlib import Path

from cod_lib.storage.reading.arff_files import parse_arff
from cod_lib.tasks.task import Task

BUNDLE = Path(__file__).parent / "data"
PAPER_TASKS = sorted(path.name.split(".")[0] for path in BUNDLE.glob("*.arff.gz"))


def load_bundled(name: str, origin: str = "bundled") -> Task:
    text = gzip.decompress((BUNDLE / f"{name}.arff.gz").read_bytes()).decode()
    table = parse_arff(text, name).frame.reset_index(drop=True)
    return Task(name, table.drop(columns="class"), table["class"], origin)
