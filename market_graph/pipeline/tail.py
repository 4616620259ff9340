"""A growing log or a live pipe into a store, answering each line as it arrives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, groupby

from market_graph.errors import BadLine, StoreError
from market_graph.events import Events
from market_graph.flag import Flag
from market_graph.pipeline.commit import commit, settle
from market_graph.pipeline.feed import Feed
from market_graph.pipeline.known import end_of
from market_graph.pipeline.plan import from_event, plan_log
from market_graph.pipeline.summary import OnFlags, Summary
from market_graph.read.blocks import MOST_BYTES, Block, StrPath, source_name
from market_graph.read.follow import follow, is_pipe
from market_graph.read.reader import Reader
from market_graph.read.spool import Spool
from market_graph.settings import UNSET, Parameters, Rule, Settings
from market_graph.store.base import Store
from market_graph.store.batch import Batch, Head, Place

_MOST_REJECTS = 10_000


@dataclass
class Tail:
    """What a file holds when it is first met is a log like any other, and may be partly stored.

    From its first new event on, and in a pipe from the start, nothing counts as a repeat.
    """

    store: Store
    given: Parameters
    rule: Rule
    batch_size: int
    on_flags: OnFlags
    as_new: bool
    summary: Summary = field(default_factory=Summary)
    _bad: list[BadLine] = field(default_factory=list)
    _place: Place | None = None  # where the file goes on, once that is known
    _stored: Parameters = UNSET
    _last: int = 0  # the number of the last batch committed here

    def run(self, log: StrPath, stopping: Callable[[], bool]) -> Summary:
        self._stored, pipe = self.store.head().parameters, is_pipe(log)
        for blocks in _files(follow(log, stopping)):
            reader = Reader(
                source_name(log), self._bad.append, assumed=self._stored.without(self.given)
            )
            if not pipe:
                self._catch_up(reader, blocks)
            self._keep_up(reader, blocks)
        return self.summary

    def _catch_up(self, reader: Reader, blocks: Iterator[bytes]) -> None:
        """Compare the file with the store each time it rests, until it holds something new."""
        self._place, fed = None, 0
        with Spool(reader) as spool:
            for block in chain(blocks, [b""]):
                spool.add(reader.read(block))
                if not block and spool.size > fed:
                    self._feed(spool, fed)
                    fed = spool.size
                if not block and self._bad:
                    kept = set(self.store.rejects())  # by an earlier run over the same lines
                    self._bad[:] = [bad for bad in self._bad if bad not in kept]
                    self._commit(Events(), None)
                if self._place:
                    return

    def _feed(self, spool: Spool, start: int) -> None:
        with self.store.turn():
            head, settings = settle(self.store), self._settings(spool.reader)
            plan = plan_log(self.store, spool, history=False, as_new=self.as_new)
            feed = Feed(self.store, head, settings, UNSET, self.batch_size, growing=True)
            flags: list[Flag] = []
            feed.on_flags = flags.extend
            self.summary.add(feed.run(spool, from_event(plan, start)))
        self._place = feed.end
        if flags:  # told only now that they are committed
            self.on_flags(flags)

    def _keep_up(self, reader: Reader, blocks: Iterator[bytes]) -> None:
        """Gather lines for as long as more are waiting."""
        events, size = Events(), 0
        for block in chain(blocks, [b""]):
            events.extend(reader.read(block))
            size += len(block)
            full = len(events) >= self.batch_size or len(self._bad) >= _MOST_REJECTS
            if not block or full or size >= MOST_BYTES:
                for start in range(0, len(events), self.batch_size):
                    self._commit(events.cut(start, start + self.batch_size), self._settings(reader))
                self._commit(Events(), None)
                events, size = Events(), 0

    def _commit(self, events: Events, settings: Settings | None) -> None:
        if not events and not self._bad:
            return
        batch = Batch(events, settings, UNSET, self._place if events else None, list(self._bad))
        batch, flags = commit(self.store, partial(self._still_ours, batch))
        self._last = batch.number
        self._place = end_of(batch) if batch.place else self._place
        self._bad.clear()
        self.summary.add(Summary(len(events), rejects=len(batch.rejects), settings=settings))
        self.summary.tell(flags, self.on_flags)

    def _still_ours(self, batch: Batch, head: Head) -> Batch:
        """Two writers that fed one file would each store its new lines."""
        place = batch.place if head.batches != self._last else None
        if place and end_of(self.store.last_batch_of(place.log)).offset != place.offset:
            raise StoreError(f"{self.store.name}: another writer is feeding the same log")
        return batch

    def _settings(self, reader: Reader) -> Settings:
        return (self.given | reader.parameters | self._stored).settings(self.rule)


def _files(blocks: Iterator[Block]) -> Iterator[Iterator[bytes]]:
    """The blocks of each file in turn."""
    opened = 0

    def file_of(block: Block) -> int:
        nonlocal opened
        opened += block.opens
        return opened

    for _, group in groupby(blocks, file_of):
        yield (block.data for block in group)
