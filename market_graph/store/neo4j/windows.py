"""Two ways to fetch windows, and the choice between them by estimated cost."""

from collections.abc import Callable, Iterator

from librt.vecs import vec
from mypy_extensions import i64

from market_graph.events import PURCHASE, Events
from market_graph.judge.verdicts import Windows
from market_graph.settings import Settings
from market_graph.store.base import Counts
from market_graph.store.neo4j.connection import Connection
from market_graph.store.neo4j.replica import Replica

# Rough costs in microseconds. Only their ratios matter.
_EXPAND = 0.8  # a member of one purchase's network
_SEEK = 8.0  # one member's purchases
_FETCH = 3.0  # a friendship or a purchase, into the replica
_FEW = 50  # purchases; so short a batch is live traffic, which must not wait for a replica to load


class WindowFetcher:
    def __init__(
        self,
        connection: Connection,
        counts: Callable[[], Counts],
        events_between: Callable[[int, int], Iterator[Events]],
    ) -> None:
        self._connection, self._counts, self._events_between = connection, counts, events_between
        self.forget()

    def forget(self) -> None:
        self._replica: Replica | None = None
        self._spent = 0.0  # on single windows, since there last was a replica

    def windows(self, first: int, events: Events, settings: Settings) -> Windows:
        if self._replica_pays(first, events, settings):
            return self.batch_by_batch(first, events, settings)
        return self.purchase_by_purchase(first, events, settings)

    def purchase_by_purchase(self, first: int, events: Events, settings: Settings) -> Windows:
        rows = enumerate(events.rows(), first)
        purchases = [(event.user, seq) for seq, event in rows if event.kind == PURCHASE]
        size = max(min(100, 20_000 // settings.tracked), 1)
        options = {"degree": settings.degree, "tracked": settings.tracked, "described": False}
        for seq, window in self._connection.read_each(
            "windows", "purchases", purchases, size, **options
        ):
            yield seq - first, vec[i64](window)

    def batch_by_batch(self, first: int, events: Events, settings: Settings) -> Windows:
        replica = self._usable(first, settings) or Replica(self._connection, first, settings)
        self.forget()  # a replica that fails half way must not be used again
        for missed in self._events_between(replica.next, first):
            replica.catch_up(missed)
        yield from replica.windows(events, settings)
        self._replica = None if replica.worn else replica

    def _usable(self, first: int, settings: Settings) -> Replica | None:
        replica = self._replica
        if replica and (replica.degree, replica.tracked) == (settings.degree, settings.tracked):
            return replica if 0 <= first - replica.next <= 100_000 else None
        return None

    def _replica_pays(self, first: int, events: Events, settings: Settings) -> bool:
        """Rent single windows until they would have paid for a replica, then buy one."""
        purchases = events.count(PURCHASE)
        if purchases < _FEW:
            return False
        if self._usable(first, settings):
            return True
        counts = self._counts()
        friends = 2 * counts.friendships / counts.users
        network = min(counts.users, (friends + 1) ** min(settings.degree, 20))
        bought = min(settings.tracked, counts.purchases / counts.users)
        window = min(settings.tracked, network * bought)
        self._spent += purchases * (network * _EXPAND + (window + 1) * _SEEK)
        members = min(counts.users, len(events) * network)
        return self._spent > members * (2 * _SEEK + (friends + bought) * _FETCH)
