import gc
import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from cod_lib.cli import forking, main
from tests.builders import unrendered

gc.set_threshold(50_000)
settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Whatever runs `cod` or `papermill` through `command` may start kernels."""
    for item in items:
        if "command" in getattr(item, "fixturenames", []):
            item.add_marker("kernel")


def pytest_collection_finish():
    """Or the garbage collector would go through all the imported modules, again and again."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def openml_stays_on_loopback(tmp_path_factory):
    """No test, nor any process that it starts, may reach the live server or the user's cache."""
    home = tmp_path_factory.mktemp("openml_home")
    (home / "openml").mkdir()
    (home / "openml" / "config").write_text("server = http://127.0.0.1:1/api/v1/xml\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(home))
        patch.setenv("OPENML_CACHE_DIR", str(home / "cache"))
        patch.delenv("JPY_SESSION_NAME", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Idle BLAS and OpenMP threads spin, and slow the other tests. Child processes keep theirs."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def in_process(monkeypatch):
    """For tests of what is fitted, not of where: each worker takes seconds to start."""
    from cod_lib.experiment import cross_validation
    from cod_lib.experiment.fitting.job import run_job

    def work(jobs, tasks, *_):
        yield from ((job, run_job(job, tasks[job.task])) for job in jobs)

    monkeypatch.setattr(cross_validation, "work_locally", work)


@pytest.fixture
def no_pictures(monkeypatch):
    """For tests that write many reports and look at none: drawing is most of a report's time."""
    monkeypatch.setattr("cod_lib.toolkit.report.page.draw", lambda result, name: None)


@pytest.fixture
def blank_pictures():
    with unrendered():
        yield


@pytest.fixture(scope="session", autouse=True)
def forked_kernels(openml_stays_on_loopback, tmp_path_factory):
    """One fork server for all the tests, so that a notebook starts in a fraction of a second.

    Yields a folder for JUPYTER_PATH, through which papermill's own command finds that server too.
    """
    folder, environment = tmp_path_factory.mktemp("jupyter"), dict(os.environ)
    kernel = {"argv": ["python", "-f", "{connection_file}"], "language": "python"}
    kernel["metadata"] = {"kernel_provisioner": {"provisioner_name": forking.PROVISIONER}}
    (folder / "kernels/python3").mkdir(parents=True)
    (folder / "kernels/python3/kernel.json").write_text(json.dumps(kernel))
    with forking.serving():
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        yield folder if forking.is_serving.is_set() else None


@pytest.fixture(scope="session")
def command(forked_kernels, tmp_path_factory):
    """Run `cod` or `papermill`. Given variables for its environment, it gets a process of its own.

    Otherwise it runs in this one, which saves seconds of importing.
    """

    scratch = str(tmp_path_factory.getbasetemp())

    def run(program, *arguments, cwd=None, **environment):
        arguments = list(map(str, arguments))
        if environment or not forked_kernels:
            return subprocess.run(
                [sys.executable, "-m", {"cod": "cod_lib"}.get(program, program), *arguments],
                cwd=cwd,
                env={**os.environ, **environment},
                capture_output=True,
                text=True,
                timeout=900,
            )
        # A process of its own would not know the modules that other tests have written.
        for name, module in list(sys.modules.items()):
            if "." not in name and scratch in str(getattr(module, "__file__", "")):
                del sys.modules[name]
        out, err = io.StringIO(), io.StringIO()
        with pytest.MonkeyPatch.context() as patch, redirect_stdout(out), redirect_stderr(err):
            patch.chdir(cwd or ".")
            patch.setattr(sys, "path", list(sys.path))
            patch.setenv("JUPYTER_PATH", str(forked_kernels))
            status = main(arguments) if program == "cod" else papermill_status(arguments)
        for module in Path(cwd).glob("*.py") if cwd else []:  # a user's models
            sys.modules.pop(module.stem, None)
        return subprocess.CompletedProcess(arguments, status, out.getvalue(), err.getvalue())

    return run


def papermill_status(arguments):
    from papermill import PapermillExecutionError
    from papermill.cli import papermill

    try:
        papermill.main(
            [*arguments, "--no-progress-bar", "--log-level", "ERROR"], standalone_mode=False
        )
    except PapermillExecutionError as error:
        print(error, file=sys.stderr)
        return 1
    return 0
