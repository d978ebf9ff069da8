from itertools import combinations

import matplotlib as mpl
import numpy as np
import pandas as pd

from cod_lib import measures, paper, plots
from cod_lib.catalogue import PAPER
from cod_lib.plots.style import render
from tests.builders import held_out, square


def test_the_four_ranges_split_where_the_papers_do():
    values = [0.154, 0.156, 0.214, 0.216, 0.294, 0.296, 0.6]
    matrix = square(np.tile([0, *values], (8, 1)))
    cells = plots.range_heatmap(matrix).axes[0].collections[0]
    assert cells.norm(cells.get_array()[0, 1:]).tolist() == [0, 1, 1, 2, 2, 3, 3]


def test_bars_stand_at_their_distances():
    bars = plots.frequency_chart(pd.DataFrame({"run": {3: 1, 19: 5}})).axes[0].patches
    assert [(round(bar.get_center()[0]), bar.get_height()) for bar in bars] == [(3, 1), (19, 5)]


def test_the_map_names_every_point_once_and_no_labels_touch():
    drawn = measures.classical_mds(paper.printed_cod())
    figure = plots.map_figure({"Printed": drawn}, {m: a.family for m, a in PAPER.items()})
    figure.draw_without_rendering()
    labels = [text for ax in figure.axes for text in ax.texts if text.get_text()]
    assert sorted(label.get_text() for label in labels) == sorted(PAPER)
    for label in labels:
        np.testing.assert_allclose(label.xy, 100 * drawn.points.loc[label.get_text()])
    boxes = [label.get_bbox_patch().get_window_extent() for label in labels]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert "43%" in figure.axes[0].get_title()


def test_the_bound_check_draws_every_case():
    bounds = measures.fold_bounds({"t": held_out("0000", "0011", a="1000", b="0100", c="1110")})
    panels = plots.bounds_figure(bounds).axes[:4]
    assert [ax.images[0].get_array().sum() for ax in panels] == [6, 6, 6, 2]


def test_names_stay_text_files_repeat_and_the_users_style_is_untouched():
    before = dict(mpl.rcParams)
    matrix = square([[0, 0.1], [0.1, 0]], ["$a_b_c$", "<b>x</b>"])  # an error if read as TeX
    for draw in (plots.heatmap, lambda m: plots.map_figure({"t": measures.classical_mds(m)})):
        svg = render(draw(matrix), "svg")
        assert b"$a_b_c$" in svg
        assert svg == render(draw(matrix), "svg")
    assert dict(mpl.rcParams) == before
