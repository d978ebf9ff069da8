import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from cod_lib import core, measures, paper, plots
from cod_lib.algorithms import PAPER
from cod_lib.core.prediction_types import Numbers
from cod_lib.paper import lesson_figures as lesson
from cod_lib.paper.plane import Plane
from cod_lib.toolkit.similarity import likeness_figure
from cod_lib.toolkit.what_next import regret_figure
from tests.builders import held_out, square


def test_the_four_ranges_split_where_the_papers_do():
    values = [0.154, 0.156, 0.214, 0.216, 0.294, 0.296, 0.6]
    matrix = square(np.tile([0, *values], (8, 1)))
    cells = plots.range_heatmap(matrix).axes[0].collections[0]
    assert cells.norm(cells.get_array()[0, 1:]).tolist() == [0, 1, 1, 2, 2, 3, 3]


def test_bars_stand_at_their_distances():
    bars = plots.frequency_chart(pd.DataFrame({"run": {3: 1, 19: 5}})).axes[0].patches
    assert [(round(bar.get_center()[0]), bar.get_height()) for bar in bars if bar.get_height()] == [
        (3, 1),
        (19, 5),
    ]


def test_the_map_names_every_point_once_and_no_labels_touch():
    drawn = core.classical_mds(paper.printed_cod())
    figure = plots.map_figure({"Printed": drawn}, {m: a.family for m, a in PAPER.items()})
    figure.draw_without_rendering()
    labels = [text for ax in figure.axes for text in ax.texts if text.get_text()]
    assert sorted(label.get_text() for label in labels) == sorted(PAPER)
    for label in labels:
        np.testing.assert_allclose(label.xy, 100 * drawn.points.loc[label.get_text()])
    boxes = [label.get_bbox_patch().get_window_extent() for label in labels]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert "43%" in figure.axes[0].get_title()


def test_the_map_has_a_true_scale_bar_and_says_how_far_off_it_is():
    drawn = core.stress_map(paper.printed_cod())
    figure = plots.map_figure({"t": drawn})
    figure.draw_without_rendering()
    (ax,) = figure.axes
    (bar,) = ax.findobj(AnchoredSizeBar)
    assert (bar.txt_label.get_text(), len(ax.get_xticks()), ax.get_xlabel()) == ("COD: 10%", 0, "")
    ten_points = np.ptp(ax.transData.transform([[0, 0], [10, 0]])[:, 0])
    assert bar.size_bar.get_window_extent().width == pytest.approx(ten_points)
    errors = core.by_pair(drawn.distances() - drawn.matrix).abs()
    assert f"off by {100 * errors.mean():.1f} points" in ax.get_title()


def test_families_of_ones_own_each_get_a_colour_and_a_shape():
    families = {"a": "trees", "b": "others", "c": "Decision tree"}
    (legend,) = plots.map_figure({"t": core.stress_map(APART)}, families).legends
    assert [text.get_text() for text in legend.texts][:4] == [
        "Decision tree",
        "trees",
        "others",
        "d",
    ]
    marks = legend.legend_handles[:4]
    assert len({mark.get_color() for mark in marks}) == len({m.get_marker() for m in marks}) == 4


def test_an_ellipse_surrounds_its_own_model_in_whatever_order_the_samples_come():
    drawn = core.classical_mds(APART)
    backwards = core.Map(drawn.points.iloc[::-1] - 0.01, APART.iloc[::-1, ::-1])
    (ax,) = plots.map_figure(drawn, samples=[core.Map(drawn.points + 0.01, APART), backwards]).axes
    np.testing.assert_allclose([ring.center for ring in ax.patches], 100 * drawn.points, atol=1e-9)


def test_a_pdf_has_truetype_fonts(tmp_path):
    plots.heatmap(APART, width=3.5).savefig(tmp_path / "a.pdf")
    content = (tmp_path / "a.pdf").read_bytes()
    assert (b"/FontFile2" in content, b"/Type3" in content) == (True, False)


def test_the_bound_check_draws_every_case():
    bounds = core.fold_bounds({"t": held_out("0000", "0011", a="1000", b="0100", c="1110")})
    panels = plots.bounds_figure(bounds).axes[:4]
    assert [ax.images[0].get_array().sum() for ax in panels] == [6, 6, 6, 2]


def points(ax, number=0):
    return ax.collections[number].get_offsets().round(9).tolist()


def names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def pairs(**columns):
    return pd.DataFrame(columns, pd.MultiIndex.from_tuples([("a", "b"), ("b", "c")]))


APART = square([[0, 0.5, 0.2, 0.6], [0.5, 0, 0.4, 0.1], [0.2, 0.4, 0, 0.7], [0.6, 0.1, 0.7, 0]])


