"""Wherever the work stops, `run.json` describes what is in the folder, and a retry succeeds."""

import errno
import hashlib
import json
import shutil
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

from cod_lib import InputError, compare, compare_predictions, load_predictions
from cod_lib.cli import main
from cod_lib.cli.batch import fill_and_analyse
from cod_lib.cli.cod_scores import _publish
from cod_lib.cli.notebook_files import numbered_notebooks, packaged_notebooks
from cod_lib.core import overall_cod
from cod_lib.experiment.run import Run
from cod_lib.storage.files import table_file
from cod_lib.storage.task_files import unpack

pytestmark = [
    pytest.mark.usefixtures("in_process", "no_pictures"),
    pytest.mark.filterwarnings("ignore:The.* went"),
]


@contextmanager
def before_each_change(hook):
    """Call `hook` before a file is put in place or deleted, which is all that changes a folder."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "unlink"):

            def hooked(path, *arguments, usual=getattr(Path, name), **options):  # noqa: B008
                if arguments or not path.name.startswith("."):
                    hook()
                return usual(path, *arguments, **options)

            patch.setattr(Path, name, hooked)
        yield


def failing_from(step):
    """Nothing can be tidied up afterwards, so a kill at that step leaves the same folder."""
    steps = count()

    def hook():
        if next(steps) >= step:
            raise OSError(errno.ENOSPC, "No space left on device")

    return before_each_change(hook)


def state(folder):
    """The record, but for what depends on the way there, and the names of the files."""
    record = Run(folder).record
    varying = ("seconds", "fits_computed", "fits_reused")
    files = [path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*.*")]
    return (
        {key: value for key, value in record.items() if key not in varying},
        sorted(name for name in files if not name.startswith(("predictions/", "run.json"))),
    )


def assert_described(folder, *finished_records):
    """Our files are all known, and those that count as results go with the predictions."""
    (record, files), run = state(folder), Run(folder)
    pending = record.pop("pending", {})
    assert set(record["outputs"]) <= set(files) <= {*record["outputs"], *pending}
    for name in files:
        digest = hashlib.sha256((folder / name).read_bytes()).hexdigest()[:16]
        assert digest in pending.get(name, [record["checksums"].get(name)])
    assert not record["finished"] or record in finished_records
    for name, entry in record.get("tasks", {}).items():
        unpack(folder, name, entry)  # raises unless the file matches the record
    if (matrix := run.read_table("cod_matrix")) is not None:
        assert matrix.to_numpy().tolist() == overall_cod(run.held_out()).to_numpy().tolist()


def analysed(folder):
    run = Run(folder)
    run.save_table("cod_matrix", overall_cod(run.held_out()))


def reported(folder, *flags):
    if main(["report", str(folder), *flags]):
        raise InputError("Cannot write")


def imported(file, truth, b):
    def work(folder):
        table = pd.DataFrame({"a": list("xxzz"), "b": list(b)})
        Run(folder).save_predictions(compare_predictions(table, list(truth)).held_out, file)
        analysed(folder)

    return work


def fitted(step):
    table = pd.DataFrame({"x": [n * step % 7 for n in range(12)], "y": list("ab") * 6})
    return lambda folder: compare(table, "NB LDA", repeats=1, folds=2, out=folder)


def scored(value):
    columns = {"task": "t", "algorithm": ["a", "b"], "metric": "accuracy", "mean": [0.5, value]}
    files = table_file("score_summary", pd.DataFrame(columns)) | {f"figures/{value}.svg": b""}
    return lambda folder: _publish(Run(folder), {"command": "scores", "files": [str(value)]}, files)


V1 = imported("v1.csv", "xxzz", "xzzz")
CHANGES = {
    "other predictions": (V1, imported("v2.csv", "xxzz", "zzxz")),
    "another truth": (V1, imported("v2.csv", "xzzz", "zzxz")),
    "other data to fit": (lambda folder: (fitted(1)(folder), analysed(folder)), fitted(3)),
    "other scores": (scored(0.6), scored(0.7)),
    "a page without rows": (V1, lambda folder: reported(folder, "--no-rows")),
}


@pytest.mark.parametrize("change", CHANGES)
def test_each_write_fails_in_turn(tmp_path, change):
    first, second = CHANGES[change]
    first(old := tmp_path / "old")
    reported(old)
    steps = []
    new = shutil.copytree(old, tmp_path / "new")
    with before_each_change(lambda: steps.append(len(steps))):
        second(new)
    assert state(old) != state(new)
    for step in steps:
        folder = shutil.copytree(old, tmp_path / str(step))
        with failing_from(step), pytest.raises(InputError, match="Cannot write"):
            second(folder)
        assert_described(folder, state(old)[0], state(new)[0])
        second(folder)
        assert state(folder) == state(new)  # with nothing stale, and nothing kept as edited


def test_a_page_that_the_user_edits_after_a_failed_write_is_kept(tmp_path):
    V1(tmp_path)
    reported(tmp_path)
    with failing_from(1):
        assert main(["report", str(tmp_path), "--no-rows"]) == 2
    (tmp_path / "report.html").write_text("my own")
    reported(tmp_path, "--no-rows")
    assert (tmp_path / "report.edited-1.html").read_text() == "my own"


def test_a_command_that_is_killed_at_each_of_its_own_writes(tmp_path, capsys):
    """A copy of the folder is what a kill would leave. The kernels' writes are those above."""
    V1(out := tmp_path / "out")
    reported(out)
    Run(out).save("notebooks/12_blending.ipynb", b"{}")
    (tmp_path / "v2.csv").write_text("truth,a,b\nx,x,z\nx,x,z\nz,z,x\nx,z,z\n")
    old, copies = state(out)[0], []
    steps = [n for n in numbered_notebooks(packaged_notebooks()) if n.stem == "03_compute_cod"]
    run, result = Run(out), load_predictions(tmp_path / "v2.csv")
    with before_each_change(lambda: copies.append(shutil.copytree(out, f"{out}{len(copies)}"))):
        fill_and_analyse(run, lambda: run.save_predictions(result), steps, {"out": str(out)})
    assert "notebooks/12_blending.ipynb" not in state(out)[1]

    statuses = []
    for folder in map(Path, copies):
        assert_described(folder, old, state(out)[0])
        statuses.append(status := main(["report", str(folder)]))
        assert json.loads((folder / "run.json").read_text())["finished"] is (status == 0)
        assert ("lacks the results of 03_compute_cod" in capsys.readouterr().err) is (status == 1)
        if status == 1 and (page := Run(folder).read("report.html")):
            assert b"The run was cut short" in page
            Run(cut_short := folder).mark_finished()  # as `compare` does
            assert not Run(folder).record["finished"]
    assert (statuses[-1], set(statuses)) == (0, {0, 1, 2})  # 2 is for nothing to report yet

    fill_and_analyse(Run(cut_short), lambda: None, [], {})  # the next command tidies up
    assert "notebooks/12_blending.ipynb" not in state(cut_short)[1]
