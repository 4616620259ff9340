"""The baseline: Neo4j used the obvious way, with one transaction for each event.

A purchase is judged by one query that expands D hops and sorts all that the network has bought.
It takes friend events in order of arrival, so it is right only for logs with no late ones.
"""

import json
import time
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from neo4j import Driver, Session

from benchmarks.brute_force import BruteForce, Event, cents, history_of, verdict
from benchmarks.measure import BenchmarkError
from benchmarks.workloads import Logs

# Every query starts from a user's id and goes on by relationships, so no other index would be used.
SCHEMA = "CREATE CONSTRAINT FOR (user:PlainUser) REQUIRE user.id IS UNIQUE"
BEFRIEND = """
MERGE (one:PlainUser {id: $id1})
MERGE (other:PlainUser {id: $id2})
MERGE (one)-[:PLAIN_FRIEND]-(other)
"""
UNFRIEND = """
MATCH (:PlainUser {id: $id1})-[friendship:PLAIN_FRIEND]-(:PlainUser {id: $id2})
DELETE friendship
"""
BUY = """
MERGE (buyer:PlainUser {id: $id})
CREATE (buyer)-[:PLAIN_BOUGHT]->(:PlainPurchase {time: $time, seq: $seq, cents: $cents})
"""
WINDOW = """
WITH buyer
MATCH (buyer)-[:PLAIN_FRIEND*1..%d]-(member)
WITH DISTINCT buyer, member WHERE member <> buyer
MATCH (member)-[:PLAIN_BOUGHT]->(purchase)
WITH purchase ORDER BY purchase.time DESC, purchase.seq DESC LIMIT $tracked
RETURN collect(purchase.cents)
"""
LOAD_USERS = "UNWIND $rows AS id CREATE (:PlainUser {id: id})"
LOAD_FRIENDSHIPS = """
UNWIND $rows AS row
MATCH (one:PlainUser {id: row[0]}), (other:PlainUser {id: row[1]})
CREATE (one)-[:PLAIN_FRIEND]->(other)
"""
LOAD_PURCHASES = """
UNWIND $rows AS row
MATCH (buyer:PlainUser {id: row[0]})
CREATE (buyer)-[:PLAIN_BOUGHT]->(:PlainPurchase {time: row[1], seq: row[2], cents: row[3]})
"""
LOAD_BATCH = 20_000

_Answer = tuple[list[int], tuple[str, str] | None]  # a window and its verdict


class Pace(NamedTuple):
    seconds: float
    events: int
    purchases: int

    @property
    def rate(self) -> float:
        return self.events / self.seconds


def ingest(driver: Driver, logs: Logs, sample: int) -> Pace:
    """Time the last `sample` events of the history, after as many to warm up."""
    history, sample = history_of(logs), min(sample, logs.shape.history // 2)
    with driver.session(database="neo4j") as session:
        plain = _Plain(session, logs, islice(history, logs.shape.history - 2 * sample))
        plain.feed(list(islice(history, sample)), judging=False)
        return plain.feed(list(history), judging=False)


def detect(driver: Driver, logs: Logs, sample: int) -> Pace:
    """Time `sample` events near the start of the stream, after as many to warm up."""
    sample = min(sample, logs.shape.stream // 2)
    with driver.session(database="neo4j") as session, logs.stream.open() as lines:
        plain, stream = _Plain(session, logs, history_of(logs)), map(json.loads, lines)
        plain.feed(list(islice(stream, sample)), judging=True)
        return plain.feed(list(islice(stream, sample)), judging=True)


class _Plain:
    """An empty database, bulk-loaded with a history that brute force also holds."""

    def __init__(self, session: Session, logs: Logs, history: Iterable[Event]) -> None:
        self._session, self._shape = session, logs.shape
        self._truth = BruteForce(logs.shape)
        for event in history:
            self._truth.add(event)
        friends, purchases = self._truth.friends, self._truth.purchases
        session.run(SCHEMA).consume()
        self._load(LOAD_USERS, sorted({*friends, *purchases}))
        self._load(LOAD_FRIENDSHIPS, ([a, b] for a in friends for b in friends[a] if a < b))
        self._load(LOAD_PURCHASES, ([user, *row] for user in purchases for row in purchases[user]))

    def feed(self, events: list[Event], judging: bool) -> Pace:
        """Only the baseline's own work is timed. Its every verdict is checked afterwards."""
        start = time.perf_counter()
        numbered = enumerate(events, self._truth.arrivals + 1)
        answers = [self._send(event, seq, judging) for seq, event in numbered]
        seconds = time.perf_counter() - start
        for event, answer in zip(events, answers, strict=True):
            if answer and answer != _judge(event, self._truth.window(event["id"])):
                raise BenchmarkError(f"the plain baseline misjudged {json.dumps(event)}")
            self._truth.add(event)
        return Pace(seconds, len(events), sum("amount" in event for event in events))

    def _send(self, event: Event, seq: int, judging: bool) -> _Answer | None:
        if event["event_type"] != "purchase":
            query = BEFRIEND if event["event_type"] == "befriend" else UNFRIEND
            self._session.run(query, id1=event["id1"], id2=event["id2"]).consume()
            return None
        purchase = {
            "id": event["id"],
            "time": event["timestamp"],
            "seq": seq,
            "cents": cents(event),
        }
        if not judging:
            self._session.run(BUY, purchase).consume()
            return None
        query = BUY + WINDOW % self._shape.degree
        [window] = self._session.run(query, purchase, tracked=self._shape.tracked).value()
        return _judge(event, window)

    def _load(self, query: str, rows: Iterable[object]) -> None:
        remaining = iter(rows)
        while batch := list(islice(remaining, LOAD_BATCH)):
            self._session.run(query, rows=batch).consume()


def _judge(purchase: Event, window: list[int]) -> _Answer:
    return window, verdict(cents(purchase), window)
