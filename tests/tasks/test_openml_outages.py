"""A server that gives no answer says nothing about the data, so no suite goes on without it."""

import pandas as pd
import pytest

from cod_lib import InputError
from cod_lib.tasks import load_tasks
from tests.openml_server import NAMESPACE

SECOND = "/api/v1/xml/data/2"
BUSY = f"<oml:error {NAMESPACE}><oml:code>107</oml:code><oml:message>Busy</oml:message></oml:error>"


@pytest.fixture(autouse=True)
def suite(server):
    table = pd.DataFrame({"x": [0.5, 1.5] * 10, "y": pd.Categorical(["a", "b"] * 10)})
    for number in (1, 2, 3):
        server.publish(number, table, default_target_attribute="y")
    server.publish_suite(99, [1, 2, 3])


@pytest.mark.parametrize(
    ("path", "status", "body"),
    [
        (SECOND, 503, "Service Unavailable"),
        (SECOND, 503, "<html><body>Service Unavailable</body></html>"),
        (SECOND, 412, BUSY),
        ("/files/2", 503, "Service Unavailable"),
    ],
)
def test_an_outage_ends_a_suite(server, path, status, body):
    server.replies[path], server.statuses[path] = body, status
    with pytest.raises(InputError, match=r"(openml:2|task 99001).*\nTry again later"):
        load_tasks("openml-suite:99")


def test_a_file_that_has_gone_is_no_outage(server):
    server.replies["/files/2"], server.statuses["/files/2"] = "Not Found", 404
    with pytest.warns(UserWarning, match="Left out .*openml:2"):
        assert len(load_tasks("openml-suite:99")) == 2


def test_slow_downloads_name_the_deadline(server):
    server.stalled.update(["/files/1", "/files/2"])
    with pytest.warns(UserWarning, match="`deadline`"), pytest.raises(InputError) as raised:
        load_tasks("openml-suite:99", deadline=1)
    assert "`deadline`" in str(raised.value)
    assert "Check the id" not in str(raised.value)
