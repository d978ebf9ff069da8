"""Simulate every interval and verdict that cod-lib prints, where all the models are equally good.

Usage: python -m benchmarks.coverage [TRIALS [TABLE ...]]

A 95% interval should cover the truth in at least 92% of the trials, and a false verdict should come
in at most 6%. A trial that says "too few to tell" is no miss, and the tables say how often it is.
`benchmarks.verdicts` does the same on real fits, and also asks what is found.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.special import ndtr

from benchmarks._worlds import WEAKER, World
from cod_lib import core, measures
from cod_lib.core.prediction_types import Numbers
from cod_lib.measures.metrics import higher_is_better, metrics_for
from cod_lib.measures.scores import estimate_scores
from cod_lib.measures.significance import p_of_being_best
from cod_lib.measures.uncertainty import ALPHA
from cod_lib.toolkit import blending, ranking, similarity, updates, what_next

MOST_MISSES, MOST_FALSE_VERDICTS = 0.08, 0.06
FALSE = "False: "  # what the name of a verdict begins with

# For each interval or verdict: 1 if it was wrong, 0 if right, and NaN if none was given.
Trial = Callable[[int], Iterator[tuple[str, float]]]


def misses(low: float, high: float, truth: float) -> float:
    return np.nan if np.isnan(low + high) else float(not low - 1e-9 <= truth <= high + 1e-9)


@cache
def true_values(world: World) -> dict[str, float]:
    everyone = world.population
    metrics, tasks = metrics_for(everyone), {"": everyone}
    scores = [own.value[:2].mean() for own in estimate_scores(tasks, metrics, {"": "1"}).values()]
    update = updates.Diff(tasks, "m0", WEAKER, positive="1" if everyone.classes else None)
    changes = {**update.summary["value"], **update.quality["gain"].add_prefix("gain in ")}
    pair = measures.pair_table(tasks).iloc[0]
    return {**pair, **changes, **dict(zip(metrics, scores, strict=True))}


def one_task(world: World, seed: int) -> Iterator[tuple[str, float]]:
    truths, drawn = true_values(world), world.draw(seed)
    unit = world.population.scale / drawn.scale  # distances are in SDs of the tested truth
    in_sds = ["cod", "changed", "gain"]
    truths = truths | {name: unit * truths[name] for name in in_sds}
    task = drawn.only(drawn.algorithms[:-1])
    positive = "1" if drawn.truth.any() else "0"
    metrics = metrics_for(world.population)
    for metric, scores in estimate_scores({"": task}, metrics, {"": positive}).items():
        yield metric, misses(*scores.table().iloc[0, 1:], truths[metric])
        p = p_of_being_best(scores, higher_is_better(metric))
        yield f"{FALSE}some model is worse in {metric}", float(p.min() < ALPHA)
    yield from _likeness(similarity.likeness({"": task}), truths)
    if world.models == 2:
        yield from _update(drawn, metrics, positive if task.classes else None, truths)


def _update(drawn, metrics, positive, truths) -> Iterator[tuple[str, float]]:
    update = updates.Diff({"": drawn}, "m0", WEAKER, positive=positive)
    for name, (_, low, high) in update.summary.iterrows():
        yield name, misses(low, high, truths[name])
    for metric, (*_, low, high) in update.quality.reindex(metrics).iterrows():
        yield f"gain in {metric}", misses(low, high, truths[f"gain in {metric}"])
    verdict = updates.Diff({"": drawn}, "m0", "m1", positive=positive).verdict
    yield f"{FALSE}an update is better or worse", float(not verdict.startswith("No clear"))
    yield f"{FALSE}it is worse in another metric", float("clearly worse" in verdict)


def _likeness(found, truths) -> Iterator[tuple[str, float]]:
    pair, models = found.pairs.loc["m0", "m1"], found.models
    for name in pair.index[::3]:
        yield name, misses(pair[f"{name}_low"], pair[f"{name}_high"], truths[name])
    if len(models) > 2:
        yield (
            "a model's mean relative_cod",
            misses(*models.loc["m0", ["low", "high"]], truths["relative_cod"]),
        )
        yield f"{FALSE}some model is less central", float(not models["tied_first"].all())


def leaderboard(world: World, seed: int) -> Iterator[tuple[str, float]]:
    """The ranking as a user gets it, with its own choice of metric and its baseline."""
    drawn = world.draw(seed)
    board = ranking.leaderboard({"": drawn.only(drawn.algorithms[:-1])})
    if world.separation:
        is_worse = board.standing.str.startswith("worse")  # in the metric, or in the second measure
        yield f"{FALSE}the ranking calls a model worse", float(is_worse.any())
    else:
        yield f"{FALSE}a useless model beats the baseline", float(len(board.weak) < world.models)


def retrainings(count: int, seed: int) -> Iterator[tuple[str, float]]:
    """Each retraining changes its own share of the answers, and the update is just one more."""
    random = np.random.default_rng(seed)
    truth = random.integers(2, size=2000)
    old = truth ^ (random.random(2000) < 0.1)
    others = old ^ (random.random((count + 1, 2000)) < random.normal(0.1, 0.02, (count + 1, 1)))
    names = list(map(str, range(count + 2)))
    task = core.HeldOut(names, ["0", "1"], np.vstack([old, others])[None], truth, 0 * truth[None])
    for name, row in updates.Diff({"": task}, "0", "1", names[2:]).beyond_noise.iterrows():
        yield f"excess of {name} over retraining", misses(row["low"], row["high"], 0)
        yield f"{FALSE}{name} differs from retraining", float(row["low"] > 0 or row["high"] < 0)


def slices(world: World, seed: int) -> Iterator[tuple[str, float]]:
    """The changes are spread evenly, and then those of one site of five are made far larger."""
    random, task = np.random.default_rng(seed), world.draw(seed)
    unit = np.arange(world.cases) if task.groups is None else task.groups
    about = pd.DataFrame(
        {
            "site": random.choice(list("abcde"), world.cases)[unit],
            "age": random.integers(18, 90, world.cases)[unit],
        }
    )
    task = replace(task, about=about)
    yield f"{FALSE}there is a slice", float(len(updates.Diff({"": task}, "m0", "m1").slices) > 0)

    found = updates.Diff({"": _harmed(task, (about["site"] == "a").to_numpy())}, "m0", "m1").slices
    planted = found[(found["rule"] == 'site == "a"') & (found["measure"] == "changed")]
    truth = _harmed_rate(world)
    yield (
        "a slice's rate",
        misses(*planted[["low", "high"]].iloc[0], truth) if len(planted) else np.nan,
    )
    worse = found[(found["rule"] == 'site == "a"') & (found["measure"] == "worse")]
    yield (
        "the loss in a harmed slice",
        misses(*worse[["low", "high"]].iloc[0], _harmed_loss(world)) if len(worse) else np.nan,
    )


def _harmed(task: core.HeldOut, rows: np.ndarray) -> core.HeldOut:
    predicted = task.predicted.copy()
    new = predicted[0, 1]
    new[rows] = 1 - new[rows] if task.classes else new[rows] + 1
    return replace(task, predicted=predicted)


@cache
def _harmed_rate(world: World) -> float:
    everyone = world.population
    old, new = _harmed(everyone, np.arange(len(everyone.truth))).predicted[0, :2]
    return np.abs(old - new).mean() / everyone.scale


@cache
def _harmed_loss(world: World) -> float:
    everyone = world.population
    old, new = _harmed(everyone, np.arange(len(everyone.truth))).predicted[0, :2]
    return np.mean(np.abs(new - everyone.truth) - np.abs(old - everyone.truth))


def blend(world: World, seed: int) -> Iterator[tuple[str, float]]:
    """The truth is what the chosen weights gain on any one model, on fresh cases."""
    drawn, (said, truth, products) = world.draw(seed), _fresh(world)
    models = drawn.algorithms[:-1]
    found = blending.blend(drawn.only(models), "log_loss" if drawn.classes else "mae")

    def gain(weights: pd.Series) -> float:
        weights = weights.reindex(models, fill_value=0).to_numpy()
        return 1 - weights @ products @ weights / products[0, 0]

    def loss(said: np.ndarray) -> float:
        errors = np.abs(said - truth)
        return np.mean(-np.log1p(-errors) if drawn.classes else errors)

    summary, pair, weights = found.summary, found.pair_gain, found.weights.to_numpy()
    yield "a blend's gain", misses(summary["low"], summary["high"], gain(found.weights))
    yield "the best pair's gain", misses(pair.low, pair.high, gain(found.pair))
    in_metric = sum(w * loss(own) for w, own in zip(weights, said, strict=True) if w) - loss(
        weights @ said
    )
    yield (
        "its gain in log loss or MAE",
        misses(found.in_metric.low, found.in_metric.high, in_metric),
    )
    yield (
        f"{FALSE}a blend is worth it",
        float(blending.blend(_with_noisy_copies(drawn, seed)).summary["worth_it"]),
    )


def _with_noisy_copies(task: core.HeldOut, seed: int) -> core.HeldOut:
    """An ideal model, and copies to which noise is added, so that no blend can beat it."""
    random, size = np.random.default_rng([seed, 1]), task.predicted.shape
    ideal = random.normal(size=size[-1])
    said = ideal + 0.1 * random.normal(size=size) * (np.arange(size[1]) > 0)[:, None]
    return replace(
        task, classes=[], kind=Numbers, predicted=said, truth=ideal + random.normal(size=size[-1])
    ).without_scores()


@cache
def _fresh(world: World) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Predictions, their truth, and the products of their errors, averaged by symmetry."""
    fresh = replace(world, cases=100_000).draw(10**6)
    models = fresh.algorithms[:-1]
    said = (
        np.array([fresh.scores(m, 0)[:, 1] for m in models])
        if fresh.classes
        else fresh.predicted[0, :-1]
    )
    products, is_own = (
        (said - fresh.truth) @ (said - fresh.truth).T,
        np.eye(len(models), dtype=bool),
    )
    return said, fresh.truth, np.where(is_own, products[is_own].mean(), products[~is_own].mean())


