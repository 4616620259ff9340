"""What every store must do. networkx, the plainly right one, is also the yardstick."""

import itertools
import random
from contextlib import nullcontext

import pytest

from market_graph import BadLine, Rule
from market_graph.events import PURCHASE, Events
from market_graph.judge.verdicts import find_flags
from market_graph.pipeline.commit import commit, judge, settle
from market_graph.settings import Parameters, Settings
from market_graph.store import open_store
from market_graph.store.batch import Batch, Head, OutOfTurn, Place
from market_graph.store.neo4j import append
from tests.core.logs import befriend, day, purchase, read, unfriend, wild

SETTINGS = Settings(2, 5)


def put(store, lines, settings=None, **details):
    return commit(store, lambda head: Batch(read(lines), settings, **details))


def random_batches(rng, size, users):
    lines = list(wild(rng, size, users))
    cuts = sorted({0, size, *(rng.randrange(size) for _ in range(rng.choice([0, 3, 12])))})
    settings = Settings(
        rng.choice([1, 2, 3, 50]),
        rng.choice([2, 5, 20, 300]),
        Rule(rng.choice(["standard", "standard", "robust"]), rng.choice([0, 1, 3])),
    )
    return [lines[a:b] for a, b in itertools.pairwise(cuts)], settings


@pytest.mark.parametrize("seed", range(25))
def test_a_store_agrees_with_networkx_on_random_logs(store, seed):
    rng, model = random.Random(seed), open_store("networkx")
    batches, settings = random_batches(rng, 300, rng.choice([3, 10, 40]))
    for lines in batches:
        chosen = rng.choice([None, settings, settings, settings._replace(tracked=7)])
        assert put(store, lines, chosen).flags == put(model, lines, chosen).flags
    assert list(store.flags()) == list(model.flags())
    assert (store.head(), store.counts()) == (model.head(), model.counts())

    events = read([line for lines in batches for line in lines])
    users = [*sorted(events.ids_in(PURCHASE))[:12], "nobody"]
    pairs = [(one, other) for one in users for other in users]
    assert store.parted(pairs) == model.parted(pairs)
    for before, user in zip([1, 90, 40, 301], [*users, *users], strict=False):
        assert store.purchases(user) == model.purchases(user)
        assert store.window(user, before, settings) == model.window(user, before, settings)
        ours, theirs = store.friends(users, before), model.friends(users, before)
        assert {u: sorted(ours[u]) for u in ours} == {u: sorted(theirs[u]) for u in users}
    again = (101, events.cut(100, 250), Settings(2, 9))
    assert judge(store, *again) == judge(model, *again)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("way", ["purchase_by_purchase", "batch_by_batch"])
def test_each_way_of_fetching_from_neo4j_agrees_with_networkx(neo4j_uri, way, seed):
    rng, model, store = random.Random(seed), open_store("networkx"), open_store(neo4j_uri)
    batches, settings = random_batches(rng, 400, rng.choice([5, 30, 120]))
    settings = settings._replace(rule=Rule("robust", 0))  # no bound, so no window is left out
    stored = [put(store, lines).batch for lines in batches if put(model, lines)]
    for batch in (batch for batch in stored if batch is stored[-1] or rng.random() < 0.7):
        ours = getattr(store.fetcher, way)(batch.first, batch.events, settings)
        theirs = model.windows(batch.first, batch.events, settings)
        assert sorted((i, sorted(w)) for i, w in ours) == [(i, sorted(w)) for i, w in theirs]
    store.close()


@pytest.mark.parametrize("seed", range(12))
def test_the_engine_agrees_with_networkx_where_it_takes_short_cuts(tmp_path, seed):
    """Markets wide enough for probes, abandoned walks and whole-history windows."""
    rng, model = random.Random(seed), open_store("networkx")
    store = open_store(tmp_path / "shop.db", create=True)
    lines = list(wild(rng, 3000, rng.choice([60, 400])))
    settings = Settings([1, 2, 4, 50][seed % 4], [2, 10, 2000][seed % 3], Rule(sigmas=1))
    for part, chosen in [(lines[:2800], None), (lines[2800:], settings)]:
        assert put(store, part, chosen).flags == put(model, part, chosen).flags
    store.close()


def test_a_batch_comes_back_as_it_went_in(store):
    details = {
        "parameters": Parameters(3, 9),
        "place": Place(1, 0, 0, as_new=True, ends=True),
        "rejects": [BadLine("log", 3, "why", "'}) DETACH DELETE \0 é")],
        "marks": {"offset": "7"},
    }
    sent = put(store, day(0), Settings(2, 5, Rule("robust", 2.5, 10, 3)), **details).batch
    (stored,) = store.batches()
    assert stored[1:] == sent[1:]
    assert list(stored.events.rows()) == list(sent.events.rows())
    assert store.head() == Head(1, 120, 1, 3, 9)