def test_the_heatmap_puts_clusters_together_and_fits_its_colours():
    ax = plots.heatmap(APART).axes[0]
    order, cells = names(ax), ax.collections[0]
    assert {frozenset(order[:2]), frozenset(order[2:])} == {frozenset("ac"), frozenset("bd")}
    np.testing.assert_allclose(cells.get_array().filled(0), 100 * APART.loc[order, order])
    assert cells.get_clim() == (10, 70)
    assert names(plots.heatmap(APART, ordered=False).axes[0]) == list("abcd")


def test_cells_are_in_the_unit_and_differences_are_centred():
    ax = plots.heatmap(APART * 51_200, ordered=False, unit=Numbers.unit(False)).axes[0]
    assert (ax.texts[0].get_position(), ax.texts[0].get_text()) == ((1.5, 0.5), "25,600")
    ax = plots.difference_heatmap(APART - 0.6, "t").axes[0]
    assert (ax.collections[0].get_clim(), ax.texts[0].get_text()) == ((-60, 60), "-10")


def test_close_distances_get_enough_digits():
    ax = plots.heatmap(APART / 23 + 0.004, ordered=False).axes[0]
    assert [text.get_text() for text in ax.texts[:3]] == ["2.6", "1.3", "3.0"]


def test_one_model_of_the_users_gets_a_legend_entry_and_no_colour_bar():
    families, quality = dict.fromkeys("abc", "Bayesian"), pd.Series([1, 2, 3, 4], list("abcd"))
    maps = {"t": core.classical_mds(APART)}
    figure = plots.map_figure(maps, families, quality=quality, title="Mine", marker_size=4)
    (ax,), (legend,) = figure.axes, figure.legends
    assert [text.get_text() for text in legend.get_texts()] == [
        "Bayesian",
        "d",
        "Most similar model",
    ]
    assert ax.get_title().startswith("Mine\nDistances are off by")
    assert ax.collections[1].get_sizes().tolist() == [16]


def test_models_without_a_family_are_coloured_by_quality():
    drawn, quality = (
        core.classical_mds(APART),
        pd.Series([4, 3, 2, 1], list("dcba"), name="mae"),
    )
    maps, families = {"t": drawn}, {"a": "Bayesian"}
    ax, bar = plots.map_figure(maps, families, quality=quality, higher_is_better=False).axes
    links, bayesian, graded = ax.collections[:3]
    np.testing.assert_allclose(links.get_segments()[0], 100 * drawn.points.loc[["a", "c"]])
    np.testing.assert_allclose(bayesian.get_offsets(), 100 * drawn.points.loc[["a"]])
    np.testing.assert_allclose(graded.get_offsets(), 100 * drawn.points.loc[list("bcd")])
    assert (np.diff(graded.get_facecolors()[:, :3].sum(axis=1)) > 0).all()  # the best is darkest
    assert bar.get_ylabel() == "MAE, lower is better"


@pytest.mark.parametrize("size", [1e-9, 1e12])
def test_a_map_fills_its_panel_at_one_scale_whatever_the_unit(size):
    drawn = core.classical_mds(APART * size)
    figure = plots.map_figure({"t": drawn}, unit=Numbers.unit(False))
    figure.draw_without_rendering()
    (ax,) = figure.axes
    assert 0.5 < np.ptp(drawn.points["axis_1"]) / ax.viewLim.width < 1
    across, up = ax.bbox.size / ax.viewLim.size
    assert across == pytest.approx(up, rel=0.01)


def test_the_solid_map_has_every_point_and_its_name():
    drawn = core.classical_mds(APART.rename(index={"a": "<b>"}, columns={"a": "<b>"}), 3)
    figure = plots.map_3d(drawn, quality=pd.Series([1, 2, 3, 4], drawn.points.index, name="auc"))
    marks, scene = figure.data[1], figure.layout.scene
    np.testing.assert_allclose(np.transpose([marks.x, marks.y, marks.z]), 100 * drawn.points)
    assert (marks.marker.color, marks.marker.colorbar.title.text) == ((1, 2, 3, 4), "AUC")
    assert marks.hovertext[0] == "&lt;b&gt;<br>Nearest: c, 20.0%"
    assert marks.text == ("&lt;b&gt;", "b", "c", "d")
    assert scene.aspectmode == "data"


def test_shepard_plot_and_dendrogram():
    drawn = core.classical_mds(APART)
    true, shown = np.transpose(points(plots.shepard_figure({"t": drawn}).axes[0]))
    assert true.tolist() == [50, 20, 60, 40, 10, 70]
    np.testing.assert_allclose(shown, 100 * core.by_pair(drawn.distances()))
    (ax,) = plots.dendrogram(
        measures.linkage(APART), measures.representatives(APART, 0.15), 0.15
    ).axes
    assert sorted(round(max(line.get_xdata())) for line in ax.lines) == [10, 15, 20, 55]
    assert [name.get_text() for name in ax.get_yticklabels() if name.get_weight() != "bold"] == [
        "d"
    ]


