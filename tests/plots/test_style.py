"""What every plot promises, whatever it shows."""

import inspect
import warnings
from itertools import combinations

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.text import Text

from cod_lib import InputError, core, measures, paper, plots
from cod_lib.core.errors import InputWarning
from cod_lib.core.prediction_types import Numbers
from cod_lib.experiment import PAPER
from cod_lib.paper import lesson_figures as lesson
from cod_lib.paper.plane import Plane
from cod_lib.plots import style
from cod_lib.storage.figures import render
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
from cod_lib.toolkit.similarity import likeness_figure
from cod_lib.toolkit.what_next import regret_figure
from tests.builders import held_out, square

NAMES = ["Meta-Llama-3_1-70B-Instruct", "_$a_b_c$", "<b>x</b>"]  # the second is an error in TeX
MATRIX = square([[0, 0.1, 0.3], [0.1, 0, 0.25], [0.3, 0.25, 0]], NAMES)
MAP = core.classical_mds(MATRIX)
TREE = measures.linkage(MATRIX), measures.representatives(MATRIX, 0.2), 0.2
COLUMNS = "cod ecod low high ours printed disagreement angle CI IC IX IS CC capa error mean_cod"
COLUMNS += " dominance_ab dominance_ba mimicry_ab mimicry_ba relative_cod mean_relative_cod"
PAIRS = pd.DataFrame(dict.fromkeys(COLUMNS.split(), core.by_pair(MATRIX)))
MODELS = PAIRS.set_axis(NAMES).assign(metric="auc", mean=0.2, p_vs_best=[1, 0.5, 0])
SCORES = pd.DataFrame({"task": "t", "algorithm": NAMES * 2, "metric": "mae", "value": range(6)})
CURVE = (
    "false_positive_rate recall precision flagged lift accuracy f_score predicted observed patterns"
)
CURVES = {
    name: pd.DataFrame(dict.fromkeys(CURVE.split(), (0, 0.5, 1)), [np.inf, 1, 0]) for name in NAMES
}
REGRETS = pd.DataFrame(
    dict.fromkeys([1, 2, "early", "early_low", "early_high"], PAIRS["cod"].values), NAMES
)
PLANE, SIDES = Plane(steps=2), np.array([0, 1, 2, 0])

CALLS = {
    plots.agreement_chart: (PAIRS, NAMES[1]),
    plots.angle_figure: (PAIRS,),
    plots.bounds_figure: (core.fold_bounds({"t": held_out("0000", a="1000", b="0110", c="1110")}),),
    calibration_figure: (CURVES,),
    plots.centre_figure: (MODELS, {}),
    critical_difference_diagram: (measures.rank_algorithms(MATRIX), "auc"),
    curve_figure: (CURVES, "t"),
    plots.dendrogram: TREE,
    plots.difference_heatmap: (MATRIX, "t"),
    plots.disagreement_figure: (PAIRS, np.array([True, False, True])),
    plots.dot_chart: (MODELS[["low", "mean"]], "t"),
    fit_figure: (MATRIX, [0.1, 0.2, 0.3]),
    plots.frequency_chart: (pd.DataFrame({"run": {3: 1, 19: 5}}),),
    plots.heatmap: (MATRIX,),
    plots.independence_figure: (PAIRS,),
    plots.interval_figure: (PAIRS,),
    likeness_figure: (PAIRS,),
    plots.map_figure: ({"t": MAP},),
    plots.partition_bars: (PAIRS,),
    plots.range_heatmap: (MATRIX,),
    ranking_figure: (MODELS,),
    regret_figure: (REGRETS, "t"),
    score_boxplots: (SCORES,),
    score_overview: (MATRIX, "auc"),
    plots.shepard_figure: ({"t": MAP},),
    threshold_figure: (CURVES, "t"),
    lesson.comparison_figure: (PLANE, [("a", SIDES), ("b", SIDES[::-1])], 0.3),
    lesson.convergence_figure: (pd.DataFrame({0: [0.1, 0.2]}, [10, 1000]), 0.2),
    lesson.difference_figure: (PLANE, SIDES > 0),
    lesson.triangle_figure: (0.2, 0.1, 0.15, 46.6),
}


def every_plot(taking=None):
    chosen = [plot for plot in CALLS if not taking or taking in inspect.signature(plot).parameters]
    return pytest.mark.parametrize("plot", chosen, ids=lambda plot: plot.__name__)


