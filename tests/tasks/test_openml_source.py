import json

import nbformat
import numpy as np
import pandas as pd
import pytest

from cod_lib import InputError, load_task
from cod_lib.tasks import PAPER_TASKS, load_tasks
from cod_lib.tasks.bundle import BUNDLE
from cod_lib.tasks.openml_source import NOT_ON_OPENML
from tests.openml_server import as_arff

DESCRIPTION, FILE = "/api/v1/xml/data/61", "/files/61"


def table_of(name, target="class"):
    task = load_task(name)
    return task.X.assign(**{target: task.y})


def assert_same_rows(fetched, name):
    bundled = load_task(name)
    assert [d.kind for d in fetched.X.dtypes] == [d.kind for d in bundled.X.dtypes]
    assert np.array_equal(fetched.X.astype(str), bundled.X.astype(str))
    assert np.array_equal(pd.factorize(fetched.y)[0], pd.factorize(bundled.y)[0])


def test_every_task_has_an_id_or_a_reason():
    with_id = pd.read_csv(BUNDLE / "openml_ids.csv")["task"]
    assert sorted([*with_id, *NOT_ON_OPENML]) == PAPER_TASKS


@pytest.mark.parametrize("name", NOT_ON_OPENML)
def test_what_openml_lacks_comes_from_the_bundle(server, name):
    assert load_task(name, source="openml").origin.startswith("bundled (OpenML")
    assert server.requests == []


def test_a_download_is_cached_and_says_where_it_came_from(server):
    server.publish(61, table_of("iris"), parquet_url=f"{server.root}/bucket/61.pq")
    first, second = (load_task("iris", source="openml") for _ in range(2))
    assert first.origin == "OpenML 61"
    assert first.checksum() == second.checksum() == load_task("iris").checksum()
    assert server.requests == [DESCRIPTION, FILE]


def test_a_damaged_cache_is_fetched_again(server, tmp_path):
    server.publish(61, table_of("iris"))
    load_task("iris", source="openml")
    cached = next(tmp_path.rglob("dataset.arff"))
    cached.write_text(cached.read_text().replace("5.1,", "9.9,"))
    assert_same_rows(load_task("iris", source="openml"), "iris")


def test_incomplete_rows_go_and_numbers_become_nominal(server):
    table = table_of("breastw", "Class")
    table = table.astype(dict.fromkeys(table.columns[:-1], float))
    server.publish(15, pd.concat([table.head(16).assign(Mitoses=np.nan), table]))
    assert_same_rows(load_task("breastw", source="openml"), "breastw")


def test_a_hidden_class_is_used_rather_than_the_default_target(server):
    table = table_of("bupa", "selector").astype({"selector": float})
    server.publish(
        8, table, default_target_attribute=table.columns[-2], ignore_attribute="selector"
    )
    task = load_task("bupa", source="openml")
    assert_same_rows(task, "bupa")
    assert list(task.y.cat.categories) == ["1", "2"]


def test_vowel_is_the_first_rows_and_keeps_classes_that_differ_by_case(server):
    table = table_of("cmuvow", "Class")
    table["Class"] = table["Class"].cat.rename_categories({"0": "hid", "1": "hId"})
    server.publish(307, table.assign(Train_or_Test=0.0, Speaker_Number=1.0, Sex=0.0))
    assert_same_rows(load_task("vowel", source="openml"), "vowel")
    assert {"hid", "hId"} < set(load_task("cmuvow", source="openml").y)


def test_the_default_target_serves_when_the_listed_name_is_absent(server):
    table = table_of("wine", "cultivar")
    table["cultivar"] = table["cultivar"].cat.add_categories("unused")
    server.publish(
        187, table[["cultivar", *table.columns[:-1]]], default_target_attribute="cultivar"
    )
    task = load_task("wine", source="openml")
    assert_same_rows(task, "wine")
    assert "unused" not in task.y.cat.categories


