"""Whether the verdict on a blend can be trusted, and how quick it is.

python -m benchmarks.blending copies|greedy|speed|leak [FIRST_SEED]
"""

import sys
import time
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import sem, t
from threadpoolctl import threadpool_limits

from cod_lib import load_task
from cod_lib.core.held_out import HeldOut
from cod_lib.core.prediction_types import Numbers
from cod_lib.experiment.fitting.splits import assign_folds
from cod_lib.experiment.models.naming import make_algorithm
from cod_lib.toolkit.blending import best_weights, blend
from cod_lib.toolkit.ranking import leaderboard

QUICK = ["NB", "NBi", "wLgstc", "wSMO", "w1NN", "w5NN", "DTg", "wJ48"]
SMALL = "bupa dermat ecoli glass iono newthy pima sonar sthear wine".split()  # noqa: SIM905


def from_probabilities(scores, truth, fold):
    """`scores` is by model, pattern and class."""
    names, classes = (list(map(str, range(size))) for size in scores.shape[::2])
    labels = np.array([own.argmax(axis=1).astype(np.int8) for own in scores])
    return HeldOut(names, classes, labels[None], truth, fold[None], lambda m, _: scores[int(m)])


def noisy_copies(kind, noise, patterns, seed):
    """Copies of a model that knows all there is to know, each with noise of its own size."""
    random, fold = np.random.default_rng(seed), np.arange(patterns) % 10
    signal = random.normal(size=patterns)
    values = signal + np.array(noise)[:, None] * random.normal(size=(len(noise), patterns))
    if kind == "numbers":
        names, truth = list(map(str, range(len(noise)))), signal + random.normal(size=patterns)
        return HeldOut(names, [], values[None], truth, fold[None], kind=Numbers)
    truth = (random.random(patterns) < 1 / (1 + np.exp(-2 * signal))).astype(np.int8)
    chance = 1 / (1 + np.exp(-2 * values))
    return from_probabilities(np.stack([1 - chance, chance], axis=2), truth, fold)


def copies(first):
    """How often the verdict is yes. Without the original, averaging really does remove noise."""
    cases = {
        "the original and 9 copies, noise 0.03": [0] + [0.03] * 9,
        "the original and 9 copies, noise 0.1": [0] + [0.1] * 9,
        "the original and 9 copies, noise 0.3": [0] + [0.3] * 9,
        "10 copies, noise 0.01": [0.01] * 10,
        "10 copies, noise 0.03": [0.03] * 10,
        "10 copies, noise 0.3": [0.3] * 10,
    }
    table = {}
    for kind, loss in {"probabilities": "brier", "numbers": "rmse"}.items():
        for patterns in (200, 2000):
            table[kind, patterns] = {
                case: 100
                * np.mean(
                    [
                        blend(noisy_copies(kind, noise, patterns, seed), loss).summary["worth_it"]
                        for seed in range(first, first + 200)
                    ]
                )
                for case, noise in cases.items()
            }
    print(f"Worth it, in percent of 200 seeds\n{pd.DataFrame(table).to_string()}")


def greedy_weights(errors, rounds=100):
    """Caruana's selection with replacement: each round tries every model on every pattern.

    As in AutoGluon, the rounds after the best one are dropped.
    """
    total, trial = np.zeros(errors.shape[1]), np.empty(errors.shape[1])
    chosen, losses = [], []
    for size in range(1, rounds + 1):
        tried = [np.add(total, own, out=trial) @ trial for own in errors]
        chosen.append(np.argmin(tried))
        losses.append(min(tried) / size**2)
        total += errors[chosen[-1]]
    kept = chosen[: np.argmin(losses) + 1]
    return np.bincount(kept, minlength=len(errors)) / len(kept)


def greedy_loss(errors, fold):
    """Cross-validated, from each model's prediction less the truth."""
    loss = 0
    for number in np.unique(fold):
        others = errors.compress(fold != number, axis=1).reshape(len(errors), -1)
        loss += (np.tensordot(greedy_weights(others), errors[:, fold == number], 1) ** 2).sum()
    return loss / len(fold)


def predict(task, train, test):
    """Probabilities by model, pattern and class."""
    y = task.y.cat.codes.to_numpy()
    scores = np.zeros((len(QUICK), np.count_nonzero(test), len(task.y.cat.categories)))
    for own, marker in zip(scores, QUICK, strict=True):
        model = make_algorithm(marker).fit(task.X[train], y[train])
        if hasattr(model, "predict_proba"):
            own[:, model.classes_] = model.predict_proba(task.X[test])
        else:
            own[np.arange(len(own)), model.predict(task.X[test])] = 1
    return scores


