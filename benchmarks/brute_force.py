"""The rule done the slow way, for generated logs. It shares no code with market-graph."""

import heapq
import json
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, islice
from math import floor, isqrt

from benchmarks.workloads import Logs, Shape

Event = dict[str, str]


def history_of(logs: Logs) -> Iterator[Event]:
    with logs.batch.open() as lines:
        yield from map(json.loads, islice(lines, 1, None))


def cents(purchase: Event) -> int:
    return int(purchase["amount"].replace(".", ""))


class BruteForce:
    """Generated timestamps all have one format, so they are compared as text."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.arrivals = 0
        self.friends: defaultdict[str, set[str]] = defaultdict(set)
        self.purchases: defaultdict[str, list[tuple[str, int, int]]] = defaultdict(list)
        self._decided: dict[tuple[str, str], str] = {}

    def add(self, event: Event) -> None:
        self.arrivals += 1
        time = event["timestamp"]
        if event["event_type"] == "purchase":
            self.purchases[event["id"]].append((time, self.arrivals, cents(event)))
            return
        one, other = sorted((event["id1"], event["id2"]))
        if time >= self._decided.get((one, other), ""):
            self._decided[one, other] = time
            if event["event_type"] == "befriend":
                self.friends[one].add(other)
                self.friends[other].add(one)
            else:
                self.friends[one].discard(other)
                self.friends[other].discard(one)

    def window(self, buyer: str) -> list[int]:
        """In cents, latest first."""
        network, ring = {buyer}, {buyer}
        for _ in range(self.shape.degree):
            ring = {friend for user in ring for friend in self.friends[user]} - network
            network |= ring
        bought = chain.from_iterable(self.purchases[user] for user in network - {buyer})
        return [amount for _, _, amount in heapq.nlargest(self.shape.tracked, bought)]


def verdict(amount: int, window: list[int]) -> tuple[str, str] | None:
    """The mean and sd to print, if the amount is flagged."""
    if len(window) < 2:
        return None
    mean = Fraction(sum(window), len(window))
    variance = Fraction(sum(each * each for each in window), len(window)) - mean**2
    if amount <= mean or (amount - mean) ** 2 <= 9 * variance:
        return None
    return _money(floor(mean)), _money(isqrt(floor(variance)))


def _money(amount: int) -> str:
    return f"{amount // 100}.{amount % 100:02}"
