"""The lesson as a student meets it: its own cells, with answers typed in."""

import re

import nbformat
import numpy as np
import pytest
from filelock import FileLock
from matplotlib.figure import Figure

from cod_lib import core, diff, notebook
from cod_lib.cli import main
from cod_lib.cli.notebook_files import Notebook, packaged_notebooks
from cod_lib.core.errors import InputWarning
from cod_lib.paper import exercises

LESSON = packaged_notebooks() / "00_what_is_cod.ipynb"
CELLS = nbformat.read(LESSON, as_version=4).cells
BLANKS = [cell.source for cell in CELLS if " = ...\n" in cell.source]
SOLUTIONS = re.findall(r"(?s)```python\n(.*?)```", "".join(cell.source for cell in CELLS))


@pytest.fixture
def said(monkeypatch):
    paragraphs = []
    monkeypatch.setattr("IPython.display.display", lambda shown: paragraphs.append(shown.data))
    return paragraphs


def take_lesson(**parameters):
    """The variables after running every cell. Figures are made, but not rendered."""
    variables = {"display": lambda shown: None}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exercises.LessonFolder, "save_figure", lambda *_, show: None)
        patch.setattr(notebook, "start", lambda needs: None)  # it sets options for good
        for cell in CELLS:
            if cell.cell_type == "code":
                exec(cell.source, variables)
            if "parameters" in cell.metadata.get("tags", []):
                variables |= parameters
    return variables


@pytest.fixture(scope="module")
def lesson():
    return take_lesson()


@pytest.fixture(scope="module")
def mapped(lesson):
    """The variables after the last exercise's solution."""
    exec(SOLUTIONS[-1], variables := dict(lesson))
    return variables


def answer(variables, said, number, typed):
    """The reply to an exercise's cell, with `typed` just above its last line."""
    *given, marking = BLANKS[number - 1].splitlines()
    said.clear()
    exec("\n".join([*given, typed, marking]), dict(variables))
    (reply,) = said
    return reply


@pytest.mark.parametrize(
    ("spread", "patterns", "seed"), [(0.7, 300, 0), (0.2, 300, 0), (0.05, 3000, 1), (3, 30, 2)]
)
def test_the_working_and_the_solutions_hold_for_any_parameters(said, spread, patterns, seed):
    variables = take_lesson(spread=spread, training_patterns=patterns, seed=seed)
    assert [text[0] for text in said if "y hand" in text] == ["✓"] * 4
    assert abs(variables["estimates"].iloc[-1].mean() - variables["integral"]) < 0.005
    assert len(SOLUTIONS) == len(BLANKS) == 11
    for number, solution in enumerate(SOLUTIONS, 1):
        assert answer(variables, said, number, solution).startswith("✓ **Right.**"), number


@pytest.mark.parametrize(
    ("number", "typed", "reply"),
    [
        (1, "nearest, farthest = [1] + [0] * 7 + [2, 2], [0] * 7 + [2] * 3", "✓"),
        (1, "nearest, farthest = 0.2, 0.4", "✗.*10 labels"),
        (1, "nearest = farthest = better", "✗.*needs 3 labels"),
        (1, "nearest = farthest = [2, 1, 1] + [0] * 7", "✗.*30%.*the very mistake"),
        (1, "nearest = farthest = [1, 1, 1] + [0] * 7", "✗.*`farthest` is at 20%"),
        (2, "seen, unseen = 0, 0", "✗.*Now take `X_test`"),
        (2, "seen, unseen = 0, cod(b, y_test)", "✗.*not with the truth"),
        (3, "empty = 'ix'", "✓"),
        (3, "empty = 'IS'", "✗.*same mistake"),
        (4, "disguised = list(a + 10)", "✓"),
        (4, "disguised = 2 - a", "✗.*no class keep its name"),
        (4, "disguised = np.where(a == 0, 1, 0)", "✗.*one new name"),
        (5, "they_move = 'together'", "✗.*follow the noise"),
        (6, "by_chance = 0.2", "✗.*the most it can be"),
        (6, "by_chance = 0.09", "✗.*one of two ways"),
        (6, "by_chance = pd.Series([0.18])", "✓"),
        (6, "by_chance = None", "✗.*should be one number"),
        (6, "by_chance = 18", "✗.*as a fraction"),
        (7, "related, consistency = 'd and b', 0.61", "✓"),
        (7, "related, consistency = ('A', 'C'), 0", "✗.*what chance gives"),
        (7, "related, consistency = ['B', 'D'], cod(suspects.B, suspects.D)", "✗.*their `cod`"),
        (8, "broken = cod(users.old, users.new)", "✗.*all that changed"),
        (8, "broken = cod(users.truth, users.new)", "✗.*new error rate"),
        (9, "rule = \"age > 55 & device == 'phone'\"", "✓"),
        (9, "rule = \"region == 'north'\"", "✗.*more may be fixed"),
        (9, "rule = \"device == 'phone'\"", "✗.*Add a condition"),
        (9, "rule = 'device == phone'", "✗.*Give a query"),
        (10, "gain = 0.4", "✗.*where they disagree"),
    ],
)
def test_other_right_answers_pass_and_typical_slips_get_their_hint(
    lesson, said, number, typed, reply
):
    assert re.match(reply, answer(lesson, said, number, typed))