def _task_worlds(random: np.random.Generator, count: int) -> list[World]:
    separations, shared = random.uniform(1, 3.5, count), random.uniform(0.2, 0.8, count)
    return [World(300, 4, separation=d, shared=r) for d, r in zip(separations, shared, strict=True)]


def _tasks(count: int, seed: int) -> dict[str, core.HeldOut]:
    """Easy and hard ones, on which four models are equal."""
    worlds = _task_worlds(np.random.default_rng(seed), count)
    draws = (world.draw(1000 * seed + number) for number, world in enumerate(worlds))
    return {str(n): d.only(d.algorithms[:-1]).without_scores() for n, d in enumerate(draws)}


@cache
def _over_all_tasks() -> pd.Series:
    return measures.with_ratios(
        core.mean_over_tasks(
            {n: measures.pair_shares(t, quick=True) for n, t in _tasks(5000, 10**6).items()}
        )
    ).mean()


def many_tasks(count: int, seed: int) -> Iterator[tuple[str, float]]:
    tasks, truths, random = _tasks(count, seed), _over_all_tasks(), np.random.default_rng(seed)
    yield from _likeness(similarity.likeness(tasks), truths)
    distances = measures.over_tasks({name: core.task_cod(task) for name, task in tasks.items()})
    models = next(iter(tasks.values())).algorithms
    family = measures.cohesion(distances, models, {"m0": "f", "m1": "f"}).iloc[0]
    yield "a family's cohesion", misses(family["low"], family["high"], 1)

    # The ranking's interval is for these very tasks.
    five = dict(list(tasks.items())[:5])
    worlds = _task_worlds(np.random.default_rng(seed), count)[:5]
    _, low, high = ranking.leaderboard(five).table.loc["m0", "mean":"high"]
    yield (
        "accuracy, over five tasks",
        misses(low, high, np.mean([ndtr(w.separation / 2) for w in worlds])),
    )
    cliques = measures.rank_algorithms(1 - core.error_rates(tasks)).cliques()
    yield (
        f"{FALSE}Friedman and Nemenyi part two models",
        float(max(map(len, cliques), default=0) < 4),
    )

    # Regret is long-tailed: on most tasks, any strategy soon finds a good algorithm.
    regret = random.gamma(2, 0.01, count) * random.gamma(4, 0.25, (2, count))
    index = pd.MultiIndex.from_product(
        [["By mean rank", "ours"], list(tasks)], names=["strategy", "task"]
    )
    table = pd.DataFrame(dict.fromkeys([1, 2, 3], regret.ravel()), index)
    row = what_next.summarise_regrets(table, {}).loc["ours"]
    yield "a strategy's regret", misses(row["early_low"], row["early_high"], 0.02)
    yield "its saving", misses(row["saving_low"], row["saving_high"], 0)
    yield (
        f"{FALSE}a strategy is better or worse",
        float(row["saving_low"] > 0 or row["saving_high"] < 0),
    )


