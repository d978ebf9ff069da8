"""What would make a score on a user's table too good: related rows, time, and telltale inputs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from cod_lib.core import InputError, Labels, join_names, warn
from cod_lib.reading.column_types import DATE, FREE_TEXT, IDENTIFIER, is_named_as_entity
from cod_lib.reading.table import Table
from cod_lib.tasks.task import Task
from cod_lib.tasks.user_split import read_times

COPIES = "copies"
_FEWEST_COPIES = 5
_COMMON = 0.1  # a row that makes up more of the table than a fold does is a pattern to learn
_MOST_FLAGS = 30
_FAR_MORE = 5  # times the equal pairs that chance would give, since columns are not independent
_ENOUGH_ROWS, _FEWEST_ROWS, _BLOCKS = 10_000, 20, 8
_LEAK_OF_CLASSES = 0.975  # of the rows, whose neighbour has their class
_LEAK_OF_NUMBERS, _DRIFT, _SPELLS = 0.99, 0.05, 0.2  # of the target's variance


def related_rows(task: Task, table: Table) -> pd.Series | None:
    """A group for each row, which joins those that share an id and those that are copies."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows = np.arange(len(task.y))
    codes = {**_ids(task, table), COPIES: _copies(task, table)}
    firsts = {by: _first_alike(own) for by, own in codes.items()}
    if not (links := {by: own for by, own in firsts.items() if (own != rows).any()}):
        return None
    ends = np.tile(rows, len(links)), np.concatenate(list(links.values()))
    graph = coo_array((np.ones(len(ends[0])), ends), shape=(len(rows), len(rows)))
    count, groups = connected_components(graph, directed=False)
    ways = ["copies of a row" if by == COPIES else f"rows that share a {by!r}" for by in links]
    if len(links) > 1 and np.bincount(groups).max() > 2 * _COMMON * len(rows):
        raise InputError(
            f"In {task.name}, {join_names(ways)} are related, and too many are linked to keep them "
            "all in one fold. Name what will be new when you predict with `groups`, or "
            "`groups='none'`."
        )
    warn(
        f"In {task.name}, {join_names(ways)} stay in one fold, which makes {count:,} groups of "
        f"{len(rows):,} rows. If they are independent, pass `groups='none'`."
    )
    return pd.Series(groups, task.y.index, name=f"({' and '.join(links)})")


def _first_alike(codes: np.ndarray) -> np.ndarray:
    """The first row that has each row's code. A row with −1 has no code, and is like no other."""
    rows, first = np.arange(len(codes)), np.zeros(codes.max() + 2, dtype=int)
    first[codes[::-1]] = rows[::-1]
    return np.where(codes < 0, rows, first[codes])


def _ids(task: Task, table: Table) -> dict[str, np.ndarray]:
    """Dropping an id keeps a model from reading it, but not from recognising its rows."""
    dropped = [c for c, kind in task.read_as.items() if kind == "dropped" and is_named_as_entity(c)]
    names = [c for c, kind in task.read_as.items() if kind == IDENTIFIER]
    names += [c for c in dropped if table.frame[c].astype(str).nunique() > 20]
    ids = {name: table.as_typed(name).codes for name in names if not name.startswith("Unnamed")}
    if is_named_as_entity(str(task.y.index.name)):
        ids[str(task.y.index.name)] = task.y.index.factorize()[0]
    return ids


