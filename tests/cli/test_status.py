"""The exit status says what was completed, whatever becomes of the streams and the kernels."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from cod_lib.cli import cod_init, main

COD = [sys.executable, "-m", "cod_lib"]
GATE = ["diff", "p.csv", "--truth", "y", "--old", "a", "--new", "b", "--fail-above"]
RUN = ["run", "--notebooks", "own", "--out", "out"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.csv").write_text("y,a,b\nx,x,z\nz,z,z\n")
    return tmp_path


def write_notebook(folder, *sources):
    """The only one of a run. It begins the record, as notebook 01 would."""
    first = [
        ("out = tasks = algorithms = None", ["parameters"]),
        ("from cod_lib.experiment import Run; Run(out).begin({})", []),
    ]
    blank = {"cell_type": "code", "outputs": [], "execution_count": None}
    cells = [
        {**blank, "id": str(number), "source": source, "metadata": {"tags": tags}}
        for number, (source, tags) in enumerate([*first, *((source, []) for source in sources)])
    ]
    metadata = {"kernelspec": {"name": "python3", "display_name": "3", "language": "python"}}
    notebook = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    (folder / "own").mkdir()
    (folder / "own/01_own.ipynb").write_text(json.dumps(notebook))
    return [*RUN, "--tasks", "iris", "--algorithms", "LDA"]


def is_finished(folder):
    return json.loads((folder / "out/run.json").read_text())["finished"]


@pytest.fixture
def unread_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe:
        yield pipe


@pytest.mark.parametrize(
    ("gap", "count", "status", "words"),
    [
        ("x,x,", 990, 3, "990 of 1,000 cases have an answer from a and none from b"),
        ("x,x,", 40, 3, "broken may be 0.04"),
        ("x,,x", 990, 2, "--missing drop kept only 10 of 1,000 cases"),
        ("x,,", 990, 2, "--missing drop kept only 10 of 1,000 cases"),
        ("x,x,", 20, 0, "Left out"),
        ("x,,x", 300, 0, "Left out"),
    ],
)
def test_dropping_cases_is_no_way_through_the_gate(folder, capsys, gap, count, status, words):
    rows = ["y,a,b", *["x,x,x", "z,z,z"] * (500 - count // 2), *[gap] * count]
    (folder / "p.csv").write_text("\n".join(rows))
    assert main([*GATE, "broken=0.03", "--missing", "drop"]) == status
    assert words in capsys.readouterr().err


@pytest.mark.parametrize("part", ["fold", "task"])
def test_the_gate_counts_every_case_alike_in_parts_of_any_size(folder, capsys, part):
    small = [f"{label},{label},{label},{n}" for n in range(1, 5) for label in "xz" * 5]
    rows = [f"y,a,b,{part}", *["x,x,z,0"] * 100, *["z,z,z,0"] * 860, *small]
    (folder / "p.csv").write_text("\n".join(rows))
    assert main([*GATE, "broken=0.03"]) == 3
    assert "broken is 0.1," in capsys.readouterr().err


@pytest.mark.parametrize("streams", [["stdout"], ["stdout", "stderr"]])
@pytest.mark.parametrize(("limit", "status"), [("broken=0.03", 3), ("broken=0.6", 0), ("x=1", 2)])
def test_a_reader_that_has_gone_changes_no_status(monkeypatch, unread_pipe, streams, limit, status):
    for name in streams:
        monkeypatch.setattr(sys, name, unread_pipe)
    assert main([*GATE, limit, "--json"]) == status


@pytest.mark.parametrize(
    ("arguments", "status"), [([*GATE, "broken=0.03"], 3), ([*GATE, "broken=1"], 2), (["-h"], 2)]
)
def test_output_that_is_lost_to_a_full_disk_is_no_success(capsys, monkeypatch, arguments, status):
    with open("/dev/full", "w") as full, monkeypatch.context() as patch:  # noqa: PTH123
        patch.setattr(sys, "stdout", full)
        assert main(arguments) == status
    assert "Cannot write the output: No space left" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (BrokenPipeError(32, "Broken pipe"), 1, "another process"),
        (EOFError("unexpected EOF"), 1, "another process"),
        (PermissionError(13, "Permission denied", "x.csv"), 2, "x.csv: Permission denied"),
    ],
)
def test_an_error_from_elsewhere_is_not_laid_to_the_output(
    monkeypatch, capsys, error, status, words
):
    def fail(args, options):
        raise error

    monkeypatch.setattr(cod_init, "main", fail)
    assert main(["init", "copies"]) == status
    assert words in capsys.readouterr().err


def test_a_models_module_that_exits_as_it_is_imported(folder, monkeypatch, capsys):
    (folder / "script.py").write_text("import sys; sys.exit(0)")
    monkeypatch.syspath_prepend(folder)
    assert main(["run", "--tasks", "iris", "--algorithms", "NB", "script.Model"]) != 0
    assert "exit" in capsys.readouterr().err.lower()


def test_a_run_completes_with_its_streams_closed_or_unread(folder, unread_pipe):
    progress = "from cod_lib.experiment.fitting.progress import announce; announce('Fitting.')"
    closed = ["sh", "-c", 'exec "$@" <&- >&-', "sh"]
    done = subprocess.run([*closed, *COD, *write_notebook(folder, progress)], stderr=unread_pipe)
    assert (done.returncode, is_finished(folder)) == (0, True)


def test_a_cell_that_exits_is_a_failure(folder, capsys):
    assert main(write_notebook(folder, "import sys; sys.exit()", "print('never')")) == 1
    assert "01_own failed with SystemExit" in capsys.readouterr().err
    assert not is_finished(folder)
    assert "never" in (folder / "out/notebooks/01_own.ipynb").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="Only there are kernels forked.")
def test_the_process_that_starts_kernels_is_killed(folder, monkeypatch):
    """While it imports, with the command waiting for it. It is the first child to do that."""
    (folder / "seaborn.py").write_text("import os, time; time.sleep(2); os.kill(os.getpid(), 9)")
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    done = subprocess.run([*COD, *write_notebook(folder)], capture_output=True, text=True)
    assert done.returncode == 1
    assert "The kernel of 01_own could not be started" in done.stderr
    assert "Traceback" not in done.stderr


def test_the_deadline_is_checked_first(capsys):
    assert main(["run", "--tasks", "openml:1", "--deadline", "0"]) == 2
    assert "--deadline must be" in capsys.readouterr().err


def test_main_works_from_a_thread_and_restores_the_callers_handler(tmp_path):
    def own_handler(*_):
        raise AssertionError

    arguments = ["init", str(tmp_path)]
    usual = signal.signal(signal.SIGTERM, own_handler)
    try:
        with ThreadPoolExecutor(1) as threads:
            assert threads.submit(main, arguments).result() == 0
        assert main(arguments) == 0
        assert signal.getsignal(signal.SIGTERM) is own_handler
    finally:
        signal.signal(signal.SIGTERM, usual)
