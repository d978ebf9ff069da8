"""Small files that stand for huge tables are refused, and what is allowed fits in memory."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from benchmarks._memory import many_lines, many_records, sparse, stray_cell
from cod_lib import InputError, compare_predictions, load_task
from cod_lib.experiment.models.naming import make_algorithms


def megabytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "write", "words"),
    [
        ("a.xlsx", stray_cell, "XFD1048576, and so has more than 500,000,000 cells"),
        ("a.csv.gz", many_lines, "more than 5,000,000 rows"),
        ("a.parquet", many_records, "more than 5,000,000 rows"),
        ("a.arff", sparse, "more than 500,000,000 cells"),
        ("b.csv", lambda path: path.write_text("x," * 200_000), "more than 20,000 columns"),
    ],
)
def test_a_file_past_a_limit_is_refused_before_it_fills_the_memory(tmp_path, name, write, words):
    write(tmp_path / name)

    def read():
        with pytest.raises(InputError, match=words):
            load_task(tmp_path / name)

    assert megabytes(read) < 200


def test_a_sweep_is_counted_before_it_is_built():
    values = list(range(1, 300))
    with pytest.raises(InputError, match="26,730,899 settings, and the limit is 500"):
        make_algorithms([], f"RF(max_depth={values}, n_estimators={values}, n_jobs={values})")


def test_pair_measures_and_scores_need_no_table_of_classes_by_classes():
    labels = np.random.default_rng(0).integers(1000, size=(2000, 31))
    result = compare_predictions(pd.DataFrame(labels[:, 1:]), labels[:, 0])
    assert megabytes(lambda: (result.pairs, result.fold_scores)) < 50  # such tables take 240


def test_a_heatmap_of_500_models():
    code = """
import numpy, pandas
from cod_lib import plots
matrix = pandas.DataFrame(numpy.random.default_rng(0).random((500, 500)))
from cod_lib.storage.figures import render
render(plots.heatmap(matrix), "png")
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    assert int(subprocess.check_output([sys.executable, "-c", code])) < 500 * 1024
