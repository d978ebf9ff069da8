"""Build the book in build/book. Nothing is fitted, and any warning is an error."""

import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

from cod_lib.cli.executing import execute
from cod_lib.cli.notebook_files import Notebook
from cod_lib.experiment import Run
from tools.book import pages, reference, teaching
from tools.book.pages import ROOT

SOURCE, SITE = ROOT / "build" / "book_source", ROOT / "build" / "book"


def add_reports(extra: Path) -> None:
    """The paper's, which is committed, and one from a file of predictions."""
    own = SOURCE.parent / "book_runs" / "own"
    answers = ["docs/examples/income.csv", "--truth", "high_income", "--probabilities"]
    update = ["--by", "age", "hours_per_week", "--old", "boosted_trees", "--new", "with_a_bug"]
    command = [sys.executable, "-m", "cod_lib", "diff", *answers, *update, "--out", str(own)]
    subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    for name, folder in {"paper": ROOT / "results/paper", "income": own}.items():
        page = (folder / "report.html").read_bytes()
        renamed = page.replace(b"report.rows.js", f"report_{name}.rows.js".encode())
        (extra / f"report_{name}.html").write_bytes(renamed)
        shutil.copy(folder / "report.rows.js", extra / f"report_{name}.rows.js")


def execute_import() -> Path:
    """No run executes this notebook, since a command reads its files itself."""
    run, notebook = Run("build/book_runs/imported"), Path("notebooks/import_predictions.ipynb")
    given = {"files": ["docs/examples/predictions.csv"], "truth": "label", "out": str(run.folder)}
    execute([Notebook(notebook)], given, run)
    return run.folder / notebook


def build() -> int:
    for folder in (SOURCE, SITE, SOURCE.parent / "book_runs"):
        shutil.rmtree(folder, ignore_errors=True)
    (extra := SOURCE / "_extra").mkdir(parents=True)  # Sphinx copies its files as they are
    add_reports(extra)
    teaching.write_kit(extra)
    pages.gather(SOURCE, extra, reference.write_pages(SOURCE))
    with chdir(ROOT):
        shutil.copy(execute_import(), SOURCE / "notebooks")
    options = ["--fail-on-warning", "--keep-going", "--quiet"]
    folders = ["--conf-dir", str(Path(__file__).parent), "--doctree-dir", str(SOURCE / "_trees")]
    command = [
        sys.executable,
        "-m",
        "sphinx",
        *options,
        *folders,
        "--define",
        f"html_extra_path={extra}",
    ]
    if status := subprocess.run([*command, str(SOURCE), str(SITE)]).returncode:
        return status
    print(f"The book is {(SITE / 'index.html').relative_to(ROOT)}")
    return 0


if __name__ == "__main__":
    sys.exit(build())