def _each(trial: Callable, **settings: object) -> dict[str, Trial]:
    return {name: partial(trial, setting) for name, setting in settings.items()}


CLASSES = {
    "100 cases": World(100),
    "4 classes, 2,000": World(2000, classes=4),
    "2% rare, 300": World(300, rare=0.02),
    "2% rare, 3,000": World(3000, rare=0.02),
    "99% right, 200": World(200, separation=4.65),
    "98% right, independent, 2,000": World(2000, separation=4.1, shared=0),
    "50 groups": World(500, group_size=10),
    "10 folds, fitted": World(300, folds=10, fitted=True),
    "10 folds, 2% rare": World(2000, rare=0.02, folds=10),
    "20 models": World(1000, models=20),
}
NUMBERS = {
    "100 cases": World(100, target="normal"),
    "500 cases": World(500, target="normal"),
    "Lognormal target": World(500, target="lognormal"),
    "Errors that grow with it": World(500, target="proportional"),
    "The same, 10 folds": World(500, target="proportional", folds=10),
    "50 groups": World(500, target="normal", group_size=10),
    "20 models": World(1000, models=20, target="normal"),
}
TABLES: dict[str, dict[str, Trial]] = {
    "classes": _each(one_task, **CLASSES),
    "numbers": _each(one_task, **NUMBERS),
    "ranking": _each(
        leaderboard,
        **{
            "20 models": World(1000, models=20),
            "20 models, 10 folds": World(1000, models=20, folds=10),
            "20 models, 3 folds": World(150, models=20, folds=3),
            "20 regressors": World(1000, models=20, target="normal"),
            "20 models, 2% rare": World(3000, models=20, rare=0.02),
            "20 models, 50 groups": World(500, models=20, group_size=10),
            "20 useless models": World(1000, models=20, separation=0),
        },
    ),
    "retraining": _each(retrainings, One=1, Two=2, Five=5),
    "slices": _each(
        slices,
        **{
            "1,000 cases": World(1000),
            "200 groups": World(2000, group_size=10),
            "Lognormal target": World(1000, target="lognormal"),
        },
    ),
    "blend": _each(
        blend,
        **{
            "200 cases": World(200, models=5),
            "2% rare, 2,000": World(2000, models=5, rare=0.02),
            "Near ties": World(500, models=5, shared=0.99),
            "20 regressors": World(500, models=20, target="normal"),
            "Errors that grow": World(500, models=5, target="proportional"),
        },
    ),
    "tasks": _each(many_tasks, **{f"{n} tasks": n for n in (5, 30)}),
}


