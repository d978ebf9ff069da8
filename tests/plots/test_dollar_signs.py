import pandas as pd
from matplotlib.figure import Figure

from cod_lib import compare_predictions, plots
from cod_lib.storage.figures import render


def test_dollar_signs_in_titles_are_text():
    table = pd.DataFrame({"a $$": ["$", "$$", "$"], "b": ["$", "$", "$"]})
    comparison = compare_predictions(table, ["$", "$$", "$"])
    assert b"$$" in render(comparison.boxplots(), "svg")
    ax = plots.heatmap(comparison.matrix, "Of $$ and more", ax=Figure().subplots())
    assert b"Of $$ and more" in render(ax.figure, "svg")
