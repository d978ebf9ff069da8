from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from cod_lib import measures, plots


def scores(values, task="t", algorithm="m", metric="accuracy"):
    return pd.DataFrame({"task": task, "algorithm": algorithm, "metric": metric, "value": values})


@pytest.mark.parametrize(("whiskers", "reach"), [("extremes", 0.1), ("tukey", 0.8)])
def test_whiskers_reach_as_asked_and_every_fold_is_a_point(whiskers, reach):
    values = [0.1, 0.8, 0.82, 0.84, 0.86, 0.88]
    (ax,) = plots.score_boxplots(scores([*values, np.nan]), whiskers=whiskers).axes
    parts = {part.get_label(): part for part in ax.collections}
    assert parts["whislo"].get_segments()[0][:, 0].min() == reach
    assert parts["folds"].get_offsets()[:, 0].tolist() == values
    assert [text.get_text() for text in ax.texts] == ["1 blank"]


def test_tasks_never_share_a_box():
    (ax,) = plots.score_boxplots(pd.concat([scores([0.1], "x"), scores([0.9], "y")])).axes
    assert [label.get_text() for label in ax.get_yticklabels()] == ["m [x]", "m [y]"]


def test_thirty_long_names_stay_apart_and_on_the_sheet():
    names = [f"GradientBoostingClassifier(n_estimators={n}, learning_rate=0.05)" for n in range(30)]
    figure = plots.score_boxplots(pd.concat(scores([0.5, 0.6], algorithm=name) for name in names))
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_yticklabels()]
    assert min(box.x0 for box in boxes) >= 0
    assert all(upper.y0 > lower.y1 for upper, lower in pairwise(boxes))


def test_the_diagram_puts_the_best_first_as_the_text_does():
    accuracy = pd.DataFrame(np.tile([0.6, 0.9, 0.7], (5, 1)), columns=list("abc"))
    figure = plots.critical_difference_diagram(measures.rank_algorithms(accuracy), "accuracy")
    assert [text.get_text() for text in figure.axes[0].texts] == ["b (1.0)", "c (2.0)", "a (3.0)"]
