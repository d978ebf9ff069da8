"""A run's folder that several notebooks, or several runs, have open."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

from cod_lib import InputError, compare_predictions, diff
from cod_lib.experiment.run import Run
from tests.builders import square

pytestmark = pytest.mark.filterwarnings("ignore:The .*went")


def predictions(b):
    return compare_predictions(pd.DataFrame({"a": list("xxz"), "b": list(b)})).held_out


def test_a_notebook_that_was_left_open_saves_nothing_into_a_new_run(tmp_path):
    Run(tmp_path).save_predictions(predictions("xzz"))
    left_open = Run(tmp_path)
    left_open.held_out()
    Run(tmp_path).save_predictions(predictions("xzz"))
    left_open.save_table("map", square([[0]]))  # the predictions are as they were
    Run(tmp_path).save_predictions(predictions("zzz"))
    with pytest.raises(InputError, match="Run this notebook from the top"):
        left_open.save_table("map", square([[0]]))
    assert not (tmp_path / "tables/map.csv").exists()
    left_open.held_out()
    left_open.save_table("map", square([[0]]))
    left_open.save_predictions(predictions("xxx"))  # its own change is no surprise to it
    left_open.save_table("map", square([[0]]))


def test_two_folders_can_be_held_at_once(tmp_path):
    a, b = Run(tmp_path / "a"), Run(tmp_path / "b")
    with a.exclusively(), b.exclusively():
        a.save_table("t", square([[0]]))
        b.save_table("t", square([[0]]))
    with FileLock(a.folder / ".lock"), pytest.raises(InputError, match="Another run is using"):
        a.save_table("t", square([[0]]))


def test_a_run_in_another_thread_is_kept_out_like_any_other(tmp_path):
    def save():
        Run(tmp_path).save_table("t", square([[0]]))

    with ThreadPoolExecutor(1) as other:
        with Run(tmp_path).exclusively(), pytest.raises(InputError, match="Another run is using"):
            other.submit(save).result()
        assert not (tmp_path / "tables/t.csv").exists()
        other.submit(save).result()
    assert (tmp_path / "tables/t.csv").exists()


def test_a_reader_of_the_record_waits_for_its_writer(tmp_path):
    run, seen = Run(tmp_path), []
    run.mark_started()
    reader = threading.Thread(target=lambda: seen.append(run.record["finished"]))
    with FileLock(tmp_path / ".record.lock"):
        reader.start()
        reader.join(0.1)
        (tmp_path / "run.json").write_text('{"format_version": 2, "finished": true}')
    reader.join()
    assert seen == [True]


def test_a_folder_that_cannot_be_locked_can_be_read(tmp_path):
    (tmp_path / "run.json").write_text('{"format_version": 2}')
    (tmp_path / ".record.lock").mkdir()  # which stops even root
    assert Run(tmp_path).record == {"format_version": 2}


@pytest.mark.parametrize(
    ("table", "lines"),
    [
        (pd.DataFrame({"k": [1, 3, 5], "v": 7}).set_index("k"), ["k,v", "1,7", "3,7", "5,7"]),
        (pd.DataFrame({"k": [0, 1], "v": 7}).set_index("k"), ["k,v", "0,7", "1,7"]),
        (diff(list("xxxx"), list("xzxz")).rows, ["index,old,new", "1,x,z", "3,x,z"]),
        (pd.DataFrame({"v": [7, 8]}), ["v", "7", "8"]),
    ],
)
def test_an_index_is_saved_unless_it_only_counts_the_rows(tmp_path, table, lines):
    Run(tmp_path).save_table("t", table)
    assert (tmp_path / "tables/t.csv").read_text().splitlines() == lines


def test_numpys_numbers_are_recorded_as_pythons(tmp_path):
    options = {"positive": np.int64(1), "threshold": np.float32(0.25), "by": np.array(["g"])}
    chances = pd.DataFrame({"a": [0.1, 0.3, 0.9], "b": [0.2, 0.6, 0.7]})
    held_out = compare_predictions(chances, probabilities=True).held_out
    Run(tmp_path).save_predictions(held_out, **options)
    recorded = Run(tmp_path).record["parameters"]
    assert [recorded[name] for name in options] == [1, 0.25, ["g"]]
