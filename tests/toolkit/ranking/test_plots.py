from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from cod_lib import measures
from cod_lib.toolkit.ranking import (
    calibration_figure,
    critical_difference_diagram,
    curve_figure,
    fit_figure,
    ranking_figure,
    score_boxplots,
    score_overview,
    threshold_figure,
)


def scores(values, task="t", algorithm="m", metric="accuracy"):
    return pd.DataFrame({"task": task, "algorithm": algorithm, "metric": metric, "value": values})


@pytest.mark.parametrize(("whiskers", "reach"), [("extremes", 0.1), ("tukey", 0.8)])
def test_whiskers_reach_as_asked_and_every_fold_is_a_point(whiskers, reach):
    values = [0.1, 0.8, 0.82, 0.84, 0.86, 0.88]
    (ax,) = score_boxplots(scores([*values, np.nan]), whiskers=whiskers).axes
    assert min(min(line.get_xdata()) for line in ax.lines) == reach
    assert ax.collections[0].get_offsets()[:, 0].tolist() == values
    assert [text.get_text() for text in ax.texts] == ["1 blank"]


def test_tasks_never_share_a_box():
    (ax,) = score_boxplots(pd.concat([scores([0.1], "x"), scores([0.9], "y")])).axes
    assert [label.get_text() for label in ax.get_yticklabels()] == ["m [x]", "m [y]"]


def test_thirty_long_names_stay_apart_and_on_the_sheet():
    names = [f"GradientBoostingClassifier(n_estimators={n}, learning_rate=0.05)" for n in range(30)]
    figure = score_boxplots(pd.concat(scores([0.5, 0.6], algorithm=name) for name in names))
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_yticklabels()]
    assert min(box.x0 for box in boxes) >= 0
    assert all(upper.y0 > lower.y1 for upper, lower in pairwise(boxes))


def test_the_diagram_puts_the_best_first_as_the_text_does():
    accuracy = pd.DataFrame(np.tile([0.6, 0.9, 0.7], (5, 1)), columns=list("abc"))
    figure = critical_difference_diagram(measures.rank_algorithms(accuracy), "accuracy")
    left, right = figure.axes[0], figure.axes[0].child_axes[0]
    assert [name.get_text() for name in left.get_yticklabels()] == ["b (1.0)", "c (2.0)"]
    assert [name.get_text() for name in right.get_yticklabels()] == ["a (3.0)"]
    assert [line[0, 0] for line in left.collections[0].get_segments()] == [1, 2]


def test_a_lone_fold_has_its_interval_and_a_metric_that_none_has_no_panel():
    table = pd.concat([scores([25_600], metric="rmse"), scores([np.nan], metric="r2")])
    intervals = pd.DataFrame(
        {"low": 20_000, "high": 27_000}, pd.MultiIndex.from_tuples([("m", "rmse")])
    )
    (ax,) = score_boxplots(table, intervals=intervals, target="price").axes
    assert ax.get_title() == "RMSE (price)\nlower is better"
    assert ax.lines[0].get_xydata().tolist() == [[25_600, 0]]
    assert ax.collections[0].get_segments()[0][:, 0].tolist() == [20_000, 27_000]


@pytest.mark.parametrize(("metric", "better"), [("accuracy", 2), ("log_loss", 0), ("rmse", 0)])
def test_the_overview_shows_the_better_in_blue(metric, better):
    cells = score_overview(pd.DataFrame([[0.1, 0.2, 0.4]]), metric).axes[0].collections[0]
    red, _, blue, _ = cells.to_rgba(cells.get_array())[0].T
    assert np.argmax(blue - red) == better


def test_the_ranking_sets_ties_apart_and_draws_the_real_baseline():
    names = ["a", "baseline", "c", "baseline (constant)", "d"]
    ranking = pd.DataFrame(
        {"mean": [9, 8, 7, 5, np.nan], "p_vs_best": [np.nan, 0.05, 0.049, 0, np.nan]}, names
    )
    (ax,) = ranking_figure(ranking.assign(metric="auc", low=4, high=10)).axes
    drawn = {line.get_label(): line.get_xdata()[0] for line in ax.lines}
    assert np.isnan(drawn.pop("Not tested"))
    assert drawn == {
        "Highest ranked": 9,
        "May be the best": 8,
        "Worse (p < 0.05)": 7,
        "Baseline: 5.00": 5,
    }
    assert [name.get_text() for name in ax.get_yticklabels()] == ["a", "baseline", "c", "d"]
    assert "paired" not in ax.get_xlabel()
    out_of_order = ranking.assign(metric="auc", low=4, high=10, p_vs_best=[1, 0.01, 0.3, 0, 0])
    assert "The tests are paired" in ranking_figure(out_of_order).axes[0].get_xlabel()


@pytest.mark.parametrize(("patterns", "scale"), [([950, 50], "function"), ([500, 500], "linear")])
def test_calibration_stretches_the_low_end_for_rare_positives(patterns, scale):
    curve = pd.DataFrame({"predicted": [0.01, 0.4], "observed": [0, 0.5], "patterns": patterns})
    (ax,) = calibration_figure({"m": curve}).axes
    assert ax.lines[0].get_xydata().tolist() == [[0.01, 0], [0.4, 0.5]]
    assert (ax.get_xscale(), ax.get_ylim()) == (scale, (0, 0.525))


def test_many_calibration_curves_are_dealt_out():
    curve = pd.DataFrame({"predicted": [0.5], "observed": 0.5, "patterns": 9})
    figure = calibration_figure(dict.fromkeys(map(str, range(40)), curve))
    named = [text.get_text() for ax in figure.axes for text in ax.get_legend().get_texts()]
    assert (named, len(figure.axes)) == (list(map(str, range(30))), 6)
    assert "the first 30 of 40 models" in figure.get_suptitle()


def test_fit_and_residuals_are_not_flattened_by_a_wild_prediction():
    above, below = fit_figure(pd.DataFrame({"m": [2, 5, 1e9]}), [1, 7, 3], "price").axes
    assert above.collections[0].get_offsets()[:2].tolist() == [[1, 2], [7, 5]]
    assert below.collections[0].get_offsets()[:2].tolist() == [[2, -1], [5, 2]]
    assert (above.get_title(), above.get_xlabel()) == ("m\n1 not drawn", "True price")
    assert above.get_ylim()[1] < 11


def test_a_large_fit_is_sampled_and_says_so():
    truth = np.arange(5000.0)
    figure = fit_figure(pd.DataFrame(dict.fromkeys(range(13), truth + 1)), truth)
    assert len(figure.axes) == 24
    assert figure.axes[1].collections[0].get_offsets()[:, 1].tolist() == [-1] * 2000
    assert "first 12 of 13 models; a sample of 2,000 of 5,000" in figure.get_suptitle()


def test_curves_and_thresholds():
    columns = [
        "false_positive_rate",
        "recall",
        "precision",
        "flagged",
        "lift",
        "accuracy",
        "f_score",
    ]
    curve = pd.DataFrame(np.arange(21).reshape(3, 7), [np.inf, 0.8, 0.3], columns)
    panels = curve_figure({"m": curve}, "t").axes
    assert [ax.lines[0].get_xydata()[0].tolist() for ax in panels] == [[0, 1], [1, 2], [3, 4]]
    margins = curve.set_axis([np.inf, 4, -4])  # not probabilities, so not drawn
    (line,) = threshold_figure({"m": curve, "svm": margins}, "t").axes[0].lines
    assert line.get_xydata().tolist() == [[1, 5], [0.8, 12], [0.3, 19], [0, 19]]
