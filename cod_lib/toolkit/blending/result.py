"""A blend: what it says of new cases, and whether it is worth it, in plain sentences."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cod_lib.core import InputError, find_class, format_number, in_points, join_names
from cod_lib.measures.metrics import KNOWN_METRICS, format_score, metric_label
from cod_lib.reading.formats import as_table, to_pandas
from cod_lib.reading.parameters import Names, as_names
from cod_lib.settings import Settings
from cod_lib.toolkit.findings import Finding, Findings, as_html, gain_text, interval_text
from cod_lib.toolkit.importing.prediction_tables import find_column
from cod_lib.toolkit.importing.probabilities import read_probabilities
from cod_lib.toolkit.importing.sources import model_names, read_files

_QUESTION = "Is a blend worth it?"


class Gain(NamedTuple):
    """What a blend gains on the recommended model, with a 95% interval. Above 0 is better."""

    single: float
    blend: float
    gain: float
    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False)
class Blend:
    """The best weighted average of some models: the result of `Comparison.blend`.

    Weights are fitted on all the cases, and gains are cross-validated. Each gain has the
    score of the `single` model that we recommend, the `blend`'s, the `gain`, and its 95% confidence
    interval from `low` to `high`.

    Parameters
    ----------
    weights : Series
        Each model's weight. They sum to 1.
    hard_votes : list of str
        The models without probabilities.
    classes : list of str
        The classes, or none for numbers.
    positive : str
        The class that a model's single column of probabilities is for.
    summary : Series
        The gain in the loss, as a share of `single`, and whether the blend is `worth_it`, which
        is whether it clearly gains in the metric.
    loss, metric : str
        The names of the loss that the weights minimise, and of the metric that decides.
    in_metric : Gain
        The gain in the metric's own units.
    pair : Series
        The weights of the best two models, or of one if no other adds to it.
    pair_gain : Gain
        What that pair gains in the loss.
    overstatement : float
        How much larger the gain seems on the cases that the weights were fitted to.
    best : str
        The model that we recommend, which the blend is set against.
    points : DataFrame
        For `blend_figure`, each model's place `along` and `across` the line from the truth to the
        blend.
    is_cut : bool
        Whether the blend's labels follow its members' threshold, and not 0.5.
    cautions : list of Finding
        What else could make the verdict mislead, such as a model that failed.

    Examples
    --------
    >>> import pandas as pd
    >>> from cod_lib import compare_predictions
    >>> table = pd.DataFrame({"truth": [1, 2, 3], "low": [0, 1, 2], "high": [4, 5, 6]})
    >>> found = compare_predictions(table, regression=True).blend()
    >>> found.best, found.weights.round(2).to_dict()
    ('low', {'low': 0.75, 'high': 0.25})
    """

    weights: pd.Series
    hard_votes: list[str]
    classes: list[str]
    positive: str
    summary: pd.Series
    loss: str
    metric: str
    in_metric: Gain
    pair: pd.Series
    pair_gain: Gain
    overstatement: float
    best: str
    points: pd.DataFrame
    is_cut: bool
    cautions: Sequence[Finding]

    def __repr__(self) -> str:
        return "\n".join(self.sentences)

    def _repr_html_(self) -> str:
        return as_html(self.findings, self.weights.sort_values(ascending=False).to_frame())

    @property
    def findings(self) -> Findings:
        """The `verdict`, any cautions, and then the `loss`, the `weights` and other details."""
        verdict = Finding("verdict", *_headline(self), question=_QUESTION)
        return Findings([verdict, *self.cautions, *(Finding(*own) for own in _details(self))])

    @property
    def sentences(self) -> list[str]:
        """The findings as plain text, the verdict first."""
        return list(self.verdict)

    @property
    def verdict(self) -> pd.Series:
        """The same sentences as a Series, indexed by topic."""
        return self.findings.table()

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


def across_tasks(blends: Mapping[str, Blend]) -> Finding:
    """Say on how many datasets a blend is clearly worth it.

    Parameters
    ----------
    blends : mapping of str to Blend
        The blend for each dataset.

    Returns
    -------
    Finding
        On the topic `tasks`.
    """
    wins = sum(own.summary["worth_it"] for own in blends.values())
    evidence = (
        "That is where a weighted average of the models clearly beats the one to use on that "
        f"dataset, in {metric_label(next(iter(blends.values())).metric)} on held-out cases."
    )
    answer = f"A blend is clearly worth it on {wins} of {len(blends):,} datasets."
    return Finding("tasks", answer, evidence, _QUESTION)


def _headline(found: Blend) -> tuple[str, str]:
    """A short answer and its evidence. They may be read alone, so they must not claim too much."""
    own, metric = found.in_metric, found.metric
    is_share = KNOWN_METRICS[metric].as_percent
    shown = in_points if is_share else lambda value: _number(value, 2)
    evidence = (
        f"A weighted {'vote' if found.is_vote else 'average'} of the models has "
        f"{metric_label(metric)} {format_score(own.blend, metric)}, and {found.best} alone "
        f"{format_score(own.single, metric)}: {_outcome(own, shown, ' points' * is_share)}."
    )
    if own.low > 0 and not found.summary["worth_it"]:
        return "A blend does no better than a constant answer.", evidence
    verb = "is" if own.low > 0 else "is not" if own.high <= 0 else "is not clearly"
    return f"A blend {verb} worth it.", evidence


def _details(found: Blend) -> Iterator[tuple[str, str]]:
    """Each topic and its sentence."""
    loss, gain = found.loss, Gain(*found.summary.iloc[:-1])
    members = found.weights[found.weights > 0].sort_values(ascending=False)
    yield "weights", f"Fitted on all the cases, the blend is {_shares(members)}."
    scores = f"{_number(gain.single)} for {found.best} and {_number(gain.blend)} for the blend"
    outcome = _outcome(gain, _percent)
    yield "loss", f"The weights minimise the {loss}, which is {scores}: {outcome}."
    if len(found.pair) == 2:
        gives = f"in the {loss}, a pair gives {_outcome(found.pair_gain, _percent)}"
        yield "pair", f"The best pair is {_shares(found.pair)}; {gives}."
    if found.hard_votes:
        counted = "These have no probabilities, so each of their labels counts as certain"
        yield "hard votes", f"{counted}: {join_names(found.hard_votes)}."
    if found.is_cut:
        cut = "The models' labels come from a threshold other than 0.5"
        yield "threshold", f"{cut}, so the blend says each class as often as its members do."


def _outcome(gain: Gain, text: Callable[[float], str], unit: str = "") -> str:
    if gain.low == gain.high == 0:
        return "no difference"
    if np.isinf(gain.low) or np.isinf(gain.high):
        most = f", and at most {text(gain.high)}{unit}" if np.isfinite(gain.high) else ""
        return f"no clear gain, since too few cases decide it{most}"
    if gain.high < 0 or gain.low > 0:
        return gain_text(gain.gain, gain.low, gain.high, text, unit)
    return f"no clear gain ({interval_text(gain.low, gain.high, text)}{unit})"


def _percent(share: float) -> str:
    return f"{_number(100 * share, 3 if abs(share) >= 0.1 else 2)}%"


def _number(value: float, digits: int = 3) -> str:
    """Squaring gives sizes that nobody writes out."""
    is_extreme = 0 < abs(value) < 1e-7 or abs(value) > 1e15
    return f"{value:.{digits - 1}e}" if is_extreme else format_number(value, digits)


def _shares(weights: pd.Series) -> str:
    shares = [f"{w:.{0 if 0.01 < w < 0.99 else 1}%} {name}" for name, w in weights.items()]
    return join_names(shares)


def read_new_predictions(
    found: Blend, files: Names | Mapping[str, str], id: str | None = None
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