def test_scatters_of_pairs():
    table = pairs(cod=[0.1, 0.2], ecod=[0.3, 0.4], disagreement=[0.05, 0.2], angle=[30, 60])
    table = table.assign(mimicry_ab=[0.01, 0.09], mimicry_ba=0.05, ours=[0.1, 0.2], printed=0.7)
    table = table.assign(dominance_ab=[0.6, 0.1], dominance_ba=0.3)
    assert points(plots.angle_figure(table).axes[0]) == [[60, 30], [30, 60]]
    left, right = plots.independence_figure(table).axes
    assert (points(left), points(right)) == ([[30, 10], [40, 20]], [[10, 1], [20, 5]])
    (ax,) = plots.disagreement_figure(table, np.array([True, False])).axes
    assert (points(ax, 0), points(ax, 1)) == ([[10, 5]], [[20, 20]])
    (ax,) = plots.agreement_chart(table, highlight="a").axes
    assert (points(ax, 0), points(ax, 1)) == ([[70, 20]], [[70, 10]])


def test_partitions_are_stacked():
    (ax,) = plots.partition_bars(pairs(CC=0.4, CI=0.1, IC=0.2, IS=0.25, IX=0.05)).axes
    assert [round(bars[0].get_x()) for bars in ax.containers] == [0, 10, 30, 35, 60]
    assert names(ax) == ["a | b", "b | c"]


def test_intervals_run_from_the_closest_pair():
    (ax,) = plots.interval_figure(pairs(cod=[0.5, 0.25], low=[0.25, 0], high=[1, 0.5])).axes
    assert [line[:, 1].tolist() for line in ax.collections[0].get_segments()] == [
        [0, 50],
        [25, 100],
    ]
    assert points(ax, 1) == [[1, 25], [2, 50]]


def test_dots_and_the_centre():
    table = pd.DataFrame({"error": [0.1, 0.2], "mean_cod": [0.3, 0.4]}, ["a", "b"])
    (ax,) = plots.dot_chart(table, "t", "Accuracy (%)").axes
    assert (points(ax, 2), ax.get_xlabel()) == ([[30, 0], [40, 1]], "Accuracy (%)")
    assert points(plots.dot_chart(table, "t", Numbers.unit(True)).axes[0], 2) == [
        [0.3, 0],
        [0.4, 1],
    ]
    (ax,) = plots.centre_figure(table, {}, unit=Numbers.unit(True)).axes
    assert points(ax) == [[0.1, 0.3], [0.2, 0.4]]


def test_likeness_marks_chance_and_leaves_out_an_empty_measure():
    table = pairs(relative_cod=[0.5, np.nan], relative_cod_low=0.4, relative_cod_high=0.7)
    left, right = likeness_figure(table.assign(error_consistency=np.nan, capa=0.3)).axes
    assert [line.tolist() for line in left.collections[0].get_segments()] == [[[0.4, 0], [0.7, 0]]]
    assert [text.get_text() for text in left.texts] == ["undefined"]
    assert [[line.get_xdata()[0] for line in ax.lines] for ax in (left, right)] == [
        [0.5, 1],
        [0.3, 0],
    ]


def test_any_number_of_strategies():
    summary = pd.DataFrame(
        {1: 0.5, 2: np.arange(12), "early": 0.25, "early_low": 0, "early_high": 1}
    )
    by_try, early = regret_figure(summary, "t").axes
    assert [list(line.get_ydata()) for line in by_try.lines] == [[50, 100 * n] for n in range(12)]
    assert len({(line.get_color(), line.get_marker()) for line in by_try.lines}) == 12
    assert [list(line.get_xdata()) for line in early.lines[:2]] == [[0, 100], [25]]


def test_the_lessons_pictures():
    plane, a, b = Plane(steps=2), np.array([0, 1, 2, 0]), np.array([0, 1, 1, 1])
    weighted = plane.density(plane.grid) * (a != b)

    def painted(figure):
        return [ax.images[0].get_array().ravel().tolist() for ax in figure.axes if ax.images]

    assert points(lesson.classes_figure(plane, plane.grid, a).axes[0], 2) == [
        plane.grid[2].round(9).tolist()
    ]
    assert painted(lesson.regions_figure(plane, {"a": a, "b": b})) == [list(a), list(b)]
    assert painted(lesson.difference_figure(plane, a != b)) == [[0, 0, 1, 1]]
    assert painted(lesson.weighted_figure(plane, a != b))[1] == list(weighted)
    assert painted(lesson.comparison_figure(plane, [("a", a), ("b", b)], 0.5))[2] == list(weighted)
    (ax,) = lesson.convergence_figure(pd.DataFrame([[0.1, 0.3]], [10]), 0.2).axes
    assert points(ax, 1) == [[10, 10], [10, 30]]
    sides = lesson.triangle_figure(0.3, 0.4, 0.5, 90).axes[0].lines
    assert [round(math.dist(*side.get_xydata())) for side in sides] == [30, 40, 50]