def simulate(trial: Trial, trials: int) -> pd.DataFrame:
    """For each interval or verdict, the shares of the trials in which it is `wrong` and `given`."""
    with warnings.catch_warnings(action="ignore"):
        outcomes = pd.DataFrame([dict(trial(seed)) for seed in range(trials)])
    return pd.DataFrame({"wrong": outcomes.fillna(0).mean(), "given": outcomes.notna().mean()})


def limit(name: str) -> float:
    return MOST_FALSE_VERDICTS if name.startswith(FALSE) else MOST_MISSES


def _cell(row: pd.Series) -> str:
    if row.name.startswith(FALSE):
        text = f"{100 * row['wrong']:.1f}"
    elif not row["given"]:
        text = "too few"
    else:
        text = f"{100 - 100 * row['wrong']:.0f}"
        text += f" ({100 - 100 * row['given']:.0f})" if row["given"] < 0.995 else ""
    return f"**{text}**" if row["wrong"] > limit(row.name) else text


if __name__ == "__main__":
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    for name in sys.argv[2:] or TABLES:
        cells = {
            column: simulate(t, trials).apply(_cell, axis=1) for column, t in TABLES[name].items()
        }
        rows = sorted(
            {row: None for column in cells.values() for row in column.index},
            key=limit,
            reverse=True,
        )
        print(f"\n| {name.capitalize()} | {' | '.join(cells)} |\n|---|{'--:|' * len(cells)}")
        for row in rows:
            print(
                f"| {row} | {' | '.join(column.get(row, '') for column in cells.values())} |",
                flush=True,
            )
