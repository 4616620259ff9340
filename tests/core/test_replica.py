"""What a Neo4j writer keeps between batches: it does not grow, and no verdict depends on it."""

import random
from contextlib import closing

import pytest

from market_graph import Rule
from market_graph.engine.engine import Engine
from market_graph.judge.verdicts import find_flags
from market_graph.pipeline.commit import commit
from market_graph.settings import Settings
from market_graph.store import open_store
from market_graph.store.batch import Batch
from market_graph.store.neo4j import replica, windows
from tests.core.logs import befriend, day, purchase, read, wild


def put(store, lines, settings):
    return commit(store, lambda head: Batch(read(lines), settings)).flags


def random_settings(rng):
    rule = Rule(rng.choice(["standard", "standard", "robust"]), rng.choice([0, 1, 3]))
    return Settings(rng.choice([1, 2, 50]), rng.choice([2, 5, 20, 300]), rule)


@pytest.fixture
def cramped(neo4j_uri, monkeypatch):
    """A store that always buys a replica, with room for a few purchases a user."""
    monkeypatch.setattr(replica, "_LEAST_ROOM", 0)
    monkeypatch.setattr(windows, "_FEW", 1)
    monkeypatch.setattr(windows, "_FETCH", -1000)
    with closing(open_store(neo4j_uri)) as store:
        yield store


def held(store):
    return store.fetcher._replica._engine.counts()


@pytest.mark.parametrize("seed", range(60))
def test_after_dropping_purchases_the_engine_gives_true_windows_or_short_ones(seed):
    rng, whole, trimmed = random.Random(seed), Engine(), Engine()
    events, settings = read(wild(rng, 1500, rng.choice([5, 40, 200]))), random_settings(rng)
    for engine in (whole, trimmed):
        engine.add(1, events.cut(0, 500))
    for start in range(500, 1500, 250):
        trimmed.keep_latest(rng.randrange(trimmed.counts()[2]))
        part, first = events.cut(start, start + 250), start + 1
        true = dict(whole.replay(first, part, settings._replace(rule=Rule("robust"))))
        mended = {
            place: window if len(window) == settings.tracked else true[place]
            for place, window in trimmed.replay(first, part, settings)
        }
        assert all(sorted(mended[place]) == sorted(true[place]) for place in mended)
        flags = [find_flags(first, part, each.items(), settings.rule) for each in (mended, true)]
        assert flags[0] == flags[1]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("short_windows", ["fetched singly", "from a new replica"])
def test_a_replica_short_of_room_agrees_with_networkx(cramped, monkeypatch, short_windows, seed):
    rng, model = random.Random(seed), open_store("networkx")
    lines, settings = list(wild(rng, 900, rng.choice([4, 15]))), random_settings(rng)
    with closing(open_store(cramped.name)) as other_worker:
        for start in range(0, len(lines), 100):
            part, store = lines[start : start + 100], rng.choice([cramped] * 3 + [other_worker])
            if store.fetcher._replica and short_windows == "fetched singly":
                monkeypatch.setattr(windows, "_FETCH", 1000)
            assert put(store, part, settings) == put(model, part, settings)
            monkeypatch.setattr(windows, "_FETCH", -1000)


def test_a_replica_does_not_grow_with_the_events_that_it_replays(cramped):
    sizes, replicas = [], set()
    for number in range(20):
        put(cramped, day(number), Settings(2, 5))
        users, friendships, purchases = held(cramped)
        sizes.append(
            users * replica._USER
            + friendships * replica._FRIENDSHIP
            + purchases * replica._PURCHASE
        )
        replicas.add(cramped.fetcher._replica)
    assert max(sizes) <= cramped.fetcher._replica._room
    assert len(replicas) <= 2
    assert held(cramped)[2] < cramped.counts().purchases / 10


def test_a_replica_goes_when_the_graph_outgrows_it(cramped):
    put(cramped, [befriend("a", "b"), purchase("a", 1)], Settings(2, 5))
    assert held(cramped) == (2, 1, 1)
    put(cramped, [*(befriend("a", str(n)) for n in range(9)), purchase("a", 1)], Settings(2, 5))
    assert cramped.fetcher._replica is None


def test_a_replica_goes_when_future_purchases_have_crowded_out_the_present(cramped, monkeypatch):
    settings, present = Settings(2, 5), [purchase(user, 1, at) for at in range(9) for user in "ab"]
    future = [purchase("kiosk", 1, 10**7 + at) for at in range(200)]
    put(cramped, [befriend("a", "b"), *present, *future], settings)
    assert cramped.fetcher._replica.trimmed
    monkeypatch.setattr(windows, "_FETCH", 1000)
    put(cramped, present, settings)
    assert cramped.fetcher._replica is None


def test_about_as_many_purchases_are_kept_as_asked_for_when_each_buyer_has_as_many():
    rng, engine = random.Random(0), Engine()
    for user in range(1000):
        times = sorted(rng.sample(range(10**6), 20), reverse=True)
        engine.add_past_purchases(str(user), [[time, time, 1] for time in times])
    engine.keep_latest(5000)
    assert engine.counts()[2] == pytest.approx(5000, rel=0.2)
