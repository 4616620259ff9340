"""A whole log, checked and set aside before any of it is stored.

So a log with a bad line, or one that repeats stored events, changes nothing, and a pipe can be
compared with the store as a file can.
"""

import tempfile
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple, Self

from market_graph.errors import MarketGraphError
from market_graph.events import Events, unpack
from market_graph.read.blocks import MOST_BYTES
from market_graph.read.reader import Reader

_IN_MEMORY = 32 << 20  # bytes, after which the spool moves to a temporary file


class _Chunk(NamedTuple):
    first: int
    offset: int
    packed_size: int
    text_size: int


class Spool:
    def __init__(self, reader: Reader, blocks: Iterable[Events] = ()) -> None:
        self.reader = reader
        self.size = 0
        self.period = (0, 0)
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._chunks: list[_Chunk] = []
        try:
            for events in blocks:
                self.add(events)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with suppress(OSError):  # what a full disk did not take is no longer wanted
            self._file.close()

    def add(self, events: Events) -> None:
        if not events:
            return
        packed, text = events.pack(), b"\n".join(events.lines)
        try:
            self._chunks.append(_Chunk(self.size, self._file.seek(0, 2), len(packed), len(text)))
            self._file.write(packed)
            self._file.write(text)
            self._file.flush()
        except OSError as error:
            raise MarketGraphError(
                f"{tempfile.gettempdir()}: {error.strerror}; set TMPDIR to a folder with room"
            ) from error
        earliest, latest = events.period()
        if self.size:
            earliest, latest = min(earliest, self.period[0]), max(latest, self.period[1])
        self.period = earliest, latest
        self.size += len(events)

    def batches(self, start: int, stop: int, size: int) -> Iterator[Events]:
        """The events from `start` up to `stop`, at most `size` at a time."""
        batch, text = Events(), 0
        index = bisect_right(self._chunks, start, key=lambda chunk: chunk.first) - 1
        while start < stop:
            chunk, events = self._chunks[index], self._load(self._chunks[index])
            while start < min(stop, chunk.first + len(events)):
                until = min(stop, start + size - len(batch))
                part = events.cut(start - chunk.first, until - chunk.first)
                batch.extend(part)
                start += len(part)
                text += (chunk.packed_size + chunk.text_size) * len(part) // len(events)
                if len(batch) == size or start == stop or text > MOST_BYTES:
                    yield batch
                    batch, text = Events(), 0
            index += 1

    def _load(self, chunk: _Chunk) -> Events:
        self._file.seek(chunk.offset)
        events = unpack(self._file.read(chunk.packed_size))
        if chunk.text_size:
            events.lines = self._file.read(chunk.text_size).split(b"\n")
        return events
