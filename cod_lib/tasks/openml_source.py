"""The paper's tasks from OpenML, brought to the form in which the paper used them."""

from typing import Any

import pandas as pd

from cod_lib.errors import InputError
from cod_lib.tasks.arff_files import read_arff
from cod_lib.tasks.bundle import BUNDLE, load_bundled
from cod_lib.tasks.openml_download import DownloadError, download
from cod_lib.tasks.task import Task, as_nominal, make_task

NOT_ON_OPENML = {
    "ann": "OpenML has only part of its rows",
    "led7": "OpenML has a sample of another size",
    "staust": "OpenML has ranks in place of its numbers",
    "stgern": "OpenML's copy may be rescaled",
    "wave21": "OpenML has the version with noise inputs",
}


def load_from_openml(name: str, deadline: float) -> Task:
    if name in NOT_ON_OPENML:
        return load_bundled(name, f"bundled ({NOT_ON_OPENML[name]})")
    recipe = pd.read_csv(BUNDLE / "openml_ids.csv", index_col=0, keep_default_na=False).loc[name]
    file = None
    try:
        file, default_target = download(int(recipe["openml_id"]), deadline)
        return _to_papers_form(read_arff(file), recipe, default_target, load_bundled(name))
    except (DownloadError, InputError) as error:
        if file:
            file.unlink()  # or the cache would serve the bad file for ever
        raise InputError(
            f"Task {name} (OpenML id {recipe['openml_id']}): {str(error).rstrip('.')}.\n"
            'Try again later, or use the copy in the package: --source bundled (source="bundled").'
        ) from None


def _to_papers_form(table: pd.DataFrame, recipe: Any, default_target: Any, model: Task) -> Task:
    """`model` is the bundled task, which gives the shape and says which inputs are nominal."""
    _expect("rows", len(table), recipe["rows"])
    target = recipe["target"] if recipe["target"] in table else default_target
    if target not in table:
        raise DownloadError(f"the download has no column {recipe['target']!r} for the class")
    table = table.drop(columns=recipe["drop_columns"].split(";"), errors="ignore").dropna()
    if model.name == "vowel":
        table = table.head(len(model.y))  # the training speakers of cmuvow
    inputs = table.columns.drop(target)
    _expect("inputs", len(inputs), model.X.shape[1])
    _expect("complete rows", len(table), len(model.y))
    _expect("classes", table[target].nunique(), model.y.nunique())
    columns = {
        name: _as_numeric(table[name]) if dtype.kind == "f" else as_nominal(table[name])
        for name, dtype in zip(inputs, model.X.dtypes, strict=True)
    }
    table = pd.DataFrame({**columns, target: table[target]}).reset_index(drop=True)
    return make_task(model.name, table, target, f"OpenML {recipe['openml_id']}")


def _expect(what: str, found: int, expected: int) -> None:
    if found != expected:
        raise DownloadError(f"unexpected shape: {found} {what} where {expected} were expected")


def _as_numeric(column: pd.Series) -> pd.Series:
    try:
        return column.astype(float)
    except ValueError:
        raise DownloadError(f"unexpected shape: input {column.name!r} is not numeric") from None