def test_searches_of_the_journal(store):
    bad = BadLine("log", 1, "why", "x")
    put(store, day(0), place=Place(1), marks={"a": "1", "b": "1"})
    put(store, [], rejects=[bad], marks={"a": "2"})
    put(store, day(1), place=Place(1, 120))
    last = put(store, day(2)).batch
    found = [store.batch_with(event) for event in (0, 1, 120, 121, 360, 361, 10**30)]
    assert [each and each.number for each in found] == [None, 1, 1, 3, 4, None, None]
    assert [batch.number for batch in store.batches(3)] == [3, 4]
    assert 4 in [batch.number for batch in store.batches_during(*last.events.period())]
    assert store.last_batch_of(1).number == 3
    assert list(store.rejects()) == [bad]
    assert store.marks(["a", "b", "c"]) == {"a": "2", "b": "1"}


def test_a_batch_out_of_turn_changes_nothing(store):
    late = store.head().numbered(Batch(read(day(1))))
    put(store, day(0))
    before = store.head(), store.counts()
    with pytest.raises(OutOfTurn):
        store.append(late)
    assert (store.head(), store.counts()) == before


def test_only_the_first_flags_for_a_batch_are_kept(store):
    batch = store.head().numbered(Batch(read(day(0)), SETTINGS))
    with store.transaction():
        store.append(batch)
        with pytest.raises(OutOfTurn):
            store.append(store.head().numbered(Batch(Events())))
        flags = find_flags(1, batch.events, store.windows(1, batch.events, SETTINGS), Rule())
        assert store.record(batch, flags)
        assert not store.record(batch, flags[:1])
    assert list(store.flags()) == flags != []
    assert list(store.flags(flags[1].purchase.id, flags[2].purchase.id)) == flags[1:3]


def test_a_batch_left_unjudged_on_neo4j_is_judged_by_the_next_writer(neo4j_uri):
    dead, alive = open_store(neo4j_uri), open_store(neo4j_uri)
    dead.append(dead.head().numbered(Batch(read(day(0)), SETTINGS)))
    dead.close()
    assert alive.counts().flags == 0
    assert not settle(alive).unjudged
    assert list(alive.flags()) == put(open_store("networkx"), day(0), SETTINGS).flags != []
    alive.close()


@pytest.mark.parametrize("seed", range(6))
def test_a_long_batch_goes_into_neo4j_in_parts_and_survives_its_writer(
    neo4j_uri, seed, monkeypatch
):
    monkeypatch.setattr(append, "SHORT", 20)
    monkeypatch.setattr(append, "PART", 17)
    rng, model, store = random.Random(seed), open_store("networkx"), open_store(neo4j_uri)
    lines = list(wild(rng, 400, rng.choice([3, 20])))

    def die(written):
        if written > 20 * seed:
            raise KeyboardInterrupt

    assert put(store, lines[:150], SETTINGS).flags == put(model, lines[:150], SETTINGS).flags
    with pytest.raises(KeyboardInterrupt):
        commit(store, lambda head: Batch(read(lines[150:300]), marks={"a": "1"}), die)
    assert (store.head(), len(list(store.batches()))) == (model.head(), 1)
    put(model, lines[150:300])
    with store.turn() if seed % 2 else nullcontext():
        assert put(store, lines[300:], SETTINGS).flags == put(model, lines[300:], SETTINGS).flags
    assert (store.counts(), store.marks(["a"])) == (model.counts(), {"a": "1"})
    everything = (1, read(lines), SETTINGS)
    replayed = find_flags(1, read(lines), store.fetcher.batch_by_batch(*everything), Rule())
    assert replayed == judge(model, *everything)
    store.close()


def test_ids_stay_text(store):
    ids = ["'}) DETACH DELETE n //", '"; DROP TABLE flags; --', "\0", "$before", "DEGREE"]
    lines = [befriend(ids[0], each) for each in ids[1:]] + [purchase(id, 1) for id in ids[1:]]
    flags = put(store, [*lines, unfriend(*ids[:2]), purchase(ids[0], 5)], SETTINGS).flags
    assert list(store.flags()) == flags
    assert [flag.purchase.user for flag in flags] == ids[:1]
    assert sorted(store.friends(ids[:1])[ids[0]]) == sorted(ids[2:])


def test_reset_leaves_an_empty_store_that_works(store):
    put(store, day(1), SETTINGS, marks={"a": "1"}, parameters=Parameters(2, 5))
    store.reset()
    assert (store.head(), tuple(store.counts()), store.marks(["a"])) == (Head(), (0,) * 4, {})
    assert put(store, day(0), SETTINGS).flags == put(open_store("networkx"), day(0), SETTINGS).flags
