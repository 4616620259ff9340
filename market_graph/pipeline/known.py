"""The stored logs that a new log could repeat, as fingerprints of their events."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from librt.vecs import extend, vec
from mypy_extensions import i64

from market_graph.engine.fingerprints import fingerprints
from market_graph.read.spool import Spool
from market_graph.settings import Settings
from market_graph.store.base import Store
from market_graph.store.batch import Batch, Place

FEW = 3  # equal events that are a coincidence even in a short log


class Stored(NamedTuple):
    """Events `start` to `stop` of a log, which the store holds from sequence number `first`."""

    start: int
    stop: int
    first: int
    settings: Settings | None


@dataclass
class KnownLog:
    """As much of the beginning of a stored log as was read. `end` is where all of it ends."""

    end: Place
    history: bool
    prints: "vec[i64]" = field(default_factory=vec[i64])
    spans: list[Stored] = field(default_factory=list)

    @cached_property
    def distinctive(self) -> bool:
        """Whether a second copy in one file must be a join, and not a burst of equal purchases."""
        return self.end.ends and len(set(self.prints[:1000])) > FEW

    def stored(self, start: int, length: int) -> list[Stored]:
        """This log's first `length` events, as found at `start` in another."""
        return [
            span._replace(start=start + span.start, stop=start + min(span.stop, length))
            for span in self.spans
            if span.start < length
        ]


class Known:
    """Equal events have equal timestamps, so only batches of the new log's period are read."""

    def __init__(self, store: Store, period: tuple[int, int]) -> None:
        self.logs: dict[int, KnownLog] = {}
        self.others: list[vec[i64]] = []  # live traffic, and the middle of logs
        for batch in store.batches_during(*period):
            if batch.place and batch.place.offset == 0 and batch.events:
                end = end_of(store.last_batch_of(batch.place.log))
                self.logs[batch.place.log] = KnownLog(end, history=batch.settings is None)
            log = batch.place and self.logs.get(batch.place.log)
            if log and batch.place and batch.place.offset == len(log.prints):
                start = len(log.prints)
                log.prints = extend(log.prints, fingerprints(batch.events))
                log.spans.append(Stored(start, len(log.prints), batch.first, batch.settings))
            elif batch.events:
                self.others.append(fingerprints(batch.events))


def end_of(batch: Batch) -> Place:
    """The place of the batch that would continue this one's log."""
    assert batch.place
    return batch.place._replace(offset=batch.place.offset + len(batch.events))


def prints_of(spool: Spool) -> "vec[i64]":
    prints = vec[i64]()
    for events in spool.batches(0, spool.size, 50_000):
        prints = extend(prints, fingerprints(events))
    return prints
