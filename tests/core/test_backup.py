"""Export, import, and the stored format."""

import sqlite3
from contextlib import closing

import pytest

from market_graph import Market, Rule, StoreError, run
from market_graph.backup import export_logs, export_store, import_store
from market_graph.pipeline.commit import commit
from market_graph.settings import Settings
from market_graph.store import open_store
from market_graph.store.batch import Batch, stored_batch
from tests.commands import market_graph
from tests.core.logs import befriend, day, parameters, purchase, read, text, write
from tests.core.test_crashes import contents


@pytest.fixture
def shop(tmp_path):
    with Market(tmp_path / "source.db", create=True, batch_size=50) as market:
        market.ingest(write(tmp_path / "history.json", [parameters(), *day(0)]))
        market.detect(write(tmp_path / "monday.json", day(1)))
        yield market


def test_there_and_back(shop, where, tmp_path):
    commit(shop.store, lambda head: Batch(read(day(2)), Settings(1, 3), marks={"offset": "9"}))
    export_store(shop.store, tmp_path / "there.db")
    import_store(tmp_path / "there.db", where)
    with Market(where) as market:
        assert market.status() == shop.status()
        assert market.detect(tmp_path / "monday.json") == shop.detect(tmp_path / "monday.json")
        assert market.store.marks(["offset"]) == {"offset": "9"}
        export_store(market.store, tmp_path / "back.db")
    market_graph("import", tmp_path / "back.db", "--store", tmp_path / "home.db")
    assert contents(tmp_path / "home.db") == contents(shop.store.name)
    with pytest.raises(StoreError, match="not empty"):
        import_store(tmp_path / "there.db", where)


def test_an_import_that_stopped_on_neo4j_carries_on(shop, neo4j_uri, tmp_path):
    def stop_half_way(task, done, total):
        if done > 130:
            raise KeyboardInterrupt

    export_store(shop.store, tmp_path / "backup.db")
    with pytest.raises(KeyboardInterrupt):
        import_store(tmp_path / "backup.db", neo4j_uri, stop_half_way)
    import_store(tmp_path / "backup.db", neo4j_uri)
    assert contents(neo4j_uri) == contents(shop.store.name)


def test_a_batch_that_is_still_unjudged_is_exported_with_its_flags(neo4j_uri, tmp_path):
    with closing(open_store(neo4j_uri)) as store:
        store.append(store.head().numbered(Batch(read(day(0)), Settings(2, 5))))
        export_store(store, tmp_path / "backup.db")
    head, counts, *_ = contents(tmp_path / "backup.db")
    assert (head.unjudged, counts.flags > 0) == (False, True)


def test_exported_logs_give_the_same_flags(shop, tmp_path):
    shop.detect(write(tmp_path / "odd.json", [purchase('"zoë"\n', "0.0125", 0.5)]))
    export_logs(shop.store, tmp_path / "logs")
    flags, logs = [], [tmp_path / "logs" / name for name in ("batch_log.json", "stream_log.json")]
    run(*logs, flags.extend)
    assert [flag[:3] for flag in flags] == [flag[:3] for flag in shop.store.flags()]
    exported = read(b"".join(log.read_bytes() for log in logs).decode().splitlines())
    assert list(exported.rows()) == [e for b in shop.store.batches() for e in b.events.rows()]


def test_a_damaged_or_foreign_file_imports_nothing(shop, tmp_path):
    backup = tmp_path / "backup.db"
    market_graph("export", backup, "--store", shop.store.name)
    for content in (backup.read_bytes()[:-20_000], text(day(0))):
        backup.write_bytes(content)
        with pytest.raises(StoreError, match=r"backup\.db"):
            import_store(backup, tmp_path / "new.db")
    assert not (tmp_path / "new.db").exists()


def test_a_newer_format_or_another_programs_file_is_refused(shop, tmp_path):
    with closing(sqlite3.connect(shop.store.name)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="format version 99"):
        open_store(shop.store.name)
    with closing(sqlite3.connect(tmp_path / "theirs.db")) as db:
        db.execute("CREATE TABLE orders (id)")
    with pytest.raises(StoreError, match="not a market-graph store"):
        open_store(tmp_path / "theirs.db", create=True)


def test_format_1_stays_readable():
    """These bytes are what users have on disk. Do not change them: add a format and a migration."""
    batch = stored_batch(
        3,
        7,
        '[[2, 5, ["robust", 2.5, 10, 3]], [null, null], [3, 0, 0, false, false], [], {}]',
        bytes.fromhex(
            "02000000000000000000000000000000010001000000000000000000a09b0e8e1206000300000040"
            "420f0000000000000000ffffffffffffffff01080000000000000000002c01000000000000031ce7"
            "0100000000000000000000007a6fc3ab"
        ),
    )
    lines = [purchase("7", "12.5"), befriend("zoë", "300", 1)]
    assert list(batch.events.rows()) == list(read(lines).rows())
    assert batch.settings == Settings(2, 5, Rule("robust", 2.5, 10, 3))
