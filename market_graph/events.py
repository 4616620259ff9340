"""Checked events, held as columns. Compiled.

A user is held as a *reference*. An id that is a plain whole number is that number, so most logs
need no text at all; any other id is `~i`, where `i` is its place in `names`.
"""

from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple

from librt.strings import BytesWriter, read_i64_le, write_i64_le
from librt.vecs import append, extend, vec
from mypy_extensions import i64

PURCHASE: Final = 0
BEFRIEND: Final = 1
UNFRIEND: Final = 2
KINDS: Final = ("purchase", "befriend", "unfriend")

_MAX_DIGITS: Final = 18
_BETWEEN_NAMES: Final = b"\xff"  # never part of UTF-8


class Event(NamedTuple):
    """One event. A purchase has `units` and no `other`; a friend event the reverse."""

    kind: int
    micros: int
    user: str
    other: str
    units: int


class Events:
    """Events in order of arrival. `values` holds a purchase's amount, or else the other user."""

    def __init__(self) -> None:
        self.kinds = vec[i64]()
        self.times = vec[i64]()
        self.users = vec[i64]()
        self.values = vec[i64]()
        self.names: list[bytes] = []
        self.lines: list[bytes] = []  # each event's line, kept only for events to be judged

    def __len__(self) -> int:
        return len(self.kinds)

    def rows(self) -> Iterator[Event]:
        for index in range(len(self)):
            yield self.row(index)

    def row(self, index: i64) -> Event:
        kind, value = self.kinds[index], self.values[index]
        user = self.id(self.users[index])
        if kind == PURCHASE:
            return Event(kind, self.times[index], user, "", value)
        return Event(kind, self.times[index], user, self.id(value), 0)

    def add(self, event: Event) -> None:
        user = self._refer_to(event.user)
        value: i64 = event.units if event.kind == PURCHASE else self._refer_to(event.other)
        self._add(event.kind, event.micros, user, value)

    def id(self, reference: i64) -> str:
        return str(reference) if reference >= 0 else self.names[~reference].decode()

    def refer(self, data: bytes, start: i64, stop: i64) -> i64:
        """The reference for the id in `data[start:stop]`."""
        number = plain_number(data, start, stop)
        return number if number >= 0 else self._name(data[start:stop])

    def extend(self, other: "Events") -> None:
        self.lines += other.lines
        if other.names:
            self._copy(other, 0, len(other))
        else:
            self.kinds = extend(self.kinds, other.kinds)
            self.times = extend(self.times, other.times)
            self.users = extend(self.users, other.users)
            self.values = extend(self.values, other.values)

    def cut(self, start: i64, stop: i64) -> "Events":
        """A copy of the events from `start` up to `stop`."""
        part = Events()
        part.lines = self.lines[start:stop]
        if self.names:
            part._copy(self, start, min(stop, len(self.kinds)))
        else:
            part.kinds, part.times = self.kinds[start:stop], self.times[start:stop]
            part.users, part.values = self.users[start:stop], self.values[start:stop]
        return part

    def count(self, kind: i64) -> int:
        found: i64 = 0
        for each in self.kinds:
            found += i64(each == kind)
        return found

    def places_of(self, kind: i64) -> list[int]:
        return [index for index in range(len(self.kinds)) if self.kinds[index] == kind]

    def ids_in(self, kind: i64) -> set[str]:
        """Everyone named in events of one kind."""
        ids = set()
        for index in range(len(self.kinds)):
            if self.kinds[index] == kind:
                ids.add(self.id(self.users[index]))
                if kind != PURCHASE:
                    ids.add(self.id(self.values[index]))
        return ids

    def period(self) -> tuple[int, int]:
        """The lowest and the highest timestamp."""
        lowest, highest = _extent(self.times)
        return lowest, highest

    def pack(self) -> bytes:
        """The stored form of the events, without their lines. It is part of the store format."""
        out = BytesWriter()
        write_i64_le(out, len(self.kinds))
        _pack_column(out, self.kinds)
        _pack_column(out, self.times)
        _pack_column(out, self.users)
        _pack_column(out, self.values)
        out.write(_BETWEEN_NAMES.join(self.names))
        return out.getvalue()

    def _refer_to(self, user: str) -> i64:
        text = user.encode()
        return self.refer(text, 0, len(text))

    def _name(self, name: bytes) -> i64:
        self.names.append(name)
        return -len(self.names)

    def _add(self, kind: i64, time: i64, user: i64, value: i64) -> None:
        self.kinds = append(self.kinds, kind)
        self.times = append(self.times, time)
        self.users = append(self.users, user)
        self.values = append(self.values, value)

    def _copy(self, other: "Events", start: i64, stop: i64) -> None:
        for index in range(start, stop):
            user, value = other.users[index], other.values[index]
            if user < 0:
                user = self._name(other.names[~user])
            if value < 0:
                value = self._name(other.names[~value])
            self._add(other.kinds[index], other.times[index], user, value)


def events_of(rows: Iterable[Event]) -> Events:
    events = Events()
    for row in rows:
        events.add(row)
    return events


def unpack(data: bytes) -> Events:
    """The reverse of `Events.pack`."""
    events, count = Events(), read_i64_le(data, 0)
    events.kinds, at = _unpack_column(data, 8, count)
    events.times, at = _unpack_column(data, at, count)
    events.users, at = _unpack_column(data, at, count)
    events.values, at = _unpack_column(data, at, count)
    if at < len(data):
        events.names = data[at:].split(_BETWEEN_NAMES)
    return events


def plain_number(data: bytes, start: i64, stop: i64) -> i64:
    """The number that these digits spell, or -1. "07" is not plain: it is another user than 7."""
    length = stop - start
    if length == 0 or length > _MAX_DIGITS or (length > 1 and data[start] == ord("0")):
        return -1
    number: i64 = 0
    for at in range(start, stop):
        digit = i64(data[at]) - ord("0")
        if digit < 0 or digit > 9:
            return -1
        number = number * 10 + digit
    return number


def _extent(column: vec[i64]) -> tuple[i64, i64]:
    if len(column) == 0:
        return 0, 0
    lowest = highest = column[0]
    for value in column:
        lowest, highest = min(lowest, value), max(highest, value)
    return lowest, highest


def _pack_column(out: BytesWriter, column: vec[i64]) -> None:
    """Write the lowest value, a width, each value's excess in that many bytes, and 8 spare."""
    lowest, highest = _extent(column)
    width: i64 = (int(highest - lowest).bit_length() + 7) // 8
    write_i64_le(out, lowest)
    out.append(width)
    for value in column:
        write_i64_le(out, value - lowest)
        out.truncate(len(out) - 8 + width)
    write_i64_le(out, 0)


def _unpack_column(data: bytes, at: i64, count: i64) -> tuple[vec[i64], i64]:
    lowest, width = read_i64_le(data, at), i64(data[at + 8])
    mask: i64 = (1 << min(8 * int(width), 63)) - 1
    column = vec[i64]([lowest] * count)
    at += 9
    for index in range(count):
        column[index] += read_i64_le(data, at) & mask
        at += width
    return column, at + 8
