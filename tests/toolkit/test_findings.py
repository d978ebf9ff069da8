"""Every answer comes as findings, which show themselves as text and as HTML."""

import numpy as np
import pandas as pd
import pytest

import cod_lib
from cod_lib.core.units import PERCENT
from cod_lib.toolkit import blending, ranking, similarity
from cod_lib.toolkit.findings import Findings, as_html, caution, gain_text
from cod_lib.toolkit.updates import Diff

NAMES = ["<b>old</b>", "$new$ v1. final", "third"]
FAILED = caution("<i>slow</i> failed and is left out.")


@pytest.fixture(scope="module")
def tasks():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=1000)
    rates = dict(zip(NAMES, [0.3, 0.1, 0.2], strict=True))
    table = pd.DataFrame({name: truth ^ (random.random(1000) < p) for name, p in rates.items()})
    return cod_lib.compare_predictions(table, truth).held_out


@pytest.fixture(params=["diff", "blend"])
def result(request, tasks):
    if request.param == "diff":
        return Diff(tasks, *NAMES[:2], cautions=[FAILED])
    return blending.blend(*tasks.values(), cautions=[FAILED])


def test_a_full_stop_in_a_name_does_not_end_the_answer(tasks):
    best = ranking.which_is_best(ranking.leaderboard(tasks), tasks)[0]
    assert (best.question, best.answer) == ("Which model is best?", "Use $new$ v1. final.")
    assert best.evidence.startswith("It has accuracy")
    update = Diff(tasks, *NAMES[:2]).findings[0]
    assert update.question == "Is the update better?"
    assert update.answer == "Better: $new$ v1. final beats <b>old</b> overall."


@pytest.mark.parametrize(
    ("models", "questions"),
    [(2, ["How alike are they?"]), (3, ["Which are most alike?", "Which is most different?"])],
)
def test_the_questions_of_likeness_suit_the_number_of_models(tasks, models, questions):
    some = {name: task.only(NAMES[:models]) for name, task in tasks.items()}
    found = similarity.which_are_alike(similarity.likeness(some), PERCENT)
    assert [own.question for own in found if own.question] == questions


def test_a_caution_is_in_every_form_of_a_result(result):
    assert result.findings[1] == FAILED
    assert FAILED.text in repr(result)
    assert FAILED.text in ([*result.verdict] if hasattr(result, "weights") else result.verdict)
    assert "Note:</strong> &lt;i&gt;slow&lt;/i&gt; failed" in result._repr_html_()


def test_names_stay_text_in_a_notebook(result):
    page = result._repr_html_()
    assert result.findings[0].question in page
    assert "<table" in page
    assert "&lt;b&gt;old&lt;/b&gt;" in page
    assert "<b>" not in page
    parts = page.removesuffix("</div>").split("</div>")
    assert all(part.startswith('<div class="tex2jax_ignore mathjax_ignore">') for part in parts)


def test_missing_answers_are_a_caution():
    found = cod_lib.diff([*"xyx", None], list("xyxy"), list("xyxy"), missing="wrong").findings
    assert {own.topic for own in found if own.is_caution} == {"missing"}


def test_without_the_truth_an_update_shows_what_changes():
    blind = cod_lib.diff(list("xyxy"), list("xyyy"))
    assert "<th>changed</th>" in blind._repr_html_()
    assert "changed   0.25" in repr(blind)


def test_a_table_shows_small_numbers_and_leaves_undefined_ones_blank():
    page = as_html(Findings(), pd.DataFrame({"rmse": [2.5e-5, 0.0, 25642.7, np.nan]}))
    assert all(f"<td>{cell}</td>" in page for cell in ["2.5e-05", "0.000", "25,642.700", ""])


def test_a_loss_has_the_sign_that_the_tables_give_it():
    assert gain_text(-2, -3, 1, str, " points") == "a gain of -2 points (95% CI -3 to 1)"
    assert gain_text(2, -1, 3, str) == "a gain of 2 (95% CI -1 to 3)"


def test_graded_results_get_a_report_without_a_blend(tmp_path, blank_pictures):
    grades = pd.DataFrame(np.random.default_rng(0).integers(2, size=(200, 2)), columns=["a", "b"])
    result = cod_lib.compare_predictions(grades, graded=True)
    assert result.figure("blend") is None
    assert "A blend is" not in result.report(tmp_path / "report.html").read_text()
