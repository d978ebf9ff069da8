"""Whether a few labels give honest intervals, and whether suspect labels are the wrong ones.

Usage: python -m benchmarks.labels intervals|suspects [paper|replication]

`suspects` needs `pip install cleanlab`. Its method was chosen on the paper's tasks.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from threadpoolctl import threadpool_limits

from cod_lib import compare_predictions, diff, make_algorithm
from cod_lib.paper.published import published_labels
from cod_lib.settings import Settings
from cod_lib.tasks import PAPER_TASKS, load_task, load_tasks
from cod_lib.toolkit.updates.few_labels import PartialDiff

ANSWERS = Path(__file__).parents[1] / "docs/examples/mmlu_pro_answers.csv.gz"
MODELS = ["wLgstc", "MLP", "w5NN", "wJ48", "NB"]


def coverage(tables, labels, trials, random):
    """On shuffled rows, so that each trial labels others. Pairs with few disagreements are out."""
    rows = []
    while len(rows) < trials:
        answers, truth = tables[random.integers(len(tables))]
        old, new = (answers[name] for name in random.choice(answers.columns, 2, replace=False))
        if (old != new).sum() < 2 * labels:
            continue
        order = random.permutation(len(truth))
        change = diff(old.iloc[order], new.iloc[order])
        sheet = truth[change.to_label(labels).index].to_frame("truth")
        kept = Settings(map=[f"{label}={label}" for label in truth.unique()])
        _, low, high = PartialDiff(change, sheet, kept).quality.iloc[0]
        gain = (new == truth).mean() - (old == truth).mean()
        wrong = low > 0 >= gain or high < 0 <= gain
        rows.append({"covers": low <= gain <= high, "decides": low > 0 or high < 0, "wrong": wrong})
    return pd.DataFrame(rows).mean()


def intervals(_):
    exam = pd.read_csv(ANSWERS, index_col="question_id").drop(columns=["category", "options"])
    truth = exam.pop("truth")
    sources = {
        "paper": [(published_labels(name), load_task(name).y.astype(str)) for name in PAPER_TASKS],
        "language models": [(exam.fillna("none"), truth)],
    }
    random = np.random.default_rng(0)
    found = {
        (name, labels): coverage(tables, labels, 400, random)
        for name, tables in sources.items()
        for labels in (10, 30, 100)
    }
    print((100 * pd.DataFrame(found).T).round(1))


def flipped_fits(task, share, random):
    """Which labels were changed, the labels, and each model's held-out probabilities."""
    y, classes = task.y.factorize()[0], task.y.nunique()
    is_flipped = random.random(len(y)) < share
    noisy = np.where(is_flipped, (y + random.integers(1, classes, len(y))) % classes, y)
    folds, noisy = StratifiedKFold(5, shuffle=True, random_state=0), pd.factorize(noisy)[0]
    fits = {
        name: cross_val_predict(
            make_algorithm(name), task.X, noisy, cv=folds, method="predict_proba"
        )
        for name in MODELS
    }
    return is_flipped, noisy, fits


def lists_of_suspects(noisy, fits):
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_ensemble_scores

    columns = {f"{name}:{k}": p for name, own in fits.items() for k, p in enumerate(own.T)}
    result = compare_predictions(pd.DataFrame(columns), noisy, probabilities=True)
    mean = np.mean(list(fits.values()), axis=0)
    best = max(fits.values(), key=lambda own: np.mean(own.argmax(axis=1) == noisy))
    options = {"return_indices_ranked_by": "self_confidence", "n_jobs": 1}
    quality = get_label_quality_ensemble_scores(noisy, list(fits.values()), verbose=False)
    return {
        "cod-lib": result.suspects().index.to_numpy(),
        "cleanlab, mean of the models": find_label_issues(noisy, mean, **options),
        "cleanlab, best model": find_label_issues(noisy, best, **options),
        "cleanlab, ensemble scores": np.argsort(quality),
    }


def suspects(group):
    rows, random = [], np.random.default_rng(0)
    for task in load_tasks(group):
        for share in (0.05, 0.15):
            is_flipped, noisy, fits = flipped_fits(task, share, random)
            lists = lists_of_suspects(noisy, fits)
            shortest = min(map(len, lists.values()))
            for name, listed in lists.items():
                hits, count = is_flipped[listed], max(is_flipped.sum(), 1)
                found = {"top": hits[:count].sum() / count, "recall": hits.sum() / count}
                found["precision at one length"] = hits[:shortest].mean()
                rows.append({"share": share, "by": name, "precision": hits.mean(), **found})
    table = pd.DataFrame(rows).groupby(["share", "by"], sort=False)
    print((100 * table.mean()).round(1).to_string())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        {"intervals": intervals, "suspects": suspects}[sys.argv[1]]([*sys.argv, "replication"][2])
