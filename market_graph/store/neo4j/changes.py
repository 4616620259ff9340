"""What events change in the graph, as rows for the statements of append.cypher."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from neo4j import ManagedTransaction

from market_graph.events import BEFRIEND, PURCHASE, Event
from market_graph.store.base import Pair
from market_graph.store.batch import Batch
from market_graph.store.neo4j.connection import run
from market_graph.store.neo4j.queries import timestamp

# A friendship must end before the pair's next begins, and a repeat lands on the last of them.
_ORDER = (
    "end_friendships",
    "add_former_friendships",
    "add_friendships",
    "add_strangers",
    "repeat_events",
)


class _FriendEvent(NamedTuple):
    micros: int
    seq: int
    befriend: bool

    @property
    def columns(self) -> tuple[int, int, int]:
        return (*timestamp(self.micros), self.seq)


def ordered(one: str, other: str) -> Pair:
    return (one, other) if one < other else (other, one)


class Changes:
    def __init__(self, events: Iterable[tuple[int, Event]]) -> None:
        self._purchases: defaultdict[str, list[tuple[int, ...]]] = defaultdict(list)
        self._pairs: defaultdict[Pair, list[_FriendEvent]] = defaultdict(list)
        for seq, (kind, micros, user, other, units) in events:
            if kind == PURCHASE:
                self._purchases[user].append((*timestamp(micros), seq, units))
            else:
                self._pairs[ordered(user, other)].append(
                    _FriendEvent(micros, seq, kind == BEFRIEND)
                )

    def write(self, transaction: ManagedTransaction) -> list[int]:
        """Returns the sequence numbers of the friend events that were stale."""
        pairs = sorted(pair for pair in self._pairs if pair[0] != pair[1])
        found = run(transaction, "pair_states", pairs=pairs) if pairs else []
        states = {(one, other): (friends, micros) for one, other, friends, micros in found}
        rows: dict[str, list[object]] = {name: [] for name in _ORDER}
        stale = [seq for pair in pairs for seq in self._fold(pair, states.get(pair), rows)]

        if ids := sorted({id for pair in self._pairs for id in pair} - self._purchases.keys()):
            run(transaction, "add_users", ids=ids)
        if buyers := [(id, max(each), each) for id, each in sorted(self._purchases.items())]:
            run(transaction, "add_purchases", buyers=buyers)
        for name in _ORDER:
            if rows[name]:
                run(transaction, name, rows=rows[name])
        return stale

    def _fold(
        self, pair: Pair, state: tuple[bool, int] | None, rows: dict[str, list[object]]
    ) -> list[int]:
        """Turn one pair's events into rows, and return the stale ones."""
        friends, decided = state or (False, None)
        stored = decided  # the timestamp that the pair's last relationship shows
        began: _FriendEvent | None = None
        stale = []
        for event in self._pairs[pair]:
            if decided is not None and event.micros < decided:
                stale.append(event.seq)
                continue
            decided = event.micros
            if event.befriend == friends:
                continue
            friends, stored = event.befriend, event.micros
            if event.befriend:
                began = event
            elif began:
                rows["add_former_friendships"].append((*pair, *began.columns, *event.columns))
            else:
                rows["end_friendships"].append((*pair, *event.columns))
        if friends and began:
            rows["add_friendships"].append((*pair, *began.columns))
        if decided is not None and decided != stored:
            name = "add_strangers" if stored is None else "repeat_events"
            rows[name].append((*pair, *timestamp(decided)))
        return stale


def in_parts(batch: Batch, size: int) -> Iterator[Changes]:
    """A batch's changes by pair and then by buyer, `size` events at a time.

    Neo4j pays for each user that a transaction touches, and this way few touch the same one.
    """
    keys = [
        f"1{user}" if kind == PURCHASE else "0{}\0{}".format(*ordered(user, other))
        for kind, _, user, other, _ in batch.events.rows()
    ]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    for start in range(0, len(order), size):
        yield Changes(
            (batch.first + at, batch.events.row(at)) for at in order[start : start + size]
        )
