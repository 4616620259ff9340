"""A file, a .gz file or standard input, as blocks of whole lines."""

import errno
import os
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from gzip import BadGzipFile, GzipFile
from typing import NamedTuple

from market_graph.errors import MarketGraphError
from market_graph.progress import OnProgress, unwatched

StrPath = str | os.PathLike[str]

MAX_LINE = 1 << 20
MOST_BYTES = 16 << 20  # of lines in one batch, from any source
BLOCK_SIZE = 1 << 18  # small enough to stay in the processor's cache while it is scanned


class Block(NamedTuple):
    """Whole lines from a live source. `opens` marks the start of a file; no data means idle."""

    data: bytes
    opens: bool = False


class LineJoiner:
    """Holds back a half-written line until its end arrives.

    A line past the limit is passed on at once, cut short but still too long, so that it is refused
    quickly and in bounded memory.
    """

    def __init__(self) -> None:
        self._rest = b""
        self._skipping = False

    def feed(self, chunk: bytes) -> bytes:
        start, stop = 0, chunk.rfind(b"\n") + 1
        if self._skipping:
            if not stop:
                return b""
            start, self._skipping = chunk.find(b"\n") + 1, False
        if stop:
            lines = b"".join((self._rest, memoryview(chunk)[start:stop]))
            self._rest = chunk[stop:]
            return lines
        self._rest += chunk
        self._skipping = len(self._rest) > MAX_LINE + len(b"\xef\xbb\xbf\r")
        return self.finish() if self._skipping else b""

    def finish(self) -> bytes:
        """The last line, if it had no line end."""
        rest, self._rest = self._rest, b""
        return rest and rest + b"\n"


def source_name(path: StrPath) -> str:
    return "standard input" if path == "-" else os.fsencode(path).decode(errors="replace")


def check_input(path: StrPath) -> None:
    """Refuse a missing file or a folder before any work is done."""
    if path != "-" and stat.S_ISDIR(os.stat(path).st_mode):
        raise IsADirectoryError(errno.EISDIR, "is a folder; name a log file", path)


def blocks(path: StrPath, on_progress: OnProgress = unwatched) -> Iterator[bytes]:
    """Read `path` (`-` is standard input) to its end."""
    check_input(path)
    name, joiner, done = source_name(path), LineJoiner(), 0
    with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as raw:
        file = GzipFile(fileobj=raw) if name.lower().endswith(".gz") else raw
        size = os.fstat(raw.fileno()).st_size if raw.seekable() else 0
        try:
            while chunk := file.read(BLOCK_SIZE):
                done = raw.tell() if size else done + len(chunk)
                on_progress(f"reading {name}", done, size)
                if lines := joiner.feed(chunk):
                    yield lines
        except (BadGzipFile, EOFError, zlib.error) as error:
            raise MarketGraphError(f"{name}: is not a whole gzip file: {error}") from error
    if lines := joiner.finish():
        yield lines