def cross_validated(task, seed):
    fold = assign_folds(task, seed=seed)
    scores = np.zeros((len(QUICK), len(fold), len(task.y.cat.categories)))
    for number in range(10):
        scores[:, fold == number] = predict(task, fold != number, fold == number)
    return scores, task.y.cat.codes.to_numpy(), fold


def errors_of(scores, truth):
    """Scaled so that their squares add up to the Brier score."""
    classes = scores.shape[2]
    return (scores - np.eye(classes)[truth]) / np.sqrt(2 if classes == 2 else 1)


def with_interval(values):
    half = t.ppf(0.975, len(values) - 1) * sem(values)
    return f"{np.mean(values):.3f} ± {half:.3f} (95%, over {len(values)})"


def greedy(first):
    rows = {}
    for name in SMALL:
        for seed in range(first, first + 3):
            scores, truth, fold = cross_validated(load_task(name), seed)
            ours = blend(from_probabilities(scores, truth, fold)).summary["blend"]
            rows[name, seed] = {
                "exact": ours,
                "greedy": greedy_loss(errors_of(scores, truth), fold),
            }
    for seed in range(first, first + 10):
        task = noisy_copies("numbers", np.linspace(0.3, 1, 50), 2000, seed)
        theirs = greedy_loss(task.predicted[0] - task.truth, task.fold[0])
        rows["numbers", seed] = {"exact": blend(task).summary["blend"], "greedy": theirs}
    table = pd.DataFrame(rows).T
    table["excess"] = 100 * (table["exact"] / table["greedy"] - 1)
    means = table.groupby(level=0).mean()
    print(means.round(5).to_string())
    print("Our excess loss in percent, on tasks:", with_interval(means["excess"][SMALL]))
    print("On 50 artificial regressors:", with_interval(table["excess"]["numbers"]))


def speed(first):
    for kind in ("numbers", "probabilities"):
        task = noisy_copies(kind, np.linspace(0.3, 1, 50), 1_000_000, first)
        blend(task.take(np.arange(100)))  # so that imports are not timed
        start = time.process_time()
        ranked = leaderboard({"": task})
        print(f"{kind}: {time.process_time() - start:.2f} CPU s to rank the models")
        start = time.process_time()
        ours = blend(task, ranked=ranked).summary["blend"]
        seconds = time.process_time() - start
        # Of two classes, greedy selection needs only one column.
        values = task.predicted[0] if kind == "numbers" else None
        if values is None:
            values = np.array([task.scores(name, 0)[:, 1] for name in task.algorithms])
        errors, start = values - task.truth, time.process_time()
        theirs = greedy_loss(errors, task.fold[0])
        slow = time.process_time() - start
        print(
            f"{kind}: {seconds:.2f} against {slow:.1f} CPU s, {slow / seconds:.0f} times as fast;"
            f" loss {ours:.6f} against {theirs:.6f}"
        )


def nested_gain(task, scores, truth, fold, rival):
    """The choices for a fold come from models that never saw it."""
    inner = np.zeros((10, *scores.shape))
    for a, b in combinations(range(10), 2):
        test = (fold == a) | (fold == b)
        inner[a][:, test] = inner[b][:, test] = predict(task, ~test, test)
    single = mixed = 0
    for number in range(10):
        known = errors_of(inner[number], truth)[:, fold != number].reshape(len(QUICK), -1)
        squares = Numbers.distances(np.vstack([0 * known[0], known])) ** 2
        errors = errors_of(scores, truth)[:, fold == number]
        single += (errors[rival] ** 2).sum()
        mixed += (np.tensordot(best_weights(squares), errors, 1) ** 2).sum()
    return 1 - mixed / single, mixed / len(fold)


def leak(first):
    rows = {}
    for name in SMALL:
        for seed in range(first, first + 3):
            task = load_task(name)
            held_out = cross_validated(task, seed)
            found = blend(from_probabilities(*held_out), "brier")
            stored, (gain, loss) = found.summary, nested_gain(task, *held_out, int(found.best))
            rows[name, seed] = [
                stored["gain"],
                gain,
                stored["gain"] - gain,
                1 - stored["blend"] / loss,
            ]
    columns = ["stored gain", "nested gain", "leak in gain", "blend's loss too low by"]
    table = 100 * pd.DataFrame(rows, columns).T.groupby(level=0).mean()
    print(f"In percent, as means of three splits\n{table.round(2).to_string()}")
    for column in columns:
        print(f"{column}: {with_interval(table[column])}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (copies, greedy, speed, leak)}
    if not sys.argv[1:] or sys.argv[1] not in parts:
        sys.exit(__doc__)
    with threadpool_limits(1):
        parts[sys.argv[1]](int(sys.argv[2]) if sys.argv[2:] else 0)
    print(f"{time.process_time():.0f} CPU s")
