"""Posted lines into the store, by one thread. Requests that wait together share a batch."""

import json
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import UTC, datetime
from hashlib import sha256
from threading import Condition, Thread
from typing import NamedTuple

from market_graph.errors import BadLine, MarketGraphError, StoreError
from market_graph.events import Events
from market_graph.flag import Flag
from market_graph.live.http.metrics import Metrics
from market_graph.live.worker import ROUNDS, Worker, count_lines
from market_graph.pipeline.commit import Committed, commit, settle
from market_graph.read.blocks import MOST_BYTES
from market_graph.store.batch import Batch, Head

_MOST_WAITING = 16 * MOST_BYTES


class TooLargeError(MarketGraphError):
    """A request would not fit in one batch, so it could not be stored whole or not at all."""


class KeyReusedError(MarketGraphError):
    """An idempotency key has come before, with another body."""


class BusyError(MarketGraphError):
    """Requests are arriving faster than the store takes them."""


class Answer(NamedTuple):
    events: int
    first: int  # the sequence number of the first event
    flags: Sequence[Flag]
    rejects: Sequence[BadLine]
    repeated: bool


class _Receipt(NamedTuple):
    """Where a request went. Kept under its key, it is enough to give the same answer again."""

    digest: str
    batch: int
    first: int
    events: int
    first_reject: int
    rejects: int


@dataclass
class _Request:
    body: bytes
    lines: int
    key: str | None
    answer: Future[Answer] = field(default_factory=Future)
    receipt: _Receipt = field(init=False)
    repeated: bool = False

    @property
    def mark(self) -> str:
        return f"http:{self.key}" if self.key else ""

    @property
    def digest(self) -> str:
        return sha256(self.body).hexdigest()[:32] if self.key else ""


class Intake(Thread):
    def __init__(self, worker: Worker, metrics: Metrics) -> None:
        super().__init__(name="intake", daemon=True)
        self._worker, self._metrics = worker, metrics
        self._waiting: deque[_Request] = deque()
        self._waiting_bytes = 0
        self._changed = Condition()
        self._closing = False

    def post(self, body: bytes, key: str | None = None) -> Future[Answer]:
        """The answer comes once the events, their flags and the bad lines are all committed."""
        request = _Request(body, count_lines(body), key)
        if request.lines > self._worker.most_lines:
            raise TooLargeError(
                f"the body is past the limit of {self._worker.most_lines:,} lines; send it in parts"
            )
        request.answer.set_running_or_notify_cancel()  # a client that leaves cancels nothing
        with self._changed:
            if self._waiting_bytes > _MOST_WAITING:
                raise BusyError("too much is waiting for the store; nothing was stored")
            self._waiting.append(request)
            self._waiting_bytes += len(body)
            self._changed.notify()
        return request.answer

    def close(self) -> None:
        """Answer whatever is waiting, and stop."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self.join()

    def run(self) -> None:
        while self._waiting or not self._closing:
            if requests := self._gather():
                self._commit(requests)
            elif not self._closing:
                self._finish_for_the_dead()

    def _gather(self) -> list[_Request]:
        requests: list[_Request] = []
        lines = size = 0
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closing, ROUNDS)
            while self._waiting:
                lines, size = lines + self._waiting[0].lines, size + len(self._waiting[0].body)
                if requests and (lines > self._worker.batch_size or size > MOST_BYTES):
                    break
                requests.append(self._waiting.popleft())
                self._waiting_bytes -= len(requests[-1].body)
        return requests

    def _commit(self, requests: list[_Request]) -> None:
        try:
            with self._metrics.batch_seconds.time():
                committed = commit(self._worker.store, lambda head: self._batch(head, requests))
            self._metrics.count(committed)
            for request in requests:
                if request.repeated:
                    self._answer_again(request)
                else:
                    request.answer.set_result(_answer(request, committed))
        except Exception as error:  # each request gets it, and the thread lives on
            self._fail(requests, error)

    def _fail(self, requests: list[_Request], error: Exception) -> None:
        if isinstance(error, StoreError):
            self._worker.on_notice(str(error))
        for request in requests:
            if not request.answer.done():
                request.answer.set_exception(error)

    def _batch(self, head: Head, requests: list[_Request]) -> Batch:
        stored = self._worker.store.marks({request.mark for request in requests if request.key})
        events, rejects, marks = Events(), list[BadLine](), dict[str, str]()
        source = f"POST {datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
        for request in requests:
            earlier = stored.get(request.mark) or marks.get(request.mark)
            request.repeated = bool(earlier)
            if earlier:
                request.receipt = _Receipt(*json.loads(earlier))
                continue
            good, bad = self._worker.read(f"{source} {request.key or ''}".rstrip(), request.body)
            first = head.events + len(events) + 1
            request.receipt = _Receipt(
                request.digest, head.batches + 1, first, len(good), len(rejects), len(bad)
            )
            if request.key:
                marks[request.mark] = json.dumps(request.receipt)
            events.extend(good)
            rejects += bad
        settings = self._worker.settings if events else None
        return Batch(events, settings, rejects=rejects, marks=marks)

    def _answer_again(self, request: _Request) -> None:
        store, receipt = self._worker.store, request.receipt
        if receipt.digest != request.digest:
            refusal = "this Idempotency-Key came before with another body; nothing was stored"
            request.answer.set_exception(KeyReusedError(refusal))
            return
        flags = list(store.flags(receipt.first, receipt.first + receipt.events - 1))
        batch = next(store.batches(receipt.batch)) if receipt.rejects else Batch(Events())
        request.answer.set_result(_answer(request, Committed(batch, flags)))

    def _finish_for_the_dead(self) -> None:
        store = self._worker.store
        try:
            if store.head().unjudged:
                with store.transaction():
                    settle(store)
        except Exception as error:
            if self._waiting:  # they have sat through the retries, and need not do so again
                self._fail(self._gather(), error)


def _answer(request: _Request, committed: Committed) -> Answer:
    receipt, flags = request.receipt, committed.flags
    start, stop = (
        bisect_left(flags, id, key=lambda flag: flag.purchase.id)
        for id in (receipt.first, receipt.first + receipt.events)
    )
    rejects = committed.batch.rejects[receipt.first_reject : receipt.first_reject + receipt.rejects]
    return Answer(receipt.events, receipt.first, flags[start:stop], rejects, request.repeated)
