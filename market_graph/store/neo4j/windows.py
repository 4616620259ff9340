"""Two ways to fetch windows, and the choice between them by estimated cost."""

from collections.abc import Callable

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
_LAG = 50  # batches of this size; a replica that has missed more is not worth catching up


class WindowFetcher:
    def __init__(
        self,
        connection: Connection,
        counts: Callable[[], Counts],
        events_between: Callable[[int, int], Events],
    ) -> None:
        self._connection, self._counts, self._events_between = connection, counts, events_between
        self.forget()

    def forget(self) -> None:
        self._replica: Replica | None = None
        self._rent = 0.0  # spent on single windows, since there last was a replica

    def windows(self, first: int, events: Events, settings: Settings) -> Windows:
        """Rent single windows until they would have paid for a replica, then buy one."""
        purchases = events.count(PURCHASE)
        if purchases < _FEW:
            return self.purchase_by_purchase(first, events, settings)
        if self._usable(first, events, settings):
            return self.batch_by_batch(first, events, settings)
        rent, price = self._costs(purchases, events, settings)
        self._rent += rent
        way = self.batch_by_batch if self._rent > price else self.purchase_by_purchase
        return way(first, events, settings)

    def purchase_by_purchase(self, first: int, events: Events, settings: Settings) -> Windows:
        return self._singly(events.places_of(PURCHASE), first, events, settings)

    def batch_by_batch(self, first: int, events: Events, settings: Settings) -> Windows:
        replica = self._usable(first, events, settings) or Replica(
            self._connection, first, settings
        )
        self.forget()  # a replica that fails half way must not be used again
        if replica.next < first:
            replica.catch_up(self._events_between(replica.next, first))
        short = []
        for place, window in replica.windows(events, settings):
            if replica.trimmed and len(window) < settings.tracked:
                short.append(place)
            else:
                yield place, window
        if len(short) >= _FEW and self._replica_pays(len(short), events, settings):
            del replica  # a new one is not trimmed, so its windows are whole
            wanted, again = set(short), self.batch_by_batch(first, events, settings)
            yield from ((place, window) for place, window in again if place in wanted)
        else:
            useful = 2 * len(short) <= events.count(PURCHASE)
            self._replica = replica if useful and replica.trim() else None
            yield from self._singly(short, first, events, settings)

    def _singly(self, places: list[int], first: int, events: Events, settings: Settings) -> Windows:
        purchases = [(events.row(place).user, first + place) for place in places]
        size = max(min(100, 20_000 // settings.tracked), 1)
        options = {"degree": settings.degree, "tracked": settings.tracked, "described": False}
        for seq, window in self._connection.read_each(
            "windows", "purchases", purchases, size, **options
        ):
            yield seq - first, vec[i64](window)

    def _usable(self, first: int, events: Events, settings: Settings) -> Replica | None:
        replica = self._replica
        if replica and (replica.degree, replica.tracked) == (settings.degree, settings.tracked):
            return (
                replica if 0 <= first - replica.next <= min(_LAG * len(events), 100_000) else None
            )
        return None

    def _replica_pays(self, purchases: int, events: Events, settings: Settings) -> bool:
        rent, price = self._costs(purchases, events, settings)
        return rent > price

    def _costs(self, purchases: int, events: Events, settings: Settings) -> tuple[float, float]:
        """Of so many single windows, and of a new replica for all of `events`."""
        counts = self._counts()
        friends = 2 * counts.friendships / counts.users
        network = min(counts.users, (friends + 1) ** min(settings.degree, 20))
        bought = min(settings.tracked, counts.purchases / counts.users)
        window = min(settings.tracked, network * bought)
        members = min(counts.users, len(events) * network)
        return (
            purchases * (network * _EXPAND + (window + 1) * _SEEK),
            members * (2 * _SEEK + (friends + bought) * _FETCH),
        )
