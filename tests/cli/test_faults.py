"""`cod run` when it is stopped, crowded or short of disk. Each fault really happens."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import cod_lib
from cod_lib.cli import main
from tests.builders import copy_notebooks, unrendered

pytestmark = [pytest.mark.xdist_group("faults"), pytest.mark.usefixtures("blank_pictures")]

# In its second repeat, it stalls while "hold" exists: a signal finds it mid-run.
# The names are computed, or those files would count as the model's inputs.
MODEL = """
import pathlib, time
from sklearn.naive_bayes import GaussianNB
class Slow(GaussianNB):
    fits = []
    def fit(self, X, y):
        self.fits.append(1)
        while len(self.fits) > 4 and pathlib.Path("HOLD".lower()).exists():
            pathlib.Path("STALLED".lower()).touch()
            time.sleep(0.05)
        return super().fit(X, y)
"""
RUN = "run --notebooks few --tasks iris --repeats 2 --folds 3 --jobs 1"
RUN += " --algorithms sklearn.tree.ExtraTreeClassifier mine.Slow"  # the first depends on its seed


def tables(out):
    return {file.name: file.read_bytes() for file in (out / "tables").iterdir()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A user's folder, with the notebooks up to the matrix."""
    folder = tmp_path_factory.mktemp("faults")
    (folder / "mine.py").write_text(MODEL)
    copy_notebooks(folder / "few", 1, 2, 3)
    return folder


def start(folder, out, **options):
    command = [sys.executable, "-m", "cod_lib", *RUN.split(), "--out", out]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True, **options)


def heed_interrupts():
    """A shell's background job inherits that they are ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture(scope="module")
def undisturbed(folder, command):
    with unrendered():
        done = command("cod", *RUN.split(), "--out", "calm", cwd=folder)
    assert done.returncode == 0, done.stderr
    return tables(folder / "calm")


def test_three_kinds_of_stop_leave_nothing_running_and_the_run_resumes(
    folder, undisturbed, command
):
    (folder / "hold").touch()
    for stop, status in [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]:
        (folder / "stalled").unlink(missing_ok=True)
        for file in folder.glob("out/predictions/iris/Slow/*"):
            file.unlink()  # so that it reaches its second repeat again
        process = start(folder, "out", start_new_session=True, preexec_fn=heed_interrupts)
        wait_until((folder / "stalled").exists)
        family = psutil.Process(process.pid).children(recursive=True)
        assert len(family) >= 2  # a kernel and a worker
        if stop == signal.SIGINT:
            second = command("cod", *RUN.split(), "--out", "out", cwd=folder)
            assert (second.returncode, "Another run is using" in second.stderr) == (2, True)
            os.killpg(process.pid, stop)  # as a terminal does
        else:
            process.send_signal(stop)
        assert process.wait(timeout=60) == status
        wait_until(lambda family=family: not any(map(is_alive, family)), seconds=30)
        assert "Traceback" not in process.communicate()[1]
        assert json.loads((folder / "out" / "run.json").read_text())["finished"] is False
    (folder / "hold").unlink()
    assert command("cod", *RUN.split(), "--out", "out", cwd=folder).returncode == 0
    record = json.loads((folder / "out" / "run.json").read_text())
    assert (record["finished"], record["fits_computed"], record["fits_reused"]) == (True, 3, 9)
    assert tables(folder / "out") == undisturbed


def test_a_failed_learner_gives_status_1_and_the_rest_completes(folder, undisturbed, command):
    shutil.copytree(folder / "calm", folder / "failing")
    flags = ["--algorithms", "bad=sklearn.svm.SVC(C=-1)", "--out", "failing"]
    done = command("cod", *RUN.split(), *flags, cwd=folder)
    assert done.returncode == 1
    assert "bad failed on iris: InvalidParameterError" in done.stderr
    assert tables(folder / "failing") == undisturbed
    assert "bad failed on iris" in (folder / "failing" / "report.html").read_text()


def test_a_write_that_finds_no_room_keeps_the_old_file(tmp_path):
    (tmp_path / "t.csv").write_text("old")
    code = (
        "import pathlib, cod_lib.storage.files as f;"
        "f.write_atomically(pathlib.Path('t.csv'), bytes(9000))"
    )
    done = subprocess.run(
        [sys.executable, "-B", "-c", code],
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        capture_output=True,
        text=True,
    )
    assert "InputError: Cannot write t.csv: File too large" in done.stderr
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"t.csv": "old"}


def test_a_users_notebooks_are_never_overwritten(tmp_path, capsys):
    copies = tmp_path / "notebooks"
    assert main(["init", str(copies)]) == 0
    edited = next(copies.iterdir())
    edited.write_text("my work")
    assert main(["init", str(copies)]) == 2
    assert main(["run", "--tasks", "iris", "--out", str(tmp_path)]) == 2
    assert "would overwrite" in capsys.readouterr().err
    assert edited.read_text() == "my work"


def test_a_folder_that_is_deleted_mid_run(folder):
    (folder / "hold").touch()
    (folder / "stalled").unlink(missing_ok=True)
    process = start(folder, "doomed")
    wait_until((folder / "stalled").exists)
    shutil.rmtree(folder / "doomed")
    (folder / "hold").unlink()
    last_line = process.communicate()[1].splitlines()[-1]
    assert (process.returncode, "doomed/run.json has gone" in last_line) == (2, True)


def test_no_room_for_papermills_own_files(folder):
    limit = (resource.RLIMIT_FSIZE, (4096, 4096))
    process = start(folder, "cramped", preexec_fn=lambda: resource.setrlimit(*limit))
    (message,) = process.communicate()[1].splitlines()
    assert (process.returncode, "File too large" in message) == (2, True)


def test_standard_output_that_is_full_or_cannot_encode_a_name(tmp_path, command):
    (tmp_path / "p.csv").write_text("森林,b\nx,x\nx,y\ny,y\n")
    done = command("cod", "distance", "p.csv", cwd=tmp_path, PYTHONIOENCODING="ascii")
    assert done.stdout.startswith("algorithm,\\u68ee\\u6797,b\n")
    with Path("/dev/full").open("w") as full:
        arguments = [sys.executable, "-m", "cod_lib", "distance", "p.csv"]
        done = subprocess.run(
            arguments, cwd=tmp_path, stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert done.stderr == "cod: Cannot write the output: No space left on device.\n"
    assert done.returncode == 2


def test_learners_run_with_nowhere_to_keep_compiled_code(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(cod_lib.__file__).parent, tmp_path / "cod_lib", ignore=ignored)
    (tmp_path / "cod_lib/learners/__pycache__").touch()  # no folder can be made, even by root
    fitted = "cod_lib.make_algorithm('w1NN').fit([[0], [9]], [4, 5])"
    code = f"import cod_lib; print({fitted}.predict([[8]]))"
    homeless = {"HOME": os.devnull, "PATH": os.environ["PATH"]}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=homeless)
    assert printed == b"[5]\n"
