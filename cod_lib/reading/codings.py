"""Catch columns that name the same classes differently, which would pass for disagreement."""

import re
import shlex
from collections.abc import Sequence

import pandas as pd

from cod_lib.errors import InputError
from cod_lib.reading.numbers import readings
from cod_lib.reading.table import spell


def recode(labels: pd.DataFrame, rules: Sequence[str]) -> tuple[pd.DataFrame, set[str]]:
    """Apply OLD=NEW to every column and COLUMN:OLD=NEW to one. Also gives the NEW labels."""
    changes: list[dict[str, str]] = [{} for _ in labels.columns]
    for rule in rules:
        only = max((name for name in labels if rule.startswith(f"{name}:")), key=len, default="")
        old, equals, new = rule.removeprefix(f"{only}:" if only else "").rpartition("=")
        old, new = (spell(text, readings(text).get(".")) for text in (old, new))
        used = [
            own
            for own, (name, column) in zip(changes, labels.items(), strict=True)
            if only in ("", name) and old in column.cat.categories
        ]
        if not (equals and new and used):
            raise InputError(f"--map {rule}: expected OLD=NEW, where OLD is a label that occurs.")
        for own in used:
            own[old] = new
    columns = [
        column.map(lambda label, own=own: own.get(label, label)).astype("category")
        for own, (_, column) in zip(changes, labels.items(), strict=True)
    ]
    return pd.concat(columns, axis=1), {new for own in changes for new in own.values()}


def check_codings(labels: pd.DataFrame, first_is_truth: bool, vouched_for: set[str]) -> list[str]:
    """Raise for a column in another coding. Labels that merely are no class get a note."""
    used = [(str(name), set(column.cat.categories)) for name, column in labels.items()]
    # Without a truth, the standard is the column that shares labels with the most others.
    usual = max(used, key=lambda item: (sum(bool(item[1] & own) for _, own in used), len(item[1])))
    reference, classes = used[0] if first_is_truth else usual
    notes = []
    for name, own in used:
        strange = own - classes - vouched_for
        if strange and not own & classes and len(own) > len(classes):
            raise InputError(
                f"{name!r} has none of the labels of {reference!r}. If it is no model, "
                "leave it out with --drop, or name the models with --columns."
            )
        if strange and (rules := _likely_mapping(own, classes)):
            raise InputError(
                f"{name!r} has the labels {_some(own)}, but {reference!r} has {_some(classes)}.\n"
                f"Say which is which, for instance: --map {_rules(name, rules)} "
                f"(or, if it is a label of its own: --map {_rules('', {k: k for k in strange})})"
            )
        alone = own.difference(*(other for its_name, other in used if its_name != name))
        if strange and first_is_truth:
            notes.append(
                f"{name!r} predicts {_some(strange)}, never a true class: counted as wrong."
            )
        elif alone - vouched_for:
            notes.append(f"Only {name!r} has {_some(alone)}. If that is a misspelling, see --map.")
    return notes


def _likely_mapping(own: set[str], classes: set[str]) -> dict[str, str]:
    by_folded = {label.casefold(): label for label in classes}
    if recased := {
        k: by_folded[k.casefold()] for k in sorted(own - classes) if k.casefold() in by_folded
    }:
        return recased
    if all(re.fullmatch(r"-?\d+", label) for label in own | classes):
        mine, theirs = sorted(own, key=int), sorted(classes, key=int)
        # Such as 1 and 2, or −1 and 1, against 0 and 1.
        if len(own) == len(classes) or not own & classes:
            return dict(zip(mine, theirs, strict=False))
    return {} if own & classes else dict(zip(sorted(own), sorted(classes), strict=False))


def _some(labels: set[str]) -> str:
    return ", ".join(sorted(labels)[:5]) + (", ..." if len(labels) > 5 else "")


def _rules(column: str, mapping: dict[str, str]) -> str:
    prefix = f"{column}:" if column else ""
    return shlex.join(
        [f"{prefix}{old}={new}" for old, new in mapping.items() if prefix == "" or old != new][:5]
    )