HTML = "<html><body>Down for maintenance</body></html>"
FAULTS = {
    "stalled description": (lambda s, _: s.stalled.add(DESCRIPTION), "within 2 seconds"),
    "stalled file": (lambda s, _: s.stalled.add(FILE), "within 2 seconds"),
    "html": (lambda s, _: s.replies.update({DESCRIPTION: HTML}), "HTML"),
    "sloppy html": (lambda s, _: s.replies.update({DESCRIPTION: "<p>Down<br>"}), "HTML"),
    "html file": (lambda s, _: s.publish(61, HTML, md5_checksum=None), "cannot be read as ARFF"),
    "checksum": (lambda s, t: s.publish(61, t, md5_checksum="0" * 32), "checksum"),
    "unknown id": (lambda s, _: s.replies.clear(), "no data set with that id"),
    "rows": (lambda s, t: s.publish(61, t.head(149)), "149 rows where 150"),
    "inputs": (lambda s, t: s.publish(61, t.assign(extra=1.0)), "5 inputs where 4"),
    "no class": (lambda s, t: s.publish(61, t.iloc[:, :4]), "no column 'class'"),
    "unreachable": (lambda s, _: s.close(), "cannot be reached"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_names_the_task_the_cause_and_the_way_out(server, fault):
    cause_it, words = FAULTS[fault]
    server.publish(61, table_of("iris"))
    cause_it(server, table_of("iris"))
    with pytest.raises(InputError, match=rf"Task iris .*{words}.*\n.*source=.bundled"):
        load_task("iris", source="openml", deadline=2 if "stalled" in fault else 60)


def test_a_bad_download_is_not_kept(server):
    server.publish(61, table_of("iris").head(149), md5_checksum=None)
    with pytest.raises(InputError):
        load_task("iris", source="openml")
    server.publish(61, table_of("iris"), md5_checksum=None)
    assert len(load_task("iris", source="openml").y) == 150


def test_the_notebook_fetches_through_the_clients_own_configuration(server, command, tmp_path):
    from cod_lib.cli.notebook_files import packaged_notebooks

    (tmp_path / "openml").mkdir()
    (tmp_path / "openml" / "config").write_text(f"server = {server.api}\n")
    server.publish(61, table_of("iris"))
    settings = json.dumps({"tasks": ["iris", "led7"], "source": "openml"})
    notebook = packaged_notebooks() / "01_fetch_tasks.ipynb"
    done = command(
        "papermill",
        notebook,
        "x.ipynb",
        "-y",
        settings,
        cwd=tmp_path,
        XDG_CONFIG_HOME=str(tmp_path),
    )
    assert done.returncode == 0, done.stderr
    origins = pd.read_csv(tmp_path / "results/latest/tables/tasks.csv")["origin"]
    assert origins.str.split(" \\(").str[0].tolist() == ["OpenML 61", "bundled"]
    cells = nbformat.read(tmp_path / "x.ipynb", as_version=4).cells
    (by_client,) = [cell for cell in cells if "openml.datasets.get_dataset" in cell.source]
    assert "Iris-setosa" in by_client.outputs[-1].data["text/plain"]
    assert "[61](https://www.openml.org/d/61)" in str([cell.get("outputs") for cell in cells])


def test_any_data_set_by_id_without_its_hidden_columns(server):
    table = table_of("iris", "species").assign(leak=lambda t: t["species"], row=1.0)
    hidden = {"ignore_attribute": "leak", "row_id_attribute": "row"}
    server.publish(7, table, default_target_attribute="species", **hidden)
    task = load_task("openml:7")
    assert (task.name, task.origin, task.y.name) == ("served7-7", "OpenML 7", "species")
    assert_same_rows(task, "iris")
    assert load_task("openml:7", "leak", drop="species").y.name == "leak"


def test_a_suites_task_has_its_own_target(server):
    table = table_of("iris").assign(side=pd.Categorical(["left", "right"] * 75))
    server.publish(1, table, default_target_attribute="class")
    server.publish_suite(99, [1, 1], targets=["side", "class"])
    assert [task.y.name for task in load_tasks("openml-suite:99")] == ["side", "class"]


def test_a_whole_suite(server):
    for number, name in enumerate(["iris", "wine"], start=1):
        server.publish(number, table_of(name), default_target_attribute="class")
    server.publish_suite(99, [1, 2])
    assert [len(task.y) for task in load_tasks("openml-suite:99")] == [150, 178]


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("openml:5", "Task openml:5.*no data set"),
        ("openml-suite:5", "no suite"),
        ("openml:x", "number"),
    ],
)
def test_an_unknown_id(server, typed, words):
    with pytest.raises(InputError, match=words):
        load_tasks(typed)


