"""Time and peak memory of reading, of jobs at the limits, and of refusing what is past them."""

import gzip
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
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
    """Kernels are this process's children, so that their memory is counted."""
    return f"from cod_lib.cli import main; assert main({arguments.split()!r}) == {status}"


def program(arguments):
    """As the shell starts it."""
    argv = f"import sys; sys.argv[1:] = {arguments.split()!r}"
    return f"{argv}; from cod_lib.cli import program; assert program() == 0"


def jobs(folder):
    """Each job's name, our code, and a peer's."""
    pd.DataFrame(np.random.default_rng(0).random((500, 500))).to_csv(
        folder / "matrix.csv", index=False
    )
    yield (
        "A heatmap of 500 models, beside seaborn's",
        MATRIX
        + "from cod_lib import plots\nfrom cod_lib.storage.figures import render\n"
        + "render(plots.heatmap(matrix), 'png')",
        MATRIX + "import seaborn, matplotlib.pyplot as plt; plt.figure(figsize=(22, 21));"
        "seaborn.heatmap(matrix, xticklabels=True, yticklabels=True); plt.savefig('a', dpi=130)",
    )
    predictions(2_000, 500, 1_000).to_csv(folder / "wide.csv", index=False)
    yield (
        "`.pairs` for 500 models, 1,000 classes and 2,000 rows",
        "import pandas, cod_lib; cod_lib.compare_predictions(pandas.read_csv('wide.csv')).pairs",
        None,
    )
    for name, file, write in [
        ("an xlsx with a stray cell at XFD1048576", "a.xlsx", stray_cell),
        ("20 million rows in a `.csv.gz`", "a.csv.gz", many_lines),
        ("60 million rows in Parquet", "a.parquet", many_records),
        ("a sparse ARFF of 60,000 by 19,000", "a.arff", sparse),
    ]:
        write(folder / file)
        yield f"`cod run` refusing {name}", cod(f"run --tasks {file}", status=2), None


def reading_jobs(folder):
    """Each job's name, our code, and the same with pandas and SciPy."""
    peer = "import pandas as pd; from scipy.spatial.distance import pdist\n"
    peer += "t = pd.read_csv('p.csv')\n"
    labels = predictions(1_000_000, 30, 20).iloc[:, :30] + 10
    labels.to_csv(folder / "p.csv", index=False)
    yield (
        "`cod distance`, a million rows of 30 models' integer labels",
        program("distance p.csv"),
        peer + "pdist(t.T, 'hamming')",
    )
    labels.columns = ["truth", *(f"m{number}" for number in range(1, 30))]
    labels.to_csv(folder / "p.csv", index=False)
    yield (
        "`cod diff` of two of those columns",
        program("diff p.csv --truth truth --old m1 --new m2"),
        peer + "pd.crosstab(t.m1, t.m2), (t.m1 == t.truth).mean(), (t.m2 == t.truth).mean()",
    )
    words = np.array(
        ["plane", "car", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]
    )
    labels = predictions(300_000, 30, 10).iloc[:, :30]
    pd.DataFrame(words[labels], columns=labels.columns).to_csv(folder / "p.csv", index=False)
    yield (
        "`cod distance`, 300,000 rows of 30 models' text labels",
        program("distance p.csv"),
        peer + "pdist(pd.factorize(t.to_numpy().ravel('F'))[0].reshape(30, -1), 'hamming')",
    )


def cpu_time():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measured(code, folder, clock=time.monotonic):
    """Seconds, and peak megabytes."""
    start = clock()
    command = [sys.executable, "-c", REPORT_PEAK + code]
    printed = subprocess.check_output(command, cwd=folder, stderr=subprocess.DEVNULL)
    return clock() - start, int(printed.split()[-1])


def cell(seconds, megabytes):
    return f"{seconds:.1f} s, {megabytes:,.0f} MB"


def memory():
    print("| Job | cod-lib | Peer |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, *sides in jobs(Path(folder)):
            cells = [cell(*measured(code, folder)) if code else "" for code in sides]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


def reading():
    """The medians of five runs, in which the sides take turns."""
    print("| Job | cod-lib | pandas and SciPy | Ratio of times |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, *sides in reading_jobs(Path(folder)):
            runs = [[measured(code, folder, cpu_time) for code in sides] for _ in range(5)]
            ours, peer = np.median(runs, axis=0)
            print(
                f"| {name} | {cell(*ours)} | {cell(*peer)} | {ours[0] / peer[0]:.2f} |", flush=True
            )


def store():
    """The size of a store of probabilities in which every model leaves some cases unanswered."""
    from cod_lib import compare_predictions
    from cod_lib.experiment import Run

    print("| Models | Store (MB) | Unzipped (MB) |\n|--:|--:|--:|")
    random = np.random.default_rng(0)
    for models in (20, 40, 80):
        chances = pd.DataFrame(random.random((20_000, models)).round(3))
        chances = chances.mask(random.random(chances.shape) < 0.02)
        read = compare_predictions(chances, probabilities=True, missing="wrong")
        with tempfile.TemporaryDirectory() as folder:
            Run(folder).save_predictions(read.held_out)
            parts = [p for f in Path(folder).rglob("*.npz") for p in zipfile.ZipFile(f).infolist()]
        zipped, unzipped = np.sum([(p.compress_size, p.file_size) for p in parts], axis=0) / 2**20
        print(f"| {models} | {zipped:.1f} | {unzipped:.1f} |")
