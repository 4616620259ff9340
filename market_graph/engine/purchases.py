"""Every purchase, in one log in order of arrival, and in a chain for each buyer, latest first."""

from random import Random
from typing import Final

from librt.vecs import append, extend, vec
from mypy_extensions import i32, i64

from market_graph.engine.heap import Heap

NONE: Final = -1
UNSORTED: Final = 1 << 62

_SAMPLE: Final = 1_000  # purchases that decide where a log is cut


class Purchases:
    """A purchase is its index in the log."""

    def __init__(self, capacity: i64 = 0) -> None:
        self.reach: i64 = 1 << 62  # how far back a chain must go; sorting one cuts it there
        self.buyers = vec[i32](capacity=capacity)
        self.times = vec[i64](capacity=capacity)
        self.amounts = vec[i64](capacity=capacity)
        self.arrivals = vec[i64](capacity=capacity)
        self.earlier = vec[i32](capacity=capacity)  # the next purchase in the buyer's chain
        self.late = vec[bool](capacity=capacity)  # whether one before it in the log outranks it
        self.in_order = True  # none is late, so the log alone ranks them
        # Two cells a user: the head of their chain, and its timestamp or UNSORTED.
        self.heads = vec[i64]()
        self.trimmed = False  # whether purchases below the floor are missing
        self._floor_time: i64 = -UNSORTED
        self._floor_arrival: i64 = 0
        self._top_time: i64 = -UNSORTED
        self._top_arrival: i64 = 0
        self._heap = Heap()
        self._touched: i64 = 0

    def count(self) -> i64:
        return len(self.buyers)

    def make_room(self, users: i64) -> None:
        self.heads = extend(self.heads, vec[i64]([NONE] * (2 * users - len(self.heads))))

    def prefetch(self, buyers: vec[i32], start: i64, stop: i64) -> None:
        """As `Friendships.prefetch`."""
        touched: i64 = 0
        for at in range(start, stop):
            touched ^= self.heads[2 * i64(buyers[at])]
        self._touched = touched

    def add(self, buyer: i64, time: i64, amount: i64, arrival: i64) -> bool:
        """False if the purchase is below the floor, and so is left out."""
        if _is_before(time, arrival, self._floor_time, self._floor_arrival):
            return False
        head, head_time = self.heads[2 * buyer], self.heads[2 * buyer + 1]
        late = _is_before(time, arrival, self._top_time, self._top_arrival)
        if late:
            self.in_order = False
        else:
            self._top_time, self._top_arrival = time, arrival
        # A chain is put in order only when it is next read, so no order of arrival is slow.
        unsorted = head_time == UNSORTED or (late and head != NONE and time <= head_time)
        self.heads[2 * buyer] = len(self.buyers)
        self.heads[2 * buyer + 1] = i64(UNSORTED) if unsorted else time
        self.buyers = append(self.buyers, i32(buyer))
        self.times = append(self.times, time)
        self.amounts = append(self.amounts, amount)
        self.arrivals = append(self.arrivals, arrival)
        self.earlier = append(self.earlier, i32(head))
        self.late = append(self.late, late)
        return True

    def latest(self, count: int) -> "Purchases":
        """A log of about so many of the latest purchases, which takes in none that is earlier."""
        sample = Random(0).sample(range(self.count()), min(_SAMPLE, self.count()))
        ranks = sorted((self.times[at], self.arrivals[at]) for at in sample)
        kept = Purchases(count + count // 4)  # with room to grow until it is cut again
        kept.make_room(len(self.heads) // 2)
        kept._floor_time, kept._floor_arrival = ranks[-1 - count * len(ranks) // self.count()]
        kept.reach, kept.trimmed = self.reach, True
        for at in range(self.count()):
            kept.add(i64(self.buyers[at]), self.times[at], self.amounts[at], self.arrivals[at])
        return kept

    def rank(self, purchase: i64) -> i64:
        """What a heap orders by. The index spares a read from memory, where it will do."""
        return purchase if self.in_order else self.times[purchase]

    def sort_chain(self, buyer: i64) -> None:
        heap = self._heap
        heap.start(self.arrivals)
        purchase = self.heads[2 * buyer]
        while purchase != NONE:
            heap.push(self.times[purchase], purchase)
            purchase = i64(self.earlier[purchase])
        purchase = heap.pop()
        self.heads[2 * buyer], self.heads[2 * buyer + 1] = purchase, self.times[purchase]
        for _kept in range(min(heap.size, self.reach)):
            following = heap.pop()
            self.earlier[purchase] = i32(following)
            purchase = following
        self.earlier[purchase] = NONE

    def of(self, buyer: i64) -> list[int]:
        """All of a buyer's purchases, in order of arrival."""
        return [at for at in range(len(self.buyers)) if i64(self.buyers[at]) == buyer]


def _is_before(time: i64, arrival: i64, other_time: i64, other_arrival: i64) -> bool:
    return time < other_time or (time == other_time and arrival < other_arrival)
