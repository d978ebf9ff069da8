"""Peak memory at the stated limits, and the cost of refusing what lies past them."""

import gzip
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

# Of the program or its largest kernel. For itself, getrusage would count its parent's memory too.
REPORT_PEAK = """
import atexit, resource
own = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
kernels = lambda: resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
atexit.register(lambda: print("\\n", max(own(), kernels()) // 1024))
"""
MATRIX = "import pandas; matrix = pandas.read_csv('matrix.csv'); "


def stray_cell(path):
    book = openpyxl.Workbook()
    for row in [("x", "y"), (1, "a"), (2, "b")]:
        book.active.append(row)
    book.active["XFD1048576"] = "oops"
    book.save(path)


def many_lines(path):
    path.write_bytes(gzip.compress(b"x,y\n" + b'1,"a"\r\n' * 20_000_000, compresslevel=1))


def many_records(path):
    block = pa.table({"x": np.zeros(1_000_000, np.int8)})
    with parquet.ParquetWriter(path, block.schema) as file:
        for _ in range(60):
            file.write_table(block)


def sparse(path):
    header = "".join(f"@attribute x{n} numeric\n" for n in range(19_000))
    path.write_text(f"@relation r\n{header}@data\n" + "{0 1}\n" * 60_000)


def predictions(rows, models, classes):
    random = np.random.default_rng(0)
    truth = random.integers(classes, size=(rows, 1), dtype=np.int16)
    guesses = random.integers(classes, size=(rows, models), dtype=np.int16)
    is_wrong = random.random((rows, models), np.float32) < random.uniform(0.1, 0.5, models)
    table = pd.DataFrame(np.where(is_wrong, guesses, truth)).add_prefix("model ")
    return table.assign(truth=truth, fold=np.arange(rows) % 10)


def cod(arguments, status=0):
    return f"from cod_lib.cli import main; assert main({arguments.split()!r}) == {status}"


def jobs(folder):
    """Each job's name, our code, and a peer's."""
    pd.DataFrame(np.random.default_rng(0).random((500, 500))).to_csv(
        folder / "matrix.csv", index=False
    )
    yield (
        "A heatmap of 500 models, beside seaborn's",
        MATRIX
        + "from cod_lib import plots\nfrom cod_lib.experiment.storage.figures import render\n"
        + "render(plots.heatmap(matrix), 'png')",
        MATRIX + "import seaborn, matplotlib.pyplot as plt; plt.figure(figsize=(22, 21));"
        "seaborn.heatmap(matrix, xticklabels=True, yticklabels=True); plt.savefig('a', dpi=130)",
    )
    (predictions(1_000_000, 30, 20).iloc[:, :30] + 10).to_csv(folder / "long.csv", index=False)
    yield (
        "`cod distance` on a million rows of 30 models (90 MB), beside `read_csv` and `pdist`",
        cod("distance long.csv"),
        "import pandas, scipy.spatial.distance as d;"
        "d.pdist(pandas.read_csv('long.csv').T, 'hamming')",
    )
    predictions(2_000, 500, 1_000).to_csv(folder / "wide.csv", index=False)
    yield (
        "`.pairs` for 500 models, 1,000 classes and 2,000 rows",
        "import pandas, cod_lib; cod_lib.compare_predictions(pandas.read_csv('wide.csv')).pairs",
        None,
    )
    yield "`cod distance --out` on the same", cod("distance wide.csv --truth truth --out o"), None
    for name, file, write in [
        ("an xlsx with a stray cell at XFD1048576", "a.xlsx", stray_cell),
        ("20 million rows in a `.csv.gz`", "a.csv.gz", many_lines),
        ("60 million rows in Parquet", "a.parquet", many_records),
        ("a sparse ARFF of 60,000 by 19,000", "a.arff", sparse),
    ]:
        write(folder / file)
        yield f"`cod run` refusing {name}", cod(f"run --tasks {file}", status=2), None


def measured(code, folder):
    start = time.monotonic()
    command = [sys.executable, "-c", REPORT_PEAK + code]
    printed = subprocess.check_output(command, cwd=folder, stderr=subprocess.DEVNULL)
    return f"{time.monotonic() - start:.1f} s, {int(printed.split()[-1]):,} MB"


def memory():
    print("| Job | cod-lib | Peer |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, *sides in jobs(Path(folder)):
            cells = [measured(code, folder) if code else "" for code in sides]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