def printed(figure, monkeypatch):
    """The words and the box of each text that reaches the page."""
    seen, draw = {}, Text.draw

    def note(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            seen[text] = text.get_text(), text.get_window_extent(renderer)

    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", note)
        figure.draw_without_rendering()
    return list(seen.values())


def assert_readable(figure, monkeypatch):
    texts, page = printed(figure, monkeypatch), figure.bbox.padded(1)
    assert [
        a for a, box in texts if not (page.contains(*box.min) and page.contains(*box.max))
    ] == []
    assert [(a, b) for (a, x), (b, y) in combinations(texts, 2) if x.padded(-1).overlaps(y)] == []
    return [words for words, _ in texts]


@every_plot()
def test_resized_and_retitled_nothing_overprints(plot, monkeypatch):
    figure = plot(*CALLS[plot])
    figure.set_size_inches(7, 4.5)
    figure.suptitle("A title that is much too long for one line of so small a figure, " * 2)
    assert_readable(figure, monkeypatch)


@every_plot("ax")
def test_a_plot_keeps_to_the_axes_that_it_is_given(plot):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    left.set_title("$x^2$")
    assert plot(*CALLS[plot], ax=right) is right
    assert right.has_data()
    assert (left.has_data(), figure.get_suptitle(), figure.legends) == (False, "", [])
    assert left.title.get_parse_math()
    figure.draw_without_rendering()  # outside our style, where a name could be taken for TeX


@every_plot("unit")
def test_numbers_are_never_called_percent_or_cod(plot):
    texts = plot(*CALLS[plot], unit=Numbers.unit(has_truth=True)).findobj(Text)
    words = (
        " ".join(text.get_text() for text in texts)
        .replace("95%", "")
        .replace("% of the variation", "")
    )
    assert "SD of the target" in words
    assert "%" not in words
    assert "COD" not in words


def test_several_panels_do_not_go_on_one_ax():
    with pytest.raises(InputError, match="several panels"):
        plots.map_figure({"a": MAP, "b": MAP}, ax=Figure().subplots())


def many_models(count):
    places = np.random.default_rng(0).normal(0, 0.05, (count, 4))
    names = [f"Mixtral-8x7B-Instruct-v0.{n}" for n in range(count)]
    return square(np.linalg.norm(places[:, None] - places, axis=2), names)


def test_a_heatmap_and_a_map_share_a_figure(monkeypatch):
    figure, matrix = Figure((14, 7), layout="constrained"), paper.printed_cod()
    left, right = figure.subplots(1, 2)
    plots.heatmap(matrix, ax=left)
    plots.map_figure({"Map": core.classical_mds(matrix)}, ax=right)
    words = assert_readable(figure, monkeypatch)
    assert {words.count(name) for name in matrix.index} == {3}


def test_a_crowded_map_counts_its_names_and_has_the_best_among_them(monkeypatch):
    drawn = core.classical_mds(many_models(100))
    quality = (drawn.points**2).sum(axis=1).rename("rmse")  # the best is in the thick of it
    figure = plots.map_figure(
        {"t": drawn}, quality=quality, higher_is_better=False, ax=Figure((9, 8)).subplots()
    ).figure
    words = assert_readable(figure, monkeypatch)
    named = set(words) & set(quality.index)
    assert quality.idxmin() in named
    assert f"{len(named)} of 100 named" in words


def test_crowded_rows_get_smaller_names_and_then_fewer(monkeypatch):
    table = many_models(60).iloc[:, :1].set_axis(["x"], axis=1)
    assert set(table.index) < set(assert_readable(plots.dot_chart(table, "t"), monkeypatch))
    small = plots.dot_chart(table, "t", ax=Figure((8, 5), layout="constrained").subplots()).figure
    words = assert_readable(small, monkeypatch)
    assert "One name in 2 is shown" in words
    assert [word for word in words if word in table.index] == list(table.index[::2])


def test_ticks_are_written_in_full(monkeypatch):
    figure = plots.interval_figure(PAIRS * 1e7, unit=Numbers.unit(has_truth=False))
    assert "2000000" in assert_readable(figure, monkeypatch)


PRINTED = paper.printed_cod()
FOR_PRINT = {
    plots.map_figure: ({"": core.classical_mds(PRINTED)}, {n: a.family for n, a in PAPER.items()}),
    plots.heatmap: (PRINTED,),
    score_boxplots: (PRINTED.melt(var_name="algorithm").assign(task="t", metric="auc"),),
}


@pytest.mark.parametrize("plot", FOR_PRINT, ids=lambda plot: plot.__name__)
@pytest.mark.parametrize("way", ["width", "resized", "themed ax"])
def test_at_a_journals_column_every_name_is_legible(plot, way, monkeypatch):
    with mpl.rc_context():
        if way == "themed ax":
            sns.set_theme("paper")
            ax = Figure((3.5, 4), layout="constrained").subplots()
            figure = plot(*FOR_PRINT[plot], ax=ax).figure
        elif way == "resized":
            (figure := plot(*FOR_PRINT[plot])).set_size_inches(3.5, 4)
        else:
            figure = plot(*FOR_PRINT[plot], width=3.5)
    assert figure.get_figwidth() == pytest.approx(3.5)
    assert set(PAPER) <= set(assert_readable(figure, monkeypatch))
    assert min(text.get_size() for text in figure.findobj(Text) if text.get_text() in PAPER) >= 6


@every_plot()
def test_a_plot_follows_seaborns_theme(plot):
    with mpl.rc_context():
        sns.set_theme("talk", palette=["#123456", "#654321"], font="serif")
        figure = plot(*CALLS[plot])
    svg = render(figure, "svg").decode()
    assert [safe for safe in style.SAFE if safe != "#000000" and safe.lower() in svg] == []
    texts = [text for text in figure.findobj(Text) if text.get_text()]
    assert {text.get_family()[0] for text in texts} == {"serif"}
    assert max(text.get_size() for text in texts) >= 18


@pytest.mark.parametrize("palette", [None, "pastel"])
def test_the_heatmaps_colours_keep_their_order_in_grey(palette):
    with mpl.rc_context():
        if palette:
            sns.set_theme(palette=palette)
        colours = plots.heatmap(MATRIX).axes[0].collections[0].cmap(np.linspace(0, 1, 20))
    grey = colours[:, :3] @ [0.3, 0.59, 0.11]
    assert (np.diff(grey) < 0).all()
    assert grey[0] - grey[-1] > 0.7


def test_a_legend_keeps_its_look_when_saved_or_resized():
    with mpl.rc_context({"text.color": "red"}):
        figure = ranking_figure(MODELS)
    (legend,) = figure.legends
    render(figure, "png")
    assert figure.legends == [legend]
    figure.set_size_inches(4, 4)
    assert {text.get_color() for text in figure.legends[0].get_texts()} == {"red"}


def test_the_readers_settings_win_and_are_left_alone():
    theirs = {
        "font.size": 20,
        "font.family": "serif",
        "image.cmap": "magma",
        "axes.facecolor": "#000",
    }
    with mpl.rc_context(theirs):
        before = dict(mpl.rcParams)
        ax = plots.heatmap(MATRIX).axes[0]
        assert dict(mpl.rcParams) == before
    label = ax.get_yticklabels()[0]
    assert (label.get_size(), label.get_family()) == (20, ["serif"])
    assert (ax.collections[0].cmap.name, ax.get_facecolor()) == ("magma", (0, 0, 0, 1))


@pytest.mark.parametrize("plot", [plots.heatmap, plots.map_figure, score_boxplots])
def test_names_stay_text_and_files_repeat(plot):
    figures = plot(*CALLS[plot]), plot(*CALLS[plot])
    first, second = ([render(figure, kind) for kind in ("png", "svg")] for figure in figures)
    assert first == second
    assert b"_$a_b_c$" in first[1]


@pytest.mark.parametrize(("name", "count"), [("نموذج", 0), ("ⒶⒷ", 0), ("\U00013000\U00013001𓀂", 1)])
def test_a_name_finds_a_font_or_gives_one_warning(name, count, monkeypatch):
    """The first is in DejaVu Sans, and the second in other fonts that matplotlib brings."""
    own = [f for f in mpl.font_manager.fontManager.ttflist if mpl.get_data_path() in f.fname]
    monkeypatch.setattr(mpl.font_manager.fontManager, "ttflist", own)
    matrix = square(MATRIX.to_numpy(), [name, name + "2", "c"])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure = plots.heatmap(matrix)
        render(figure, "png")
        assert name.encode() in render(figure, "svg")
    assert [warning.category for warning in caught] == [InputWarning] * count


def test_the_readers_own_second_font_is_enough(monkeypatch):
    monkeypatch.setattr(style, "_FALLBACKS", [])
    matrix = square(MATRIX.to_numpy(), ["Ⓐ", "Ⓑ", "c"])
    with pytest.warns(InputWarning, match="font.family"):
        plots.heatmap(matrix)
    second = mpl.rc_context({"font.family": ["DejaVu Sans", "STIXGeneral"]})
    with second, warnings.catch_warnings(action="error"):
        render(plots.heatmap(matrix), "png")
