"""The bytes of a file that is still being written, to blocks of whole lines."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from market_graph.read.blocks import LineJoiner


class Block(NamedTuple):
    """Whole lines. With none, the log is idle. A rotated file's may come among the next one's."""

    data: bytes
    file: int = 0  # counts the files that the log has been
    ends: bool = False  # nothing more will come from this file


IDLE = Block(b"")


class Lines:
    def __init__(self, file: int) -> None:
        self._file, self._joiner = file, LineJoiner()
        self._end_is_due = False  # of a line that was given without it
        self._unfinished = b""  # a line that need not be looked at again until it grows

    def feed(self, chunk: bytes) -> Iterator[Block]:
        if self._end_is_due:
            chunk = chunk.lstrip(b" \t\r")
            self._end_is_due, chunk = not chunk, chunk.removeprefix(b"\n")
        if lines := self._joiner.feed(chunk):
            yield Block(lines, self._file)

    def rest(self) -> Iterator[Block]:
        """The writer has paused. A whole JSON object does not wait for its line end."""
        if self._joiner.rest != self._unfinished and _is_whole(self._joiner.rest):
            self._end_is_due = True
            yield Block(self._joiner.finish(), self._file)
        self._unfinished = self._joiner.rest

    def finish(self) -> Iterator[Block]:
        yield Block(self._joiner.finish(), self._file, ends=True)


def _is_whole(line: bytes) -> bool:
    try:
        return isinstance(json.loads(line.decode("utf-8-sig")), dict)
    except (ValueError, RecursionError):
        return False
