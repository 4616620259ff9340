"""Talking to Neo4j: transactions, the writers' turn, and faults in plain words."""

import logging
import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

from neo4j import GraphDatabase, ManagedTransaction, Session, Transaction
from neo4j.exceptions import AuthError, DriverError, IncompleteCommit, Neo4jError

from market_graph.errors import StoreError
from market_graph.store.neo4j.queries import query

Rows = list[Any]
T = TypeVar("T")

_OLDEST = (5, 26)
_SCHEMES = {f"{base}{tls}" for base in ("neo4j", "bolt") for tls in ("", "+s", "+ssc")}
_CONNECT_SECONDS = 3
_RETRY_SECONDS = 20
_READERS = 4

# The driver logs each retry; what matters of it is said once, by `StoreError`.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


def run(transaction: ManagedTransaction | Transaction, name: str, **parameters: object) -> Rows:
    return list(transaction.run(query(name), parameters))


class Connection:
    def __init__(self, uri: str) -> None:
        self.name = _checked(uri)
        self._database = os.environ.get("NEO4J_DATABASE") or None
        password = os.environ.get("NEO4J_PASSWORD")
        self._driver = GraphDatabase.driver(
            uri,
            auth=(os.environ.get("NEO4J_USERNAME") or "neo4j", password) if password else None,
            connection_timeout=_CONNECT_SECONDS,
            max_transaction_retry_time=_RETRY_SECONDS,
            telemetry_disabled=True,
        )
        # Shared by all sessions, so a read on any server of a cluster sees this process's writes.
        self._bookmarks = GraphDatabase.bookmark_manager()
        self._readers = ThreadPoolExecutor(_READERS)
        self._has_turn = False
        try:
            self._greet()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._readers.shutdown(wait=False, cancel_futures=True)
        self._driver.close()

    def read(self, name: str, degree: int = 1, **parameters: object) -> Rows:
        text = query(name, degree)
        with self._session() as session:
            return session.execute_read(lambda tx: list(tx.run(text, parameters)))

    def read_each(
        self, name: str, key: str, items: Sequence[object], size: int, **parameters: Any
    ) -> Iterator[Any]:
        """Send `items` as `key`, `size` at a time and side by side, and give the rows in order."""

        def read(start: int) -> Rows:
            part: dict[str, Any] = {key: items[start : start + size]}
            return self.read(name, **part, **parameters)

        if len(items) <= size:
            yield from read(0) if items else ()
            return
        starts = range(0, len(items), size)
        for wave in range(0, len(starts), 4 * _READERS):  # so that answers cannot pile up
            for rows in self._readers.map(read, starts[wave : wave + 4 * _READERS]):
                yield from rows

    def write(self, work: Callable[[ManagedTransaction], T]) -> T:
        """`work` must find out for itself whether it has been committed before."""
        with self._session() as session:
            for _ in range(3):
                with suppress(IncompleteCommit):  # the one passing fault the driver does not retry
                    return session.execute_write(work)
            return session.execute_write(work)

    def write_one(self, name: str, **parameters: object) -> Rows:
        """Run a statement on the leader, so it also serves to read what others just wrote."""
        return self.write(lambda transaction: run(transaction, name, **parameters))

    def run_alone(self, name: str, **parameters: object) -> None:
        """Run a statement that manages its own transactions."""
        with self._session() as session:
            session.run(query(name), parameters).consume()

    @contextmanager
    def turn(self, seconds: float | None) -> Iterator[None]:
        """Hold the writers' lock, which the server takes back after `seconds` or at a disconnect.

        It keeps writers from wasting work. Losing it is safe: each append checks the head.
        """
        if self._has_turn:
            yield
            return
        with self._session() as session:
            transaction = self._take_turn(session, seconds)
            self._has_turn = True
            try:
                yield
            finally:
                self._has_turn = False
                with suppress(DriverError, Neo4jError):
                    transaction.close()

    def _take_turn(self, session: Session, seconds: float | None) -> Transaction:
        while True:
            try:
                transaction = session.begin_transaction(timeout=seconds or 0)
                run(transaction, "take_turn")
                return transaction
            except (DriverError, Neo4jError) as error:
                if not error.is_retryable() and "Transaction." not in getattr(error, "code", ""):
                    raise
                self.read("head")  # waits out a restart, or raises

    @contextmanager
    def _session(self) -> Iterator[Session]:
        try:
            with self._driver.session(
                database=self._database,
                bookmark_manager=self._bookmarks,
                fetch_size=-1,
                notifications_min_severity="OFF",
            ) as session:
                yield session
        except (DriverError, Neo4jError) as error:
            raise self._fault(error, "run the same command again to finish") from error

    def _greet(self) -> None:
        """Outside a managed transaction, which would retry a closed port for 30 seconds."""
        try:
            with self._driver.session(
                database=self._database, connection_acquisition_timeout=_CONNECT_SECONDS
            ) as session:
                agent = session.run("RETURN 1").consume().server.agent
        except (DriverError, Neo4jError, ValueError, OSError) as error:
            advice = "check the address, and start it with `docker compose up` or `make neo4j`"
            raise self._fault(error, advice) from error
        check_version(self.name, agent)

    def _fault(self, error: Exception, advice: str) -> StoreError:
        code = getattr(error, "code", "")
        if isinstance(error, AuthError) or code.endswith("AuthenticationRateLimit"):
            cause = "Neo4j refused the login; check NEO4J_USERNAME and NEO4J_PASSWORD"
        elif code.endswith("DatabaseNotFound"):
            cause = f'Neo4j has no database "{self._database}"; check NEO4J_DATABASE, or unset it'
        elif isinstance(error, Neo4jError):
            cause = f"Neo4j answered {code}: {str(error.message).splitlines()[0]}"
        else:
            cause = f"cannot reach Neo4j ({str(error).partition(chr(10))[0].rstrip(':')}); {advice}"
        return StoreError(f"{self.name}: {cause}")


def check_version(name: str, agent: str) -> None:
    version = re.match(r"Neo4j/(\d+)\.(\d+)", agent)
    if version and (int(version[1]), int(version[2])) < _OLDEST:
        raise StoreError(f"{name}: the server is {agent}; upgrade it to Neo4j 5.26 or later")


def _checked(uri: str) -> str:
    """The URI, if it is safe to print. No message here repeats it, since it may hold a password."""
    if "@" in uri:
        raise StoreError("the store's URI holds a login; use NEO4J_USERNAME and NEO4J_PASSWORD")
    with suppress(ValueError):
        parts = urlsplit(uri)
        bare = parts.path in ("", "/") and not parts.query and not parts.fragment
        if parts.scheme in _SCHEMES and parts.hostname and parts.port != 0 and bare:
            return uri
    raise StoreError("a store's URI is neo4j://HOST[:PORT], neo4j+s://... or bolt://...")
