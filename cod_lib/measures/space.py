"""Other views of the space: how faithful a map is, clusters, the tasks, and a scale for it."""

from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Real

import numpy as np
import pandas as pd

from cod_lib.core import HeldOut, InputError, Map, by_pair
from cod_lib.measures.pairs import ratio
from cod_lib.measures.uncertainty import Estimate


def faithfulness(maps: Mapping[str, Map]) -> pd.DataFrame:
    """Measure how well each map's distances stand for COD.

    Parameters
    ----------
    maps : mapping of str to Map
        The maps, by name.

    Returns
    -------
    DataFrame
        A row per map: the share of the variation `retained`, the `stress` (the relative error of
        the drawn distances), their mean `error`, their `correlation` with COD, and the number of
        `false_neighbours`.
    """
    rows = {
        name: {
            "retained": drawn.retained,
            "stress": drawn.stress,
            "error": drawn.error,
            "correlation": correlation(by_pair(drawn.distances()), by_pair(drawn.matrix)),
            "false_neighbours": len(drawn.false_neighbours()),
        }
        for name, drawn in maps.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("map")


def correlation(x: pd.Series, y: pd.Series) -> float:
    """Compute Pearson's r, over the rows that have both values.

    Parameters
    ----------
    x, y : Series
        The values, matched by their index.

    Returns
    -------
    float
        NaN for a constant, and for two points, which always lie on a line.
    """
    both = pd.concat([x, y], axis=1).dropna()
    varies = len(both) > 2 and (both.std() > 1e-12).all()
    return float(both.corr().iloc[0, 1]) if varies else np.nan


def linkage(matrix: pd.DataFrame) -> np.ndarray:
    """Cluster the models, joining clusters at the mean COD between their members.

    Parameters
    ----------
    matrix : DataFrame of shape (n_models, n_models)
        The distances, as from `overall_cod`.

    Returns
    -------
    ndarray of shape (n_models - 1, 4)
        SciPy's linkage matrix.
    """
    from scipy.cluster import hierarchy

    return hierarchy.linkage(by_pair(matrix), "average", optimal_ordering=True)


def representatives(matrix: pd.DataFrame, cut: float, most: float = 1) -> pd.Series:
    """Name the most central member of each model's cluster.

    Parameters
    ----------
    matrix : DataFrame of shape (n_models, n_models)
        The distances, as from `overall_cod`.
    cut : float
        The distance up to which clusters join.
    most : float
        The greatest `cut` to accept.

    Returns
    -------
    Series of str
        For each model, its cluster's representative.
    """
    from scipy.cluster import hierarchy

    if not isinstance(cut, Real) or not 0 <= cut <= most:
        raise InputError(f"cut must be a distance from 0 to {most:g}, such as 0.15, not {cut!r}.")
    clusters = pd.Series(matrix.index, matrix.index, name="representative").groupby(
        hierarchy.fcluster(linkage(matrix), cut, "distance")
    )
    return clusters.transform(lambda members: matrix.loc[members, members].sum().idxmin())


def task_distances(by_task: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Measure how differently the models disagree on each two datasets.

    Parameters
    ----------
    by_task : mapping of str to DataFrame
        Each dataset's COD matrix, as from `task_cod`.

    Returns
    -------
    DataFrame of shape (n_tasks, n_tasks)
        The root mean square difference of the two COD matrices.
    """
    profiles = np.array([by_pair(matrix) for matrix in by_task.values()])
    rows = [np.sqrt(np.mean((profiles - profile) ** 2, axis=1)) for profile in profiles]
    return pd.DataFrame(rows, list(by_task), list(by_task))


def with_perfect_classifier(matrix: pd.DataFrame, errors: pd.Series) -> pd.DataFrame:
    """Add h0, the classifier that is always right, to a matrix: the paper's equations 3 and 4.

    Parameters
    ----------
    matrix : DataFrame of shape (n_models, n_models)
        The distances, as from `overall_cod`.
    errors : Series
        Each model's error rate, which is its distance from h0.

    Returns
    -------
    DataFrame
        With one more row and column, "h0 (perfect)".
    """
    name = "h0 (perfect)"
    larger = matrix.assign(**{name: errors})
    larger.loc[name] = [*errors[matrix.index], 0.0]
    return larger


def centrality(pairs: pd.DataFrame) -> pd.DataFrame:
    """Measure how central each model is, beside its error.

    Parameters
    ----------
    pairs : DataFrame
        A row per pair of models, as from `measures.pair_table`.

    Returns
    -------
    DataFrame
        A row per model: its `error`, and its `mean_cod` and `mean_relative_cod` from the others.
    """
    sides = [
        pairs[[f"error_{own}", "cod", "relative_cod"]]
        .droplevel(other)
        .set_axis(["error", "mean_cod", "mean_relative_cod"], axis=1)
        for own, other in ("ab", "ba")
    ]
    return pd.concat(sides).groupby(level=0, sort=False).mean()


def cohesion(
    distances: Estimate, models: Sequence[str], families: Mapping[str, str]
) -> pd.DataFrame:
    """Measure whether each family of models clusters.

    Parameters
    ----------
    distances : Estimate
        The COD matrix, from `over_tasks`.
    models : list of str
        The names of its rows.
    families : mapping of str to str
        Each model's family, such as `run.families`.

    Returns
    -------
    DataFrame
        A row per family of several models: their mean distance `within`, and its `ratio` to their
        median distance from the rest. The family clusters if the ratio's 95% confidence interval,
        from `low` to `high`, lies below 1.
    """
    of, rows = pd.Index(models).map(families), {}

    def tightness(inside: np.ndarray, matrix: np.ndarray) -> list:
        within = matrix[np.ix_(inside, inside)].sum() / (inside.sum() * (inside.sum() - 1))
        return [within, ratio(within, np.median(matrix[np.ix_(inside, ~inside)]))]

    for family in of.dropna().unique():
        if 1 < (inside := of == family).sum() < len(of):
            found = distances.apply(partial(tightness, inside)).table(limits=(0, np.inf))
            rows[family] = [found["mean"][0], *found.loc[1]]
    return pd.DataFrame(rows, ["within", "ratio", "low", "high"]).T.rename_axis("family")


def self_distance(tasks: Mapping[str, HeldOut]) -> pd.Series:
    """Measure each model's COD from itself in another repeat, and so on other training folds.

    Parameters
    ----------
    tasks : mapping of str to HeldOut
        The held-out predictions for each dataset, as from `Run.held_out`.

    Returns
    -------
    Series
        By model. It is NaN unless several repeats test every case.
    """
    means = []
    for task in tasks.values():
        if task.fold.min() < 0:  # the repeats test different cases
            return pd.Series(np.nan, task.algorithms, name="self_distance")
        pairs = (len(task.fold) * (len(task.fold) - 1) or np.nan) * task.scale
        by_model = task.predicted.swapaxes(0, 1)
        means.append([task.kind.distances(own).sum() / pairs for own in by_model])
    return pd.Series(np.mean(means, axis=0), task.algorithms, name="self_distance")
