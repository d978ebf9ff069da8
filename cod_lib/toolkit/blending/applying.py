"""Apply a blend's weights to the models' predictions for new cases."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cod_lib.core.errors import InputError, join_names
from cod_lib.reading.formats import as_table
from cod_lib.reading.parameters import Names, as_names
from cod_lib.settings import Settings
from cod_lib.toolkit.importing.prediction_tables import find_column
from cod_lib.toolkit.importing.probabilities import find_class, read_probabilities
from cod_lib.toolkit.importing.sources import model_names, read_files, to_pandas


@dataclass(frozen=True, eq=False, repr=False)
class Mixture:
    """The part of a `Blend` that it takes to predict."""

    weights: pd.Series
    hard_votes: list[str]
    classes: list[str]
    positive: str

    @property
    def is_vote(self) -> bool:
        """Whether no model has probabilities, so that the blend is a weighted vote."""
        return len(self.hard_votes) == len(self.weights)

    def predict(self, table: pd.DataFrame) -> pd.Series | pd.DataFrame:
        """Blend the models' predictions for new cases.

        Parameters
        ----------
        table : DataFrame
            A row per case, with the columns that the blend was fitted on: one for each model, or
            MODEL:CLASS for the probabilities of each class. Models with no weight may be absent.

        Returns
        -------
        Series or DataFrame
            What one model's predictions look like: numbers, labels if no model has probabilities,
            the probability of `positive`, or for MODEL:CLASS a column per class. A case for which
            a member has no number or probability is NaN. In a vote, that member abstains.

        Examples
        --------
        >>> import pandas as pd
        >>> from cod_lib import compare_predictions
        >>> known = pd.DataFrame({"truth": [1, 2, 3], "low": [0, 1, 2], "high": [2, 3, 4]})
        >>> found = compare_predictions(known, regression=True).blend()
        >>> found.predict(pd.DataFrame({"low": [10], "high": [14]})).round(6).tolist()
        [12.0]
        """
        table = pd.DataFrame(to_pandas(table)).rename(columns=str)
        weights = self.weights[self.weights > 0].sort_values(ascending=False, kind="stable")
        if absent := [model for model in weights.index if not _columns_of([model], table)]:
            raise InputError(
                f"The blend needs the predictions of {join_names(absent)}, and the columns are "
                f"{join_names(table.columns)}. Name each column or file after its model."
            )
        if self.is_vote:
            return _vote(table[weights.index], weights)
        voters = [model for model in weights.index if model in self.hard_votes]
        numbers = _as_numbers(table[_columns_of(weights.index.drop(voters), table)])
        if not self.classes:
            return (numbers[weights.index] @ weights).rename("blend")
        each = {model: _as_certain(table[model], self.classes) for model in voters}
        read = read_probabilities(numbers, None, self.positive, self.classes)
        if read.classes != self.classes:
            raise InputError(f"The columns must be for the classes {join_names(self.classes)}.")
        mixed = np.tensordot(weights, [(each | read.values)[model] for model in weights.index], 1)
        by_class = pd.DataFrame(mixed, table.index, self.classes)
        has_one_column = len(self.classes) == 2 and set(weights.index) <= set(table)
        return by_class[self.positive].rename("blend") if has_one_column else by_class


def read_new_predictions(
    found: Mixture, files: Names | Mapping[str, str], id: str | None = None
) -> pd.DataFrame:
    """Read the models' predictions for new cases, as the table that `Blend.predict` takes.

    Parameters
    ----------
    found : Blend
        It says which models to read, and whether they give labels, probabilities or numbers.
    files : str, list of str, or mapping of str to str
        One table with a column per model, or a file per model that is named after it, or a
        mapping from each model's name to its file.
    id : str, optional
        The column that names the cases and joins the files. One called "id" is found by itself.

    Returns
    -------
    DataFrame
        A row per case, indexed by its id if there is one.
    """
    given = list(files.values()) if isinstance(files, Mapping) else files
    paths = [Path(name).expanduser() for name in as_names(given)]
    names = dict(zip(model_names(paths), files, strict=True)) if isinstance(files, Mapping) else {}
    first, is_one_table = as_table(paths[0]), len(paths) == 1 and not names
    id = id or find_column(first, "id")
    settings = Settings(
        probabilities=bool(found.classes) and not found.is_vote,
        regression=not found.classes,
        id=id,
        columns=_columns_of(found.weights.index, first.frame) if is_one_table else [],
    )
    answers, about, *_ = read_files(paths, settings)
    for file, model in names.items():
        own = _columns_of([file], answers) if len(paths) > 1 else list(answers)
        ends = [""] if len(own) == 1 else [f":{name.rpartition(':')[2]}" for name in own]
        answers = answers.rename(columns={n: model + e for n, e in zip(own, ends, strict=True)})
    if "id" in about:
        return answers.set_axis(pd.Index(about["id"], name=id or "id"))
    return answers.reset_index(drop=True)


def _columns_of(models: Iterable[str], table: pd.DataFrame) -> list[str]:
    """A model's own column, or else its columns MODEL:CLASS."""
    columns = list[str]()
    for model in models:
        by_class = [name for name in table if name.rpartition(":")[0].strip() == model]
        columns += [model] if model in table else by_class
    return columns


def _as_numbers(table: pd.DataFrame) -> pd.DataFrame:
    try:
        return table.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The blend needs numbers or probabilities, not labels: {error}") from None


def _as_certain(labels: pd.Series, classes: list[str]) -> np.ndarray:
    """A probability of 1 for each label's class, and NaN where there is no label."""
    meant = {label: find_class(label, classes) for label in labels.dropna().unique()}
    if unknown := [str(label) for label, found in meant.items() if found is None]:
        raise InputError(f"{labels.name} should give labels, and {unknown[0]!r} is not a class.")
    is_said = labels.astype(object).map(meant).to_numpy()[:, None] == np.array(classes, object)
    return np.where(labels.isna().to_numpy()[:, None], np.nan, is_said)


def _vote(labels: pd.DataFrame, weights: pd.Series) -> pd.Series:
    """The label with the most weight. The heaviest member comes first, and so breaks a tie."""
    votes = labels.astype(object).where(labels.notna(), np.nan).to_numpy()
    support = np.array([(votes == own[:, None]) @ weights.to_numpy() for own in votes.T])
    winners = votes[np.arange(len(votes)), support.round(9).argmax(axis=0)]
    return pd.Series(winners, labels.index, name="blend").infer_objects()
