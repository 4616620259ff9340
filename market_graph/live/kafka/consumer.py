"""The consumer's loop. In each turn it delivers what the last batch gave, then commits the next.

So at most one batch is ever undelivered, the store says which, and any worker can deliver it.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field

from market_graph.errors import BadLine, StoreError
from market_graph.events import Events
from market_graph.live.kafka.cluster import Cluster, KafkaFault, Topic, Unavailable
from market_graph.live.kafka.inbox import Adrift, Inbox
from market_graph.live.kafka.messages import read_messages
from market_graph.live.kafka.outbox import Outbox
from market_graph.live.kafka.progress import Progress, resume, stored_progress
from market_graph.live.worker import ROUNDS, Worker
from market_graph.pipeline.commit import Committed, commit, settle
from market_graph.pipeline.summary import Summary
from market_graph.store.batch import Batch, Head

_POLL = 0.1  # seconds between looks at whether to stop
_IN_TURN = 2.0  # how long other writers are held up for a delivery


class _Undelivered(Adrift):
    """The brokers are slow, so the turn is given up until they have caught up."""


def consume(
    worker: Worker,
    cluster: Cluster,
    topic: str,
    *,
    flags_topic: str | None = None,
    rejects_topic: str | None = None,
    skip_lost: bool = False,
    drain: bool = False,
    stopping: Callable[[], bool] = lambda: False,
) -> Summary:
    """Judge a topic's events until `stopping()`, or with `drain` until none is left.

    Messages that Kafka no longer has are a `KafkaFault`, or with `skip_lost` a reject.
    """
    outputs = flags_topic or f"{topic}-flags", rejects_topic or f"{topic}-rejects"
    if topic in outputs:
        raise KafkaFault(f"{topic} is the events' topic; flags and rejects need others")
    cluster.topic(topic)
    summary = Summary(settings=worker.settings)
    with closing(Outbox(cluster, *outputs)) as outbox:
        worker.on_notice(f"consuming {topic} into {worker}; flags go to {outputs[0]}")
        while not stopping():
            try:
                run = _Run(worker, cluster, cluster.topic(topic), outbox, summary)
                run.until(stopping, drain, skip_lost)
                break
            except (StoreError, Unavailable) as error:
                worker.on_notice(f"{error}; trying again")
                time.sleep(ROUNDS)
            except Adrift:
                time.sleep(_POLL)
    return summary


@dataclass
class _Run:
    """Lasts until something goes wrong. The next one starts from what the store says."""

    worker: Worker
    cluster: Cluster
    topic: Topic
    outbox: Outbox
    summary: Summary
    _inbox: Inbox = field(init=False)
    _known: Progress = field(init=False)  # as of `_head`
    _planned: Progress = field(init=False)  # once the batch in hand is committed
    _head: Head | None = None
    _own: Committed | None = None  # the last batch committed here
    _sent: int = 0  # the last batch given to the outbox
    _owing: bool = True  # whether there may be something to deliver, or to mark as delivered

    def until(self, stopping: Callable[[], bool], drain: bool, skip_lost: bool) -> None:
        store, changed, due = self.worker.store, self.cluster.watch(self.topic), 0.0
        self._start(skip_lost)
        self._inbox = Inbox(self.cluster, self.topic, self._known.offsets, self.worker.batch_size)
        with closing(self._inbox) as inbox:
            while not stopping() and not (drain and inbox.drained and not self._owing):
                inbox.gather(0 if self._owing else _POLL)
                if (self._owing or inbox.ready) and self.outbox.delivered(_POLL):
                    self._take_turn(more=True)
                if time.monotonic() > due:
                    due = time.monotonic() + ROUNDS
                    if changed():
                        raise Adrift
                    self._owing |= store.head() != self._head
                    inbox.show_progress()
            if self._owing:
                self._take_turn(more=False)
            inbox.show_progress()

    def _start(self, skip_lost: bool) -> None:
        """Check the store's offsets against the topic's, and mark where a new topic starts."""
        store = self.worker.store
        self._known = stored_progress(store, self.topic)
        extents = self.cluster.extents(self.topic)
        start, losses = resume(self._known, self.topic, extents)
        if start == self._known:
            return
        if stored_progress(store, self.topic) != self._known:  # another worker has moved on
            raise Adrift
        if losses and not skip_lost:
            advice = "give --skip-lost to go on with what the topic has now"
            raise self.cluster.fault(f"{losses[0].source}: {losses[0].cause}; {advice}")

        def prepare(head: Head) -> Batch:
            if stored_progress(store, self.topic) != self._known:
                raise Adrift
            self._deliver()
            return self._batch(head, Events(), losses, start)

        self._commit(prepare)
        for loss in losses:
            self.worker.on_notice(f"{loss.source}: {loss.cause}; going on")

    def _take_turn(self, more: bool) -> None:
        store = self.worker.store
        with store.transaction(), suppress(_Undelivered):
            self._catch_up(settle(store))
            if self._owing or (more and self._inbox.ready):
                self._commit(lambda head: self._next_batch(head, more))
                self._inbox.drop_before(self._known.offsets)

    def _catch_up(self, head: Head) -> None:
        """Drop what other workers have stored, and deliver what the topic's last batch gave."""
        if head != self._head:
            known = stored_progress(self.worker.store, self.topic)
            behind = any(map(int.__lt__, known.offsets, self._known.offsets))
            if behind or known.topic_id != self.topic.id:  # the store was reset
                raise Adrift
            self._head, self._known = head, known
            self._inbox.drop_before(known.offsets)
        self._deliver()

    def _deliver(self) -> None:
        if not (number := self._known.unsent):
            self._owing = False
        elif number != self._sent:
            committed = self._committed(number)
            self.outbox.send(committed)
            self._sent, self._owing = number, _gave_something(committed)
        if not self.outbox.delivered(_IN_TURN):
            raise _Undelivered

    def _committed(self, number: int) -> Committed:
        if self._own and self._own.batch.number == number:
            return self._own
        batch = next(self.worker.store.batches(number))
        return Committed(batch, list(self.worker.store.flags(batch.first, batch.last)))

    def _next_batch(self, head: Head, more: bool) -> Batch:
        self._catch_up(head)
        messages = self._inbox.batch() if more else []
        events, rejects = read_messages(self.worker, messages)
        offsets = self._inbox.offsets_after(messages)
        return self._batch(head, events, rejects, self._known._replace(offsets=offsets))

    def _batch(
        self, head: Head, events: Events, rejects: Sequence[BadLine], progress: Progress
    ) -> Batch:
        self._planned = progress._replace(unsent=head.batches + 1 if events or rejects else 0)
        marks = self._planned.marks(self.topic, self._known)
        return Batch(events, self.worker.settings if events else None, rejects=rejects, marks=marks)

    def _commit(self, prepare: Callable[[Head], Batch]) -> None:
        batch, flags = self._own = commit(self.worker.store, prepare)
        self._head = self._head and self._head.after(batch)._replace(unjudged=False)
        self._known, self._owing = self._planned, _gave_something(self._own)
        self.summary.add(Summary(len(batch.events), flags=len(flags), rejects=len(batch.rejects)))


def _gave_something(committed: Committed) -> bool:
    return bool(committed.flags or committed.batch.rejects)
