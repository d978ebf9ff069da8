"""Execute notebooks through papermill."""

import json
import logging
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
import papermill
import psutil
from nbclient.exceptions import DeadKernelError
from papermill.iorw import local_file_io_cwd

from cod_lib.cli.forking import USERS_CODE
from cod_lib.cli.kernels import ThisPython, kernel_config
from cod_lib.cli.messages import IncompleteError
from cod_lib.cli.notebook_files import Notebook, packaged_notebooks
from cod_lib.core import InputError, InputWarning, warn
from cod_lib.experiment.fitting.progress import is_progress
from cod_lib.experiment.run import Run
from cod_lib.reading.private import SHORTEST_SECRET, public, secrets_in

_TRY_AGAIN = "The same command goes on from here."
_NOT_FROM_HERE = "--IPKernelApp.ignore_cwd=True"
_MOST_PRINTED = 20_000  # characters in one cell


def execute(
    notebooks: Sequence[Notebook],
    parameters: Mapping[str, Any],
    run: Run,
    at_once: int = 1,
    meanwhile: Callable[[], object] = lambda: None,
) -> None:
    """Execute notebooks, each with those of the parameters that it declares, and save them.

    They run in threads, where the notebook client leaves signals to us. Its own handling of
    Ctrl-C marks cells as completed that never ran.
    """
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    strangers = set(psutil.Process().children(recursive=True))
    # Each thread has papermill go back to the folder it last knew, which must be this one.
    with local_file_io_cwd(), ThreadPoolExecutor(at_once) as threads:
        stopped = threading.Event()
        futures = [
            threads.submit(_timed, notebook, parameters, run, stopped) for notebook in notebooks
        ]
        try:
            meanwhile()
            for future in futures:
                while not future.done():
                    wait([future], timeout=0.5)  # an endless wait is deaf to Ctrl-C on Windows
                future.result()
        except BaseException:
            stopped.set()
            while not all(future.done() for future in futures):  # a kernel may be just starting
                for process in set(psutil.Process().children(recursive=True)) - strangers:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
                wait(futures, timeout=0.2)
            raise


def _timed(
    notebook: Notebook, parameters: Mapping[str, Any], run: Run, stopped: threading.Event
) -> None:
    if stopped.is_set():
        return
    start = time.monotonic()
    try:
        _execute(notebook, parameters, run)
        run.mark_executed(notebook.stem)
    except BaseException:
        stopped.set()
        raise
    sys.stderr.write(f"{notebook.stem} took {time.monotonic() - start:.0f} s\n")


def _execute(notebook: Notebook, parameters: Mapping[str, Any], run: Run) -> None:
    # papermill reads braces in a path as a template, so it only ever sees a temporary copy.
    with tempfile.TemporaryDirectory() as scratch:
        copy, cause = Path(scratch, "notebook.ipynb"), ""
        copy.write_bytes(notebook.path.read_bytes())
        # Ours leave nothing open, and a gentle end waits seconds for joblib's helper processes.
        is_ours = notebook.path.parent == packaged_notebooks()
        ending = "immediate" if is_ours else "graceful"
        local = [] if is_ours else [USERS_CODE]
        try:
            papermill.execute_notebook(
                copy,
                copy,
                {name: value for name, value in parameters.items() if name in notebook.parameters},
                kernel_name="python3",
                progress_bar=False,
                request_save_on_cell_execute=False,
                shutdown_kernel=ending,
                kernel_manager_class=ThisPython,
                # The client interrupts a kernel to shut it down, which the kernel may log.
                extra_arguments=["--IPKernelApp.log_level=CRITICAL", _NOT_FROM_HERE, *local],
                config=kernel_config(scratch),
            )
        except DeadKernelError:
            raise IncompleteError(
                f"The kernel of {notebook.stem} died, or the process that started it did, "
                f"perhaps for lack of memory. {_TRY_AGAIN}"
            ) from None
        except (RuntimeError, ConnectionError, EOFError) as error:  # from it, or the fork server
            raise IncompleteError(
                f"The kernel of {notebook.stem} could not be started ({error}). {_TRY_AGAIN}"
            ) from None
        except papermill.PapermillExecutionError as error:
            if error.ename == InputError.__name__:
                raise InputError(error.evalue) from None
            cause = f"{error.ename}: {error.evalue}"
        executed = nbformat.read(copy, as_version=4)
    outputs = [shown for cell in executed.cells for shown in cell.get("outputs", [])]
    run.save(name := f"notebooks/{notebook.path.name}", _reproducible_bytes(executed, parameters))
    # papermill takes a SystemExit without a status for success.
    if cause or any(shown.get("ename") == "SystemExit" for shown in outputs):
        raise IncompleteError(
            f"{notebook.stem} failed with {cause or 'SystemExit: a cell called sys.exit().'}\n"
            f"The traceback is in {run.folder / name}."
        )
    for message in filter(None, (_note(shown, InputWarning.__name__) for shown in outputs)):
        warn(message)


def _note(shown: Mapping[str, Any], kind: str) -> str:
    """The text of one of our notes, if this output is one of that kind."""
    about = shown.get("metadata", {}).get("cod_lib", {})
    return about["message"] if about.get("kind") == kind else ""


def _reproducible_bytes(notebook: nbformat.NotebookNode, parameters: Mapping[str, Any]) -> bytes:
    """The notebook without clock times, paths, secrets and random ids. Equal runs are equal."""
    notebook.metadata.pop("papermill", None)
    for number, cell in enumerate(notebook.cells):
        if "outputs" in cell:  # the kernel echoes the terminal's lines of progress
            cell.outputs = [s for s in cell.outputs if not is_progress(s.get("text", ""))]
            _shorten(cell.outputs)
        if "injected-parameters" in cell.metadata.get("tags", []):
            cell.source = public(cell.source)
        for shown in cell.get("outputs", []):
            if line := _note(shown, "stop"):
                cell = nbformat.v4.new_markdown_cell(f"*{line}*")
                notebook.cells[number:] = [cell]
        cell.id = f"cell-{number}"
        cell.metadata.pop("papermill", None)
        cell.metadata.pop("execution", None)
    text = nbformat.writes(notebook)
    for secret in (own for own in secrets_in(str(parameters)) if len(own) >= SHORTEST_SECRET):
        text = text.replace(json.dumps(secret, ensure_ascii=False)[1:-1], "***")
    return (text + "\n").encode()


def _shorten(outputs: list[nbformat.NotebookNode]) -> None:
    """Of all that a cell printed, keep the head and the tail."""
    printed = [own for own in outputs if own.output_type == "stream"]
    if len(text := "".join(own.text for own in printed)) > _MOST_PRINTED:
        half, gap = _MOST_PRINTED // 2, f"[{len(text) - _MOST_PRINTED:,} characters are left out]"
        printed[0].text = f"{text[:half]}\n{gap}\n{text[-half:]}"
        outputs[:] = [own for own in outputs if own.output_type != "stream" or own is printed[0]]
