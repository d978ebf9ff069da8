"""Judge an update from the labels of some of its disagreements.

Where two models agree, both are right or both are wrong. So the gain in accuracy over all the rows
is the share on which they disagree, times the new model's lead there.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cod_lib.core import InputError, find_class, in_points, join_names
from cod_lib.measures.uncertainty import Estimate, independent_units
from cod_lib.reading.parameters import split_renaming
from cod_lib.settings import Settings
from cod_lib.toolkit.findings import Findings, answered, details, gain_text
from cod_lib.toolkit.updates.diff import Diff, labels_needed
from cod_lib.toolkit.updates.slices import SliceFinder, find_slices


class PartialDiff(Diff):
    """A `Diff` of whose quality only the gain in accuracy is known.

    `sheet` has the `truth` of some rows by their ids, and if those repeat each one's `position`.
    `leads` has 1 for each labelled disagreement that the new model wins, and −1 if the old does.
    """

    def __init__(self, change: Diff, sheet: pd.DataFrame, given: Settings) -> None:
        super().__init__(change.pairs, change.old, change.new, dropped=change.dropped)
        is_other_metric = given.miss_cost or given.metric not in (None, "accuracy")
        if change.first.has_truth or change.noise or is_other_metric:
            raise InputError("A partial truth takes no `metric`, costs, `noise` or other truth.")
        labels = sheet["truth"].astype(object).set_axis(_places(sheet, self.about.index))
        if sheet.index.name == "row" and not labels.index.isin(self.disputed).all():
            raise InputError(
                "The two agree on some of these rows, so the sample was drawn for other models, or "
                "the rows have moved since. Give the same predictions, in the same order."
            )
        self.labels = _as_classes(labels, self.first.classes, given)
        if (truth := self.labels[self.labels.index.isin(self.disputed)]).isna().all():
            raise InputError(
                f"None of the {len(self.disputed):,} rows on which the two disagree has a label "
                "that a model says, and no other can tell them apart. See `to_label`."
            )
        is_labelled = np.isin(self.disputed, truth.index)
        for rule in find_slices(self.about.iloc[self.disputed], is_labelled, alpha=1e-4)["rule"]:
            raise InputError(
                f"The labelled disagreements are no random sample: too many have {rule}. Label the "
                "rest of the sample too, or fill it in from the top without sorting it."
            )
        old, new = self.first.label_names(self.first.predicted[0][:, truth.index])
        self.leads = (truth == new).astype(int) - (truth == old)
        changed, gain = self._changed.table(["changed"]), self._gain().table(["gain"])
        table = pd.concat([changed, gain.clip(-changed["high"].item(), changed["high"].item())])
        self.summary = table.rename(columns={"mean": "value"}).rename_axis("measure")
        self.quality = table[1:].set_axis(pd.Index(["accuracy"], name="metric"))
        self.quality.columns, self.deciding_metric = ["gain", "low", "high"], "accuracy"
        self.harmed_in = list(self.quality.index[self.quality["high"] < 0])
        self.harmed, self.watched = self._harmed(), ["accuracy"]
        self.both_answered = None  # the sample was drawn from all the disagreements
        said = answered("verdict", self._verdict(), "Is the update better?")
        more = [] if is_labelled.all() else details("update", labels_needed(self))
        self.findings = Findings([*said, *change.cautions, *more])
        self.verdict = " ".join(own.text for own in [*said, *change.cautions])

    def _gain(self) -> Estimate:
        """Each row's influence, in a sample of two phases: the rows, and then those to label."""
        size, weight = len(self.about), len(self.disputed) / len(self.leads)
        terms = np.isin(np.arange(size), self.disputed) * self.leads.mean()
        terms[self.leads.index] += weight * (self.leads - self.leads.mean())
        influence = np.bincount(independent_units(self.first), terms - terms.mean()) / size
        both = np.outer(influence, [0, 1])
        return Estimate(np.r_[0, terms.mean()], both, (0, 1), weight / size, True).minus(0)[1:]

    def _harmed(self) -> pd.DataFrame:
        """The segments in whose labelled disagreements the old model clearly wins."""
        rows, groups = self.leads.index, self.first.groups
        finder = SliceFinder(self.about.iloc[rows], None if groups is None else groups[rows])
        rises, is_worse = [-self.leads.to_numpy(float)], bool(self.harmed_in)
        found = finder.harmed(rises, True, is_worse, lambda rule, _: (rule, "accuracy"))
        table = pd.DataFrame(found, columns=["rule", "metric"])
        return table.assign(size=[self.finder.select(rule).sum() for rule in table["rule"]])

    def _verdict(self) -> Iterator[str]:
        (gain, low, high), rules = self.quality.iloc[0], ", and where ".join(self.harmed["rule"])
        if low > 0 or high < 0:
            word, more = ("Better", "more") if low > 0 else ("Worse", "less")
            where = f" It is worse where {rules}." * bool(rules)
            yield f"{word}: {self.new} is {more} accurate than {self.old}.{where}"
        else:
            yield f"Worse where {rules}." if rules else "No clear difference in accuracy."
        yield (
            f"Over all {len(self.about):,} rows, the update brings "
            f"{gain_text(gain, low, high, in_points, ' points')}. Of the {len(self.disputed):,} on "
            f"which they disagree, {len(self.leads):,} are labelled: {self.new} is right on "
            f"{(self.leads > 0).sum():,}, and {self.old} on {(self.leads < 0).sum():,}. Those must "
            "be a random sample of the disagreements. They cannot show either model's own scores."
        )
        if unused := len(self.labels) - len(self.leads):
            yield f"{unused:,} labels are unused, as the two agree there. Were they for this pair?"
        if self.labels.nunique() == 1 < len(self.labels):
            yield "All the labels are the same. A blank means unlabelled, and not the other class."


def _places(sheet: pd.DataFrame, ids: pd.Index) -> np.ndarray:
    ids, own = ids.astype(str), sheet.index.astype(str)
    if own.equals(ids):
        return np.arange(len(ids))
    rows = sheet.get("position", [-1] * len(sheet))
    places = ids.get_indexer(own) if ids.is_unique else pd.RangeIndex(len(ids)).get_indexer(rows)
    if len(lost := own[(places < 0) | (ids[places] != own) | pd.Index(places).duplicated()]):
        raise InputError(
            f"The label for {lost[0]} is there twice, or fits no row of the predictions. Read "
            "those as when you drew the sample. Keep its ids, and any column called position. A "
            "spreadsheet drops an id's leading zeros, unless you import it as text."
        )
    return places


def _as_classes(labels: pd.Series, classes: list[str], given: Settings) -> pd.Series:
    """People typed these, so one that no model ever says is more likely a slip than a class."""
    new = dict(map(split_renaming, given.map))
    texts = labels.dropna().astype(str).str.strip().replace(new)[lambda own: own != ""]
    found = {text: find_class(text, classes) for text in texts.value_counts().index}
    strange = [text for text, label in found.items() if not (label or text in new.values())]
    if (other := f"not {given.positive}") in classes:  # probabilities name only one of two classes
        found |= {text: other for text in strange if text.casefold() == strange[0].casefold()}
    for text in (text for text in strange if not found[text]):
        raise InputError(
            f"No model ever says {text!r}, but only {join_names(classes)}. Rename it, as in "
            f"`map={[f'{text}={classes[-1]}']!r}`, or blank it with `map={[f'{text}=']!r}`. If it "
            "is a further class, map it to itself. For probabilities, name the `positive` class."
        )
    return texts.map(found)
