"""Windows batch by batch: fetch the networks that a batch needs once, and replay it on the engine.

Every event since the replica's birth is replayed, so the next batch fetches only the users that it
newly reaches. Between batches a replica does not grow: its earliest purchases make way.
"""

import ctypes
from collections.abc import Iterable
from contextlib import suppress

from market_graph.engine.engine import Engine
from market_graph.events import BEFRIEND, PURCHASE, Events
from market_graph.judge.verdicts import Windows
from market_graph.settings import Settings
from market_graph.store.neo4j.connection import Connection

_USERS_A_READ = 1_000
_PURCHASES_A_READ = 50_000

# In bytes.
_LEAST_ROOM = 24 << 20
_USER = 200
_FRIENDSHIP = 16
_PURCHASE = 33

_MOST_GRAPH = 7 / 8  # of the room
_KEPT = 7 / 8  # of the purchases that fit, so that the next batches need no trim


class Replica:
    def __init__(self, connection: Connection, birth: int, settings: Settings) -> None:
        self._connection, self._birth = connection, birth
        self.degree, self.tracked = settings.degree, settings.tracked
        self.next = birth
        self.trimmed = False  # if so, a window of fewer than T purchases may lack some
        self._engine = Engine()
        self._rings: dict[str, int] = {}  # how many rings around each user have been fetched
        self._room = 0

    def trim(self) -> bool:
        """Fit the room, which is fixed after the first batch. False if the graph outgrows it."""
        users, friendships, purchases = self._engine.counts()
        graph = users * _USER + friendships * _FRIENDSHIP
        self._room = self._room or max(2 * graph, _LEAST_ROOM)
        if graph > self._room * _MOST_GRAPH:
            return False
        self._engine.forget_friend_events()
        most = (self._room - graph) // _PURCHASE
        if purchases > most:
            self._engine.keep_latest(int(most * _KEPT))
            self.trimmed = True
            _return_freed_memory()
        return True

    def catch_up(self, events: Events) -> None:
        """Apply the next events, which were judged elsewhere."""
        events = self._without_stale(events)
        self._reach(events.ids_in(BEFRIEND), self.degree - 1)
        self._engine.add(self.next, events)
        self.next += len(events)

    def windows(self, events: Events, settings: Settings) -> Windows:
        """Replay the next events."""
        events = self._without_stale(events)
        self._reach(events.ids_in(PURCHASE), self.degree)
        self._reach(events.ids_in(BEFRIEND), self.degree - 1)
        yield from self._engine.replay(self.next, events, settings)
        self.next += len(events)

    def _without_stale(self, events: Events) -> Events:
        """The graph decided which friend events count. The rest become harmless self-befriends."""
        last = self.next + len(events) - 1
        events = events.cut(0, len(events))
        for (seq,) in self._connection.read("stale_events", first=self.next, last=last):
            if self.next <= seq <= last:
                events.values[seq - self.next] = events.users[seq - self.next]
        return events

    def _reach(self, ring: Iterable[str], rings: int) -> None:
        """Fetch everyone within `rings` friendships of these users, with their purchases."""
        new = []
        for left in range(rings, -1, -1):
            ring = [user for user in ring if self._rings.get(user, -1) < left]
            new += [user for user in ring if user not in self._rings]
            if left:
                self._fetch_friends([user for user in ring if self._rings.get(user, 0) == 0])
            self._rings.update(dict.fromkeys(ring, left))
            ring = (
                {friend for user in ring for friend in self._engine.friends(user)} if left else ()
            )
        self._fetch_purchases(new)

    def _fetch_friends(self, users: list[str]) -> None:
        for user, friends in self._connection.read_each(
            "friends", "users", sorted(users), _USERS_A_READ, before=self.next
        ):
            self._engine.add_past_friends(user, friends)

    def _fetch_purchases(self, users: list[str]) -> None:
        """Those from before the replica's birth: the rest have been replayed."""
        size = max(min(_USERS_A_READ, _PURCHASES_A_READ // self.tracked), 20)
        for user, purchases in self._connection.read_each(
            "latest_purchases",
            "users",
            sorted(users),
            size,
            before=self._birth,
            tracked=self.tracked,
        ):
            self._engine.add_past_purchases(user, purchases)


def _return_freed_memory() -> None:
    """glibc keeps what is freed until it is asked, and friend lists could not use it there."""
    with suppress(AttributeError, TypeError):  # another C library
        ctypes.CDLL(None).malloc_trim(0)
