import os
import subprocess
import sys

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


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


@pytest.fixture(scope="session")
def command():
    """Run `cod` or `papermill` in a process of its own, as a user does."""

    def run(program, *arguments, cwd=None, **environment):
        module = {"cod": "cod_lib"}.get(program, program)
        return subprocess.run(
            [sys.executable, "-m", module, *map(str, arguments)],
            cwd=cwd,
            env={**os.environ, **environment},
            capture_output=True,
            text=True,
            timeout=900,
        )

    return run
