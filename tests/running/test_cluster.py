"""A real scheduler and real workers, on loopback, in a folder that shares nothing with ours."""

import importlib
import json
import subprocess
import sys

import pytest

from cod_lib import InputError, load_task
from cod_lib.models import make_algorithms
from cod_lib.running import cluster, cross_validate
from cod_lib.store import Store

# The first fit on a worker that was started with DOOMED set kills that worker.
MODEL = """
import os
from sklearn.naive_bayes import GaussianNB
class Fatal(GaussianNB):
    def fit(self, X, y):
        if os.environ.get("DOOMED"):
            os.kill(os.getpid(), 9)
        return super().fit(X, y)
"""


@pytest.fixture
def dask(tmp_path, monkeypatch):
    elsewhere, processes = tmp_path / "elsewhere", []
    elsewhere.mkdir()

    def start(*arguments):
        common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *common, "--scheduler-file", "s.json"]
        processes.append(subprocess.Popen(command, cwd=elsewhere, stderr=subprocess.DEVNULL))
        return processes[-1]

    start("scheduler", "--port", "0")
    start("worker", "--nthreads", "1", "--no-nanny")
    with monkeypatch.context() as patch:
        patch.setenv("DOOMED", "1")
        doomed = start("worker", "--nthreads", "1", "--no-nanny")
    try:
        from distributed import Client

        with Client(scheduler_file=elsewhere / "s.json", timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield json.loads((elsewhere / "s.json").read_text())["address"], doomed
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_results_are_identical_though_a_worker_is_killed(dask, tmp_path, monkeypatch):
    address, doomed = dask
    (tmp_path / "only_here.py").write_text(MODEL)
    monkeypatch.syspath_prepend(tmp_path)
    models = make_algorithms(["MLP", "wJ48", importlib.import_module("only_here").Fatal()])
    tasks = [load_task("iris"), load_task("sthear")]

    sent, send = [], type(tasks[0]).__reduce_ex__
    stores = {}
    for name, where in [("local", {"jobs": 1}), ("remote", {"scheduler": address})]:
        sent.clear()
        monkeypatch.setattr(
            type(tasks[0]), "__reduce_ex__", lambda t, p: sent.append(t.name) or send(t, p)
        )
        done = cross_validate(tasks, models, Store(tmp_path / name), repeats=10, folds=2, **where)
        assert done.failures == []
        stores[name] = {
            f.relative_to(tmp_path / name): f.read_bytes() for f in (tmp_path / name).rglob("*.npz")
        }
    assert doomed.wait(timeout=10) == -9
    assert len(stores["remote"]) == 60
    assert stores["remote"] == stores["local"]
    assert sorted(sent) == ["iris", "sthear"]


def test_an_absent_scheduler_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 1)
    with pytest.raises(InputError, match=r"No Dask scheduler answers at tcp://127\.0\.0\.1:1\b"):
        cross_validate(
            [load_task("iris")],
            make_algorithms("NB"),
            Store(tmp_path),
            scheduler="tcp://127.0.0.1:1",
        )
