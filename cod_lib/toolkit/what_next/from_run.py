"""Read what has been tried on a task, and how well it did, from a run's folder."""

import numpy as np

from cod_lib.core.averages import error_rates
from cod_lib.core.errors import InputError, resolve_name, warn
from cod_lib.experiment.catalogue import CATALOGUE
from cod_lib.experiment.run import Run
from cod_lib.tasks import load_task


def tried_in_run(folder: str, task: str | None) -> tuple[dict[str, float], float]:
    """The accuracies of the catalogue's algorithms, and that of the commonest class."""
    run = Run(folder)
    if "fingerprints" not in run.record:
        raise InputError(
            f"{folder} holds no finished cross-validation. Give the --out of a cod run."
        )
    tasks, algorithms = run.analysed()
    if task is None and len(tasks) != 1:
        raise InputError(f"Advice is for one task. Choose with --task: {', '.join(tasks)}")
    task = resolve_name(task or tasks[0], tasks, "task")
    accuracies, baseline = _accuracies(run, task)
    known = [name for name in run.catalogued if name in CATALOGUE]
    if strangers := [name for name in algorithms if name not in known]:
        shown = [f"{n} ({accuracies[n]:.1%})" if n in accuracies else n for n in strangers]
        warn(f"Ignored, as the advice knows only the catalogue's own: {', '.join(shown)}")
    return {name: accuracies[name] for name in known}, baseline


def _accuracies(run: Run, task: str) -> tuple[dict[str, float], float]:
    if run.is_regression:
        raise InputError(
            f"{task} is a regression task, and the advice knows only classifiers and their "
            "accuracies. Give a run that predicts classes."
        )
    try:
        held_out = run.held_out(at_least=1)[task]
    except InputError:
        # The table outlives the store, which is not committed.
        if (errors := run.read_table("error_rates")) is None:
            raise
        return (1 - errors.loc[task]).to_dict(), _baseline_without_predictions(run, task)
    if not held_out.has_truth:
        return {}, 0.0
    truth = held_out.repeat(0).truth
    accuracies = 1 - error_rates({task: held_out}).loc[task]
    return accuracies.to_dict(), np.bincount(truth).max() / len(truth)


def _baseline_without_predictions(run: Run, task: str) -> float:
    if run.record["tasks"][task]["origin"] == "bundled":
        return load_task(task).y.value_counts(normalize=True).max()
    warn(
        "The run's predictions are gone, so the share of the commonest class is unknown. "
        "Disregard any forecast below it."
    )
    return 0.0
