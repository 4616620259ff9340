"""Sums over each user's purchases, for windows so long that they hold a network's whole history."""

from librt.vecs import extend, vec
from mypy_extensions import i64

from market_graph.engine.network import Search
from market_graph.engine.purchases import Purchases


class Totals:
    def __init__(self, purchases: Purchases) -> None:
        self._purchases = purchases
        self._summed: i64 = 0
        self._sums = vec[float]()  # three cells a user: count, total, squares

    def of(self, members: Search) -> tuple[float, float, float]:
        """The count, total and sum of squares of all purchases by a buyer's network."""
        self._catch_up(len(members.stamps))
        count = total = squares = 0.0
        sums = self._sums
        for at in range(1, members.size):
            cell = 3 * i64(members.found[at])
            count += sums[cell]
            total += sums[cell + 1]
            squares += sums[cell + 2]
        return count, total, squares

    def _catch_up(self, users: i64) -> None:
        if len(self._sums) < 3 * users:
            self._sums = extend(self._sums, vec[float]([0.0] * (3 * users - len(self._sums))))
        purchases = self._purchases
        for purchase in range(self._summed, purchases.count()):
            cell, amount = 3 * i64(purchases.buyers[purchase]), float(purchases.amounts[purchase])
            self._sums[cell] += 1
            self._sums[cell + 1] += amount
            self._sums[cell + 2] += amount * amount
        self._summed = purchases.count()
