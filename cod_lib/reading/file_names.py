"""Names for what was read, taken from the paths of its files and folders."""

from collections.abc import Iterable
from pathlib import Path


def file_stem(path: str | Path) -> str:
    return Path(str(path).removesuffix(".gz").removesuffix(".GZ")).stem


def folder_names(folders: Iterable[Path]) -> list[str]:
    """What tells them apart: s1 and s2, for runs/s1/tables and runs/s2/tables."""
    paths = [folder.resolve().parts for folder in folders]
    for end in (0, -1):
        while min(map(len, paths)) > 1 and len({path[end] for path in paths}) == 1:
            paths = [path[:-1] if end else path[1:] for path in paths]
    return ["/".join(path) for path in paths]
