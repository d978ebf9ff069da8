"""A real scheduler and real workers, on loopback, in a folder that shares nothing with ours."""

import importlib
import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest
from dask import config
from distributed import LocalCluster
from sklearn.naive_bayes import GaussianNB

from cod_lib import InputError, load_task
from cod_lib.experiment import Run, run_experiment
from cod_lib.experiment.fitting import dask_cluster
from cod_lib.experiment.models.naming import make_algorithms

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
WORKER = ["worker", "--nthreads", "1", "--no-nanny"]


def cross_validate(tasks, models, folder, **options):
    (run := Run(folder)).save_tasks(tasks)
    return run_experiment(run, tasks, models, **options)


def start_dask(*arguments, cwd=None):
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-m", "dask", *arguments, *loopback]
    return subprocess.Popen(command, cwd=cwd, stderr=subprocess.DEVNULL)


@pytest.fixture
def dask(tmp_path, monkeypatch):
    elsewhere, processes = tmp_path / "elsewhere", []
    elsewhere.mkdir()

    def start(*arguments):
        processes.append(start_dask(*arguments, "--scheduler-file", "s.json", cwd=elsewhere))
        return processes[-1]

    start("scheduler", "--port", "0")
    start(*WORKER)
    with monkeypatch.context() as patch:
        patch.setenv("DOOMED", "1")
        doomed = start(*WORKER)
    try:
        from distributed import Client

        with Client(scheduler_file=elsewhere / "s.json", timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield json.loads((elsewhere / "s.json").read_text())["address"], doomed
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_results_are_identical_though_a_worker_is_killed(dask, tmp_path, monkeypatch, in_process):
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
        done = cross_validate(tasks, models, tmp_path / name, folds=2, **where)
        assert done.failures == []
        stores[name] = {
            f.relative_to(tmp_path / name): f.read_bytes() for f in (tmp_path / name).rglob("*.npz")
        }
    assert doomed.wait(timeout=10) == -9
    assert len(stores["remote"]) == 60
    assert stores["remote"] == stores["local"]
    assert sorted(sent) == ["iris", "sthear"]


def test_a_cluster_that_goes_away_is_named(tmp_path, monkeypatch):
    with on_loopback(n_workers=0, processes=False, protocol="tcp", silence_logs=50) as cluster:
        monkeypatch.setattr(dask_cluster, "_SECONDS_BETWEEN_LOOKS", 0.2)
        monkeypatch.setattr(dask_cluster, "_SECONDS_TO_CONNECT", 2)
        monkeypatch.setattr(dask_cluster, "announce", lambda text: cluster.close())
        where = {"scheduler": cluster.scheduler_address, "repeats": 1, "folds": 2}
        with pytest.raises(InputError, match=r"The cluster at .* failed"):
            cross_validate([load_task("iris")], {"it": GaussianNB()}, tmp_path, **where)


def test_an_absent_scheduler_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(dask_cluster, "_SECONDS_TO_CONNECT", 1)
    with pytest.raises(InputError, match=r"No Dask scheduler answers at tcp://127\.0\.0\.1:1\b"):
        cross_validate(
            [load_task("iris")],
            make_algorithms("NB"),
            tmp_path,
            scheduler="tcp://127.0.0.1:1",
        )


def on_loopback(**options):
    return LocalCluster(host="127.0.0.1", dashboard_address=None, threads_per_worker=1, **options)


@contextmanager
def one_worker(cluster):
    """Restarted whenever it dies. Dask's nanny gives up on one that dies soon after it starts."""
    over = threading.Event()

    def supervise():
        while not over.is_set():
            with start_dask(*WORKER, cluster.scheduler_address) as worker:
                while worker.poll() is None and not over.wait(0.05):
                    pass
                worker.kill()

    (supervisor := threading.Thread(target=supervise)).start()
    try:
        yield
    finally:
        over.set()
        supervisor.join()


def test_only_the_model_that_kills_workers_is_blamed(tmp_path):
    class Killer(GaussianNB):
        def fit(self, X, y):
            os.kill(os.getpid(), 9)

    models = {
        "before": GaussianNB(),
        "killer": Killer(),
        "after": GaussianNB(),
        "last": GaussianNB(),
    }
    # The first death condemns whatever is on the worker, and everything is queued there.
    strict = {"allowed-failures": 0, "worker-saturation": float("inf")}
    strictly = config.set({f"distributed.scheduler.{k}": v for k, v in strict.items()})
    with strictly, on_loopback(n_workers=0, silence_logs=50) as cluster, one_worker(cluster):
        where = {"scheduler": cluster.scheduler_address, "repeats": 2, "folds": 2}
        done = cross_validate([load_task("iris")], models, tmp_path, **where)
    assert [failure["algorithm"] for failure in done.failures] == ["killer"] * 2
    assert done.fits_computed == 3 * 2 * 2


def test_without_workers_it_says_that_it_waits_and_an_adaptive_cluster_then_sends_one(
    tmp_path, monkeypatch
):
    said = []
    with on_loopback(n_workers=0, processes=False, protocol="tcp") as workers:

        def hear(text):
            said.append(text)
            threading.Thread(target=workers.adapt, kwargs={"minimum": 0, "maximum": 1}).start()

        monkeypatch.setattr(dask_cluster, "_SECONDS_BETWEEN_LOOKS", 0.2)
        monkeypatch.setattr(dask_cluster, "announce", hear)
        where = {"scheduler": workers.scheduler_address, "repeats": 1, "folds": 2}
        done = cross_validate([load_task("iris")], {"it": GaussianNB()}, tmp_path, **where)
    assert (done.failures, done.fits_computed) == ([], 2)
    assert "waiting" in said[0]
