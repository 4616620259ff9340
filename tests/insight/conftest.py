from contextlib import closing

import pytest

from market_graph import Market
from market_graph.store import open_store
from tests.core.conftest import market, neo4j_uri, store, where  # noqa: F401 (fixtures)
from tests.insight.shops import fill_with_example


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The path of a store that holds the docs' example. Purchases 41 and 47 are flagged."""
    path = tmp_path_factory.mktemp("example") / "shop.db"
    with Market(path, create=True) as shop:
        fill_with_example(shop)
    return path


@pytest.fixture
def memory():
    with closing(open_store("networkx")) as opened:
        yield Market(opened)
