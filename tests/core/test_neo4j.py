"""What is particular to Neo4j: its graph, its plans and its faults."""

import socket
import threading
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime

import pytest

from market_graph import Market, StoreError, run
from market_graph.store import open_store
from market_graph.store.neo4j.connection import check_version
from market_graph.store.neo4j.queries import queries, query
from tests.commands import market_graph
from tests.core.logs import befriend, day, parameters, purchase, unfriend, write
from tests.servers.java import free_port


@pytest.fixture
def cypher(neo4j_server, neo4j_uri):
    with neo4j_server.driver() as driver:
        yield lambda text, **values: driver.execute_query(text, values)


@pytest.fixture
def logs(tmp_path):
    history = write(tmp_path / "batch.json", [parameters(), *day(0, 2000, 200)])
    return history, write(tmp_path / "stream.json", day(1, 300, 200))


def test_the_graph_reads_naturally(neo4j_uri, cypher, tmp_path):
    history = [befriend("a", "b"), befriend("a", "c"), unfriend("c", "a", 60), purchase("b", 10)]
    stream = [purchase("b", 20), purchase("a", "31.5", 90)]
    logs = write(tmp_path / "b", [parameters(), *history]), write(tmp_path / "s", stream)
    run(*logs, store=neo4j_uri)
    (ended,) = cypher("MATCH (:MarketUser)-[r:FORMER_FRIEND]->(v) RETURN v.id, r.until").records
    assert (ended[0], ended[1].to_native()) == ("c", datetime(2024, 3, 1, 0, 1, tzinfo=UTC))
    (flag,) = cypher(
        "MATCH (f:MarketUser)-[:FRIEND]-(u)-[:BOUGHT]->(p:MarketPurchase:MarketFlag)"
        " RETURN f.id, u.id, p.amount, p.mean, p.sd, p.time.minute"
    ).records
    assert tuple(flag) == ("b", "a", 31.5, 15.0, 5.0, 1)


def test_a_shops_own_nodes_are_left_alone(neo4j_uri, cypher, logs):
    cypher("CREATE (:User {id: '1'})-[:FRIEND]->(:User {id: '1'})-[:BOUGHT]->(:Purchase {seq: 1})")
    theirs = "MATCH (n:User|Purchase) RETURN labels(n), properties(n), COUNT { (n)--() }"
    before = cypher(theirs).records
    assert run(*logs, store=neo4j_uri).flags == run(*logs).flags
    with Market(neo4j_uri) as market:
        market.reset()
        assert market.status()[:4] == (0, 0, 0, 0)
    assert cypher(theirs).records == before
    labels = cypher("SHOW INDEXES YIELD labelsOrTypes WHERE labelsOrTypes IS NOT NULL").records
    assert all(names[0].startswith("Market") for (names,) in labels)
    cypher("MATCH (n:User|Purchase) DETACH DELETE n")


def operators(plan):
    yield plan["operatorType"].partition("@")[0]
    for child in plan.get("children", []):
        yield from operators(child)


SCANNING = {"constraints", "delete_relationships", "delete_nodes", "delete_batches", "counts"}


@pytest.mark.parametrize("filled", [False, True])
def test_no_hot_query_scans(neo4j_uri, cypher, logs, filled):
    """Plans made for an empty store are cached and used on a full one, so both count."""
    if filled:
        run(*logs, store=neo4j_uri)
    cypher("CALL db.prepareForReplanning()")
    for name in queries().keys() - SCANNING:
        plan = list(operators(cypher(f"EXPLAIN {query(name, 2)}").summary.plan))
        assert not [step for step in plan if "Scan" in step], name
        if name == "windows":
            assert any("Pruning" in step for step in plan)
        if name == "latest_purchases":
            assert not {"Sort", "Top", "PartialTop"} & set(plan)


def test_faults_are_named_without_the_password(neo4j_server, neo4j_uri):
    def fault(uri=neo4j_uri, **env):
        done = market_graph("status", "--store", uri, status=1, env=neo4j_server.env | env)
        (line,) = done.stderr.splitlines()
        assert neo4j_server.password not in line
        assert "hunter2" not in line
        return line

    assert "check NEO4J_USERNAME and NEO4J_PASSWORD" in fault(NEO4J_PASSWORD="hunter2")
    assert 'no database "shop"' in fault(NEO4J_DATABASE="shop")
    assert "make neo4j" in fault(f"bolt://127.0.0.1:{free_port()}")
    assert "make neo4j" in fault(f"neo4j://127.0.0.1:{free_port()}")
    assert "cannot reach" in fault(neo4j_server.http.replace("http", "bolt"))


def test_a_port_that_never_answers_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"bolt://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(StoreError, match="cannot reach"):
            open_store(uri)


def test_too_old_a_server_is_named():
    check_version("store", "Neo4j/2025.01.0")
    with pytest.raises(StoreError, match=r"Neo4j/5\.9\.0; upgrade"):
        check_version("store", "Neo4j/5.9.0")


def test_routing(neo4j_uri, logs):
    assert run(*logs, store=neo4j_uri.replace("bolt", "neo4j")).flags == run(*logs).flags


def test_a_newer_format_and_a_missing_store_are_refused(neo4j_uri, cypher):
    cypher("MATCH (h:MarketHead) SET h.format = 99")
    try:
        with pytest.raises(StoreError, match="format version 99"):
            open_store(neo4j_uri, create=True)
    finally:
        cypher("MATCH (h:MarketHead) DELETE h")
    with pytest.raises(StoreError, match="no store in this database"):
        open_store(neo4j_uri)


def test_a_frozen_writer_loses_its_turn(neo4j_uri):
    with closing(open_store(neo4j_uri)) as frozen, closing(open_store(neo4j_uri)) as waiting:
        assert frozen.head() == waiting.head()
        with frozen._neo4j.turn(0.2), waiting.turn():
            assert waiting.head().batches == 0


@contextmanager
def losing_answers(port, after):
    """A relay to Neo4j that hangs up on the first commit that follows each of `after`."""
    commit, pending = b"\x00\x02\xb0\x12\x00\x00", list(after)

    def relay(client):
        server, armed, lose = socket.create_connection(("127.0.0.1", port)), False, []
        threading.Thread(target=answer, args=(server, client, lose), daemon=True).start()
        with suppress(OSError), server:
            while data := client.recv(1 << 16):
                armed |= bool(pending) and pending[0] in data
                if armed and commit in data:
                    lose.append(pending.pop(0))
                server.sendall(data)
            server.shutdown(socket.SHUT_RDWR)

    def answer(server, client, lose):
        with suppress(OSError), client:
            while (data := server.recv(1 << 16)) and not lose:
                client.sendall(data)
            client.shutdown(socket.SHUT_RDWR)

    def accept():
        with suppress(OSError):
            while True:
                threading.Thread(target=relay, args=(listener.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"bolt://127.0.0.1:{listener.getsockname()[1]}"
    assert not pending


def test_a_commit_of_unknown_outcome_is_not_applied_twice(neo4j_server, neo4j_uri, logs):
    ours, expected = [], []
    after = [b"CREATE (b:MarketBatch)"] * 2 + [b"SET p:MarketFlag"]
    with losing_answers(neo4j_server.bolt_port, after) as uri:
        run(*logs, ours.extend, store=uri)
    run(*logs, expected.extend)
    with Market(neo4j_uri) as market:
        assert ours == list(market.store.flags()) == expected
        assert market.store.head().events == 2300
