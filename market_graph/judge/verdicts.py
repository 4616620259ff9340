"""Windows to flags. Compiled."""

from collections.abc import Iterable
from typing import TypeAlias

from librt.vecs import vec
from mypy_extensions import i64

from market_graph.events import Events
from market_graph.flag import Flag, Purchase
from market_graph.judge.rule import Judge
from market_graph.settings import Rule

Windows: TypeAlias = "Iterable[tuple[int, vec[i64]]]"
"""The places of purchases among some events, in any order, each with the amounts of its window."""


def find_flags(first: int, events: Events, windows: Windows, rule: Rule) -> list[Flag]:
    """Judge `events`, whose sequence numbers start at `first`."""
    judge, flags = Judge(rule), []
    for index, window in windows:
        baseline = judge.baseline(window)
        if baseline is not None and judge.flags(events.values[index], baseline):
            event = events.row(index)
            purchase = Purchase(first + index, event.user, event.micros, event.units)
            flags.append(Flag(purchase, baseline.mean, baseline.sd, line_text(events, index)))
    return sorted(flags, key=lambda flag: flag.purchase.id)


def line_text(events: Events, index: int) -> str:
    return events.lines[index].decode().strip()
