"""Killed jobs and writers side by side."""

import os
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from queue import SimpleQueue

import pytest

from market_graph import Market, run
from market_graph.store import open_store
from market_graph.write.logs import flag_lines
from tests.commands import COMMAND
from tests.core.logs import day, parameters, write


@pytest.fixture
def logs(tmp_path):
    history = write(tmp_path / "batch.json", [parameters(), *day(0, 3000, 80)])
    return history, write(tmp_path / "stream.json", day(1, 3000, 80))


def start(*arguments):
    command = [*COMMAND, *map(str, arguments), "--batch-size", "200"]
    return subprocess.Popen(command, stderr=subprocess.PIPE)


def contents(where):
    with closing(open_store(where)) as store:
        batches = [(batch.details(), batch.events.pack()) for batch in store.batches()]
        return store.head(), store.counts(), list(store.flags()), batches


def unbroken(logs, path):
    flags = []
    with Market(path, create=True, batch_size=200) as market:
        market.ingest(logs[0])
        market.detect(logs[1], flags.extend)
    return flag_lines(flags), contents(path)


def test_kill_at_any_moment_and_run_again(where, logs, tmp_path):
    rng, out = random.Random(1), tmp_path / "out.json"
    began = time.monotonic()
    start("detect", os.devnull, "--store", where).communicate()
    start_up = time.monotonic() - began
    for command in (["ingest", logs[0]], ["detect", logs[1], "--output", out]):
        for _ in range(4):
            process = start(*command, "--store", where)
            time.sleep(start_up * rng.uniform(0.8, 1.6))
            process.kill()
            process.communicate()
        process = start(*command, "--store", where)
        assert (process.communicate()[1], process.returncode)[1] == 0
    assert (out.read_bytes(), contents(where)) == unbroken(logs, tmp_path / "unbroken.db")


def test_writers_take_turns(where, logs, tmp_path):
    outputs = [tmp_path / f"out{n}.json" for n in range(3)]
    for commands in ([["ingest", logs[0]]] * 3, [["detect", logs[1], "-o", o] for o in outputs]):
        for process in [start(*command, "--store", where) for command in commands]:
            said = process.communicate()[1]
            assert process.returncode == 0, said
    flags, stored = unbroken(logs, tmp_path / "unbroken.db")
    assert ({out.read_bytes() for out in outputs}, contents(where)) == ({flags}, stored)


def test_a_writer_says_that_it_waits(where, logs):
    tasks = SimpleQueue()
    with (
        Market(where, create=True) as first,
        Market(where, on_progress=lambda task, *_: tasks.put(task)) as second,
        ThreadPoolExecutor() as pool,
    ):
        with first.store.turn():
            ingest = pool.submit(second.ingest, logs[0])
            assert "waiting for another writer" in iter(lambda: tasks.get(timeout=60), None)
            assert not ingest.done()
        assert ingest.result().events == first.store.head().events > 0


def test_reading_works_while_a_writer_has_its_turn(where, logs):
    with Market(where, create=True) as writer, Market(where) as reader:
        writer.ingest(logs[0])
        before = reader.status()
        with writer.store.turn():
            assert reader.status() == before
            writer.detect(logs[1])
        assert reader.status().flags == run(*logs).flags


def test_a_reset_by_another_process_is_noticed(where, logs, tmp_path):
    other_history = write(tmp_path / "other.json", [parameters(), *day(2, 7000, 80)])
    with Market(where, create=True) as first, Market(where) as second:
        first.ingest(logs[0])
        first.detect(logs[1])
        second.reset()
        second.ingest(other_history)
        assert first.detect(logs[1]).flags == run(other_history, logs[1]).flags


def test_neo4j_killed_in_mid_run(own_neo4j, logs, tmp_path, monkeypatch):
    for name, value in own_neo4j.env.items():
        monkeypatch.setenv(name, value)
    out = tmp_path / "out.json"
    command = ["detect", logs[1], "--output", out, "--store", own_neo4j.uri]
    with Market(own_neo4j.uri, create=True, batch_size=200) as market:
        market.ingest(logs[0])
        process = start(*command)
        while market.store.head().events < 3400:
            time.sleep(0.005)
    own_neo4j.kill()
    own_neo4j.start()
    said = process.communicate()[1]
    if process.returncode:  # the server took too long to come back
        assert said.count(b"\n") == 1
        start(*command).communicate()
    assert (out.read_bytes(), contents(own_neo4j.uri)) == unbroken(logs, tmp_path / "unbroken.db")
