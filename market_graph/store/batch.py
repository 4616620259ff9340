"""What a store is made of: numbered batches of events, and a head that says how far they go."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from types import MappingProxyType
from typing import NamedTuple

from market_graph.errors import BadLine, StoreError
from market_graph.events import Events, unpack
from market_graph.settings import UNSET, Parameters, Rule, Settings

FORMAT = 1
"""The version of everything that a store keeps."""

NO_MARKS: Mapping[str, str] = MappingProxyType({})


class Place(NamedTuple):
    """Where a batch stands in the log that it came from."""

    log: int  # the number of the log's first batch
    offset: int = 0  # how many of the log's events came before this batch
    follows: int = 0  # the stored log that came just before it in the same file
    as_new: bool = False
    ends: bool = False


class Batch(NamedTuple):
    """Events that are committed together, with all that must be committed beside them."""

    events: Events
    settings: Settings | None = None  # None for history, which is not judged
    parameters: Parameters = UNSET  # what an ingest makes the store's D and T
    place: Place | None = None  # None for live traffic
    rejects: Sequence[BadLine] = ()
    marks: Mapping[str, str] = NO_MARKS  # a source's own notes, such as its offsets
    number: int = 0
    first: int = 0  # the sequence number of the first event

    @property
    def last(self) -> int:
        return self.first + len(self.events) - 1

    def details(self) -> str:
        """Everything but the events and the numbers, as JSON."""
        settings = None
        if self.settings:
            name, sigmas, min_amount, min_history = astuple(self.settings.rule)
            settings = [*self.settings[:2], [name, float(sigmas), float(min_amount), min_history]]
        parameters = [self.parameters.degree, self.parameters.tracked]
        details = [settings, parameters, self.place, self.rejects, dict(self.marks)]
        return json.dumps(details)


def stored_batch(number: int, first: int, details: str, events: bytes) -> Batch:
    """The reverse of `Batch.details` and `Events.pack`."""
    try:
        settings, parameters, place, rejects, marks = json.loads(details)
        return Batch(
            unpack(events),
            settings and Settings(settings[0], settings[1], Rule(*settings[2])),
            Parameters(*parameters),
            place and Place(*place),
            [BadLine(*each) for each in rejects],
            marks,
            number,
            first,
        )
    except (ValueError, IndexError, TypeError) as error:
        raise StoreError(f"batch {number} of the store is damaged; import a backup") from error


class Head(NamedTuple):
    batches: int = 0
    events: int = 0
    rejects: int = 0
    degree: int | None = None
    tracked: int | None = None
    unjudged: bool = False  # whether the last batch still waits for its flags

    @property
    def parameters(self) -> Parameters:
        return Parameters(self.degree, self.tracked)

    def numbered(self, batch: Batch) -> Batch:
        """`batch` as the next one."""
        return batch._replace(number=self.batches + 1, first=self.events + 1)

    def after(self, batch: Batch) -> "Head":
        """The head once `batch` is appended. Nobody appends while a batch is unjudged."""
        if self.unjudged or (batch.number, batch.first) != (self.batches + 1, self.events + 1):
            raise OutOfTurn("another writer got there first")
        parameters = batch.parameters | self.parameters
        return Head(
            batch.number,
            batch.last,
            self.rejects + len(batch.rejects),
            parameters.degree,
            parameters.tracked,
            batch.settings is not None,
        )


class OutOfTurn(StoreError):
    """The store has moved on since the batch was numbered. Nothing was written."""


def check_format(name: str, found: int) -> None:
    if found > FORMAT:
        raise StoreError(
            f"{name}: has format version {found}, and this market-graph reads up to version"
            f" {FORMAT}; upgrade market-graph"
        )
