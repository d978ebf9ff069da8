import pytest

from tests.openml_server import OpenMLServer


@pytest.fixture
def server(monkeypatch, tmp_path):
    import openml

    server = OpenMLServer()
    monkeypatch.setattr(openml.config, "server", server.api)
    monkeypatch.setattr(openml.config, "connection_n_retries", 1)
    monkeypatch.setattr(openml.config, "_root_cache_directory", tmp_path / "cache")
    yield server
    server.close()
