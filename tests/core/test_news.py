"""At D = 2 the engine clears purchases by what friends have heard of. It must never lose a flag."""

import random

import pytest

from market_graph import Rule
from market_graph.engine.engine import Engine
from market_graph.judge.verdicts import find_flags
from market_graph.settings import Settings
from tests.core.logs import befriend, purchase, read, unfriend, wild

SETTINGS = Settings(2, 2)


def flags(events, settings, with_bound=True):
    """The robust rule has no bound, so under it the engine gives every window."""
    replayed = settings if with_bound else settings._replace(rule=Rule("robust"))
    return find_flags(1, events, Engine().replay(1, events, replayed), settings.rule)


def flagged(lines):
    padded = [purchase("nobody", 1), *lines]  # the log's first purchase is never news
    return [flag.purchase.user for flag in flags(read(padded), SETTINGS)]


def bought(user, amount, at=0):
    return [purchase(user, amount, at)] * 2


@pytest.mark.parametrize("seed", range(60))
def test_random_logs_give_the_flags_of_whole_windows(seed):
    rng = random.Random(seed)
    events = read(wild(rng, 2000, rng.choice([4, 12, 60, 300])))
    settings = Settings(2, rng.choice([2, 3, 5, 20]), Rule(sigmas=rng.choice([0, 1, 3])))
    assert flags(events, settings) == flags(events, settings, with_bound=False)


def test_what_a_new_friend_had_bought_counts():
    lines = [befriend("a", "b"), *bought("b", 90), *bought("c", 1), befriend("b", "c")]
    assert flagged([*lines, purchase("a", 50)]) == ["a"]


def test_what_a_former_friend_bought_does_not():
    lines = [*bought("b", 1), befriend("a", "b"), befriend("b", "c"), *bought("c", 90)]
    assert flagged([*lines, unfriend("b", "c"), purchase("a", 50)]) == ["c", "c", "a"]


def test_a_purchase_too_late_for_the_window_does_not_count():
    lines = [*bought("b", 1, at=9), befriend("a", "b"), *bought("b", 90, at=5)]
    assert flagged([*lines, purchase("a", 50, at=9)]) == ["a"]


def test_what_a_hub_bought_counts_though_nobody_is_told():
    lines = [befriend("hub", str(number)) for number in range(1, 1100)]
    lines += [befriend("a", "1"), *bought("1", 90), *bought("hub", 1)]
    assert flagged([*lines, purchase("a", 50)]) == ["a"]


def test_events_that_are_not_judged_count():
    engine, last = Engine(), read([purchase("a", 50)])
    judged = read([purchase("nobody", 1), befriend("a", "b"), *bought("b", 90)])
    assert find_flags(1, judged, engine.replay(1, judged, SETTINGS), Rule()) == []
    engine.add(5, read([befriend("b", "new"), *bought("new", 1)]))
    assert len(find_flags(8, last, engine.replay(8, last, SETTINGS), Rule())) == 1