@pytest.mark.parametrize("nonsense", ["None", "'?'", "[[1], [2, 3]]", "np.nan", "h1", "{}"])
def test_an_answer_of_the_wrong_kind_gets_a_hint_and_no_traceback(lesson, said, nonsense):
    for number, cell in enumerate(BLANKS, 1):
        typed = " = ".join([*re.findall(r"(\w+) = \.\.\.", cell), nonsense])
        assert answer(lesson, said, number, typed).startswith("✗"), number


@pytest.mark.parametrize(
    ("slip", "hint"),
    [
        ("matrix = 1 - matrix", "agree"),
        ("points = vectors[:, -2:]", "root of its eigenvalue"),
        ("predictions['tree'] = models['tree'].fit(images, digits).predict(images)", "has seen"),
    ],
)
def test_slips_on_the_way_to_the_map_get_their_hint(mapped, said, slip, hint):
    variables = mapped | {"predictions": mapped["predictions"].copy()}
    exec(f"{slip}\n{BLANKS[-1].splitlines()[-1]}", variables)
    assert re.match(f"✗.*{hint}", said[-1])


def test_the_map_shows_what_its_solution_says(mapped):
    distances = core.by_pair(core.cod_matrix(mapped["predictions"]))
    accuracy = mapped["predictions"].eq(mapped["digits"], axis=0).mean()
    assert distances.idxmin() == ("1 neighbour", "9 neighbours")
    assert distances.idxmax() == ("tree", "naive Bayes")
    assert abs(accuracy["tree"] - accuracy["naive Bayes"]) < 0.03


def test_a_blank_is_pointed_out_to_a_person(lesson, said, monkeypatch):
    monkeypatch.setattr(exercises, "is_live", lambda: True)
    assert "in place of each `...`" in answer(lesson, said, 2, "seen = 0")


def test_the_examples_show_what_the_prose_says(lesson):
    direct, detour = lesson["routes"].values()
    assert (detour < direct).to_dict() == {"squared": True, "its root": False}
    pairs = lesson["compare_predictions"](exercises.suspects()).pairs
    assert (pairs["cod"].idxmin(), pairs["relative_cod"].idxmin()) == (("A", "C"), ("B", "D"))
    assert np.allclose(pairs["relative_cod"].drop(("B", "D")), 1, atol=0.05)
    users = exercises.update()
    assert (users["new"] == users["truth"]).mean() > (users["old"] == users["truth"]).mean()
    slices = diff(users["old"], users["new"], users["truth"], users.iloc[:, :3]).slices
    rules = slices.groupby("measure")["rule"].agg(list)
    assert rules["broken"][0] == 'region == "north"'
    assert rules["worse"] == ['age > 50 and device == "phone"']


def test_a_batch_run_saves_the_figures_and_marks_nothing(command, tmp_path):
    done = command("papermill", LESSON, "x.ipynb", "-p", "out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    executed = nbformat.read(tmp_path / "x.ipynb", as_version=4).cells
    assert [cell.outputs for cell in executed if cell.source in BLANKS] == [[]] * 11
    saved = {f"figures/{path.name}" for path in tmp_path.glob("out/figures/lesson_*")}
    assert saved == set(Notebook(LESSON).outputs)
    assert len(saved) == 18


def test_figures_are_shown_while_a_run_holds_the_folder(tmp_path, monkeypatch):
    shown, folder = [], exercises.LessonFolder(tmp_path)
    monkeypatch.setattr("IPython.display.display", lambda data, raw: shown.append(data))
    with FileLock(tmp_path / ".lock"), pytest.warns(InputWarning, match="Another run") as notes:
        [folder.save_figure(name, Figure((1, 1)), show=True) for name in "ab"]
    assert (len(shown), len(notes)) == (2, 1)
    assert {path.name for path in tmp_path.iterdir()} <= {".lock"}


def test_init_copies_a_first_page_that_links_to_every_notebook(tmp_path, capsys):
    assert main(["init", str(tmp_path)]) == 0
    page = tmp_path / "start_here.ipynb"
    assert str(page) in capsys.readouterr().out
    links = set(re.findall(r"]\((.+?)\)", page.read_text(encoding="utf-8")))
    assert links == {path.name for path in tmp_path.iterdir() if path != page}