@pytest.mark.parametrize(
    ("publish", "typed", "words"),
    [
        (lambda s: s.publish_suite(9, []), "openml-suite:9", "suite is empty"),
        (lambda s: s.publish_suite(9, [1], kind="run"), "openml-suite:9", "a study of runs"),
        (lambda s: s.publish_suite(9, [1, 2]), "openml-suite:9", "no data set that can be used"),
        (
            lambda s: s.publish(9, table_of("iris"), default_target_attribute="class,other"),
            "openml:9",
            r"several targets \(class,other\).*`target`",
        ),
        (
            lambda s: s.publish(9, as_arff(table_of("iris", "café")).encode("latin-1")),
            "openml:9",
            "not UTF-8",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:Left out")
def test_each_kind_of_unusable_id_has_its_own_message(server, publish, typed, words):
    publish(server)
    with pytest.raises(InputError, match=words):
        load_tasks(typed)


def test_one_of_several_targets_is_not_learned_from_the_others(server):
    table = table_of("iris").assign(twin=lambda table: table["class"])
    server.publish(9, table, default_target_attribute="class,twin")
    assert_same_rows(load_task("openml:9", "twin"), "iris")


def test_a_deactivated_data_set_loads_with_a_warning(server):
    server.publish(9, table_of("iris"), default_target_attribute="class", status="deactivated")
    with pytest.warns(UserWarning, match="deactivated data set 9"):
        assert_same_rows(load_task("openml:9"), "iris")


def test_an_unusable_member_is_named_and_the_suite_goes_on(server):
    server.publish(1, table_of("iris", "kind"))
    server.publish(3, table_of("wine"), default_target_attribute="class")
    server.publish_suite(99, [1, 2, 3])
    with pytest.warns(UserWarning, match="Left out of openml-suite:99: ") as warned:
        assert [task.name for task in load_tasks("openml-suite:99")] == ["served3-3"]
    assert len(warned) == 2


@pytest.mark.filterwarnings("ignore:Left out")
def test_a_suite_stops_when_the_server_does(server):
    server.publish_suite(99, [1, 2, 3])
    server.stalled.update(f"/api/v1/xml/data/{number}" for number in (1, 2, 3))
    with pytest.raises(InputError, match=r"task 99001.*within 1 seconds"):
        load_tasks("openml-suite:99", deadline=1)


def test_a_string_column_is_text_though_most_of_it_looks_like_numbers(server):
    header = (
        "@relation r\n@attribute ticket string\n@attribute age real\n@attribute y {a,b}\n@data\n"
    )
    rows = "".join(f"{1000 + n},{n % 7},{'ab'[n % 2]}\n" for n in range(40)) + "'PC 17',3,a\n"
    server.publish(9, header + rows, default_target_attribute="y")
    assert load_task("openml:9").read_as == {"ticket": "identifier", "age": "numeric", "y": "class"}


def test_a_cache_written_on_windows_serves_offline(server, tmp_path):
    server.publish(61, table_of("iris"))
    load_task("iris", source="openml")
    cached = next(tmp_path.rglob("dataset.arff"))
    cached.write_bytes(cached.read_bytes().replace(b"\n", b"\r\n"))
    server.close()
    assert_same_rows(load_task("iris", source="openml"), "iris")


@pytest.mark.parametrize("typed", ["openml:9", "openml-suite:99"])
def test_a_numeric_target_loads_for_regression_and_otherwise_names_the_option(server, typed):
    table = table_of("iris").assign(price=np.linspace(0.5, 9.25, 150).round(3))
    server.publish(9, table, default_target_attribute="price")
    server.publish_suite(99, [9])
    [task] = load_tasks(typed, regression=True)
    assert task.y.tolist() == table["price"].tolist()
    assert list(task.X) == list(table.columns[:-1])
    with pytest.raises(InputError, match="`regression=True`"):
        load_tasks("openml:9")