def _copies(task: Task, table: Table) -> np.ndarray:
    """A code that the copies of a row share, or −1. Rows that are equal by chance are no copies.

    Where pairs are equal by chance, many more differ in just one column, which tells how many.
    """
    inputs, y = task.X, task.y
    texts = [table.as_typed(c).codes for c, kind in task.read_as.items() if kind == FREE_TEXT]
    columns = [*(own for _, own in inputs.items()), y, *map(pd.Series, texts)]
    salts = np.random.default_rng(0).integers(2**63, size=len(columns), dtype=np.uint64) * 2 + 1

    def part(number: int, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        values = pd.util.hash_pandas_object(columns[number].iloc[rows], index=False)
        return values.to_numpy() * salts[number]

    whole = np.zeros(len(y), np.uint64)
    for number in range(len(columns)):
        whole += part(number)
    codes = pd.factorize(whole)[0]
    sizes, first = np.bincount(codes), np.flatnonzero(~pd.Index(codes).duplicated())
    is_pattern = sizes > max(10, _COMMON * len(y))
    sizes = np.where(is_pattern & (is_pattern.sum() < 3), 0, sizes)  # more are oversampled rows
    if np.sum((sizes - 1).clip(0)) < _FEWEST_COPIES:
        return np.full(len(y), -1)

    def equal_pairs(hashes: np.ndarray) -> float:
        counts = np.bincount(pd.factorize(hashes)[0], sizes)
        return float(counts @ (counts - 1) / 2)

    # One-hot columns change two at a time, so a few such flags and the target also count as one.
    flags = [n for n in range(inputs.shape[1]) if columns[n].iloc[first].nunique() == 2]
    spared = [[n] for n in range(inputs.shape[1] + 1)]
    spared += [flags + spared[-1]] * (len(flags) <= _MOST_FLAGS)
    same, every = equal_pairs(whole[first]), sizes.sum() * (sizes.sum() - 1) / 2
    for numbers in spared:
        own = np.sum([part(number, first) for number in numbers], axis=0)
        near, alike = equal_pairs(whole[first] - own) - same, equal_pairs(own)
        if same * (every - alike) < _FAR_MORE * near * alike:
            return np.full(len(y), -1)
    return np.where(sizes[codes] > 1, codes, -1)


def telltale_inputs(task: Task) -> Iterator[str]:
    """Those that alone give the target away: in their order, neighbours have one target."""
    rows = np.random.default_rng(0).permutation(len(task.y))[:_ENOUGH_ROWS]
    y, groups = _as_numbers(task)[rows], _group_numbers(task)[rows]
    for name, column in task.X.iloc[rows].items():
        codes = column.factorize(sort=True)[0]
        order = np.argsort(codes, kind="stable")
        order = order[~pd.Index(codes[order] * len(task.y) + groups[order]).duplicated()]
        if len(own := y[order]) < _FEWEST_ROWS or not np.ptp(own):
            continue
        if task.kind is Labels:  # each class weighs the same, and one row may sit at its border
            sizes, same = np.bincount(own), np.bincount(own[1:], own[1:] == own[:-1], own.max() + 1)
            is_leak = (same / (sizes - 1).clip(1))[sizes > 1].mean() > _LEAK_OF_CLASSES
            is_leak &= np.count_nonzero(sizes >= _FEWEST_COPIES) > 1
        else:
            is_leak = np.mean(np.diff(own) ** 2) / 2 < (1 - _LEAK_OF_NUMBERS) * own.var()
        if is_leak:
            yield str(name)


def refuse_telling_dates(task: Task) -> None:
    """If the target drifts with a date or comes in spells, shuffled folds would give it away."""
    names = [name for name, kind in task.read_as.items() if kind == DATE]
    given = task.original_table() if names else None
    for name, cells in given.X.rename(columns=str).filter(names).items() if given else []:
        if (is_known := cells.notna().to_numpy()).sum() < _FEWEST_ROWS:
            continue
        table = Table(task.name, cells[is_known].to_frame(name), typed=True)
        times = pd.Series(read_times(table, str(name), is_a_glance=True))
        block = (times.rank(method="min").to_numpy(int) - 1) * _BLOCKS // len(times)
        y, groups = _as_numbers(task)[is_known], _group_numbers(task)[is_known]
        # Rows of one date are shuffled, since the table may be sorted by its target.
        order = times.sample(frac=1, random_state=0).sort_values(kind="stable").index.to_numpy()
        order, units = order[np.diff(groups[order], prepend=-1) != 0], len(pd.unique(groups))
        targets = [y == k for k in np.unique(y)] if task.kind is Labels else [y]
        for own in (own for own in targets if np.ptp(own * 1.0)):
            explained = pd.Series(own).groupby(block).transform("mean").var(ddof=0) / own.var()
            # A rare class has little variance to explain.
            least = _DRIFT * (4 * own.var() if task.kind is Labels else 1)
            p = chdtrc(len(np.unique(block)) - 1, units * explained) * len(targets)
            if (explained > least and p < 1e-4) or _comes_in_spells(own[order] * 1.0, units):
                raise InputError(
                    f"In {task.name}, the target changes with the date {name!r}, so in shuffled "
                    f"folds the models would learn from the future. To test on later cases, pass "
                    f"`date={name!r}`. To shuffle all the same, pass `drop={[name]!r}`."
                )


def _comes_in_spells(values: np.ndarray, units: int) -> bool:
    """Whether each value foretells the next, beyond chance and a few rare cases that adjoin."""
    centred = values - values.mean()
    likeness = centred[1:] @ centred[:-1] / max(centred @ centred, 1e-12)
    return likeness > max(_SPELLS, 4 / np.sqrt(units)) and likeness * values.sum() > _FEWEST_COPIES


def _as_numbers(task: Task) -> np.ndarray:
    """Classes as their codes, and quantities as their ranks."""
    return task.y.factorize()[0] if task.kind is Labels else task.y.rank().to_numpy()


def _group_numbers(task: Task) -> np.ndarray:
    return np.arange(len(task.y)) if task.groups is None else task.groups.factorize()[0]
