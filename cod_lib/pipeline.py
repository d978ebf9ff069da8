"""Execute notebooks through papermill."""

import logging
import os
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from traitlets import default
from traitlets.config import Config

from cod_lib.errors import InputError
from cod_lib.files import write_atomically


class NotebookError(Exception):
    """A cell raised something other than an InputError."""


class _ThisPython(AsyncKernelManager):
    """Runs the current interpreter, whichever one the user's `python3` kernelspec names."""

    @default("kernel_spec_manager")
    def _without_kernelspecs(self) -> KernelSpecManager:
        return KernelSpecManager(kernel_dirs=[])


def packaged_notebooks() -> Path:
    """The notebooks' folder: inside an installed package, or beside it in a checkout."""
    package = Path(__file__).parent
    return (
        package / "notebooks" if (package / "notebooks").is_dir() else package.parent / "notebooks"
    )


def execute_all(notebooks: Sequence[Path], parameters: Mapping[str, Any], folder: Path) -> None:
    """Execute the notebooks in order, giving each the parameters that it declares."""
    logging.getLogger("papermill").setLevel(logging.ERROR)
    for notebook in notebooks:
        start = time.monotonic()
        print(f"{notebook.stem} ...", file=sys.stderr, flush=True)
        _execute(notebook, parameters, folder / notebook.name)
        print(f"{notebook.stem} took {time.monotonic() - start:.0f} s", file=sys.stderr, flush=True)


def _execute(notebook: Path, parameters: Mapping[str, Any], executed: Path) -> None:
    # papermill reads braces in a path as a template, so it only ever sees a temporary copy.
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "notebook.ipynb")
        copy.write_bytes(notebook.read_bytes())
        declared = papermill.inspect_notebook(copy)
        try:
            papermill.execute_notebook(
                copy,
                copy,
                {name: value for name, value in parameters.items() if name in declared},
                kernel_name="python3",
                progress_bar=False,
                request_save_on_cell_execute=False,
                kernel_manager_class=_ThisPython,
                config=_kernel_config(scratch),
            )
        except papermill.PapermillExecutionError as error:
            if error.ename == InputError.__name__:
                raise InputError(error.evalue) from None
            raise NotebookError(
                f"{notebook.stem} failed with {error.ename}: {error.evalue}\n"
                f"The traceback is in {executed}."
            ) from None
        finally:
            write_atomically(executed, _without_incidentals(copy))


def _kernel_config(scratch: str) -> Config:
    """Local sockets in place of unencrypted TCP, where the system has them."""
    sockets = str(Path(scratch, "k"))
    usable = os.name == "posix" and len(sockets) < 100  # a socket's path is limited
    return Config({"KernelManager": {"transport": "ipc", "ip": sockets}} if usable else {})


def _without_incidentals(path: Path) -> bytes:
    """The notebook without clock times, paths and random ids: equal runs give equal files."""
    notebook = nbformat.read(path, as_version=4)
    notebook.metadata.pop("papermill", None)
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        cell.metadata.pop("papermill", None)
        cell.metadata.pop("execution", None)
    return (nbformat.writes(notebook) + "\n").encode()
