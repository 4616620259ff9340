from contextlib import closing

import pytest

from market_graph import Market
from market_graph.store import open_store

NEO4J = pytest.param("neo4j", marks=pytest.mark.server)


@pytest.fixture
def neo4j_uri(neo4j_server, monkeypatch):
    """An empty store on the tests' own server."""
    for name, value in neo4j_server.env.items():
        monkeypatch.setenv(name, value)
    with closing(open_store(neo4j_server.uri, create=True)) as store:
        store.reset()
    return neo4j_server.uri


@pytest.fixture(params=["embedded", NEO4J])
def where(request, tmp_path):
    """The name of a store that lasts."""
    embedded = request.param == "embedded"
    return str(tmp_path / "shop.db") if embedded else request.getfixturevalue("neo4j_uri")


@pytest.fixture(params=["networkx", "embedded", NEO4J])
def store(request, tmp_path):
    """Each store in turn, empty."""
    names = {"networkx": "networkx", "embedded": tmp_path / "shop.db"}
    name = names.get(request.param) or request.getfixturevalue("neo4j_uri")
    with closing(open_store(name, create=True)) as opened:
        yield opened


@pytest.fixture
def market(store):
    return Market(store)
