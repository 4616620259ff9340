"""A growing file or a live pipe, as blocks of whole lines."""

import os
import select
import stat
import sys
import time
from collections.abc import Callable, Iterator
from io import FileIO

from market_graph.errors import MarketGraphError
from market_graph.read.blocks import BLOCK_SIZE, Block, LineJoiner, StrPath, check_input

_POLL = 0.005  # seconds between looks at an idle file
_GRACE = 1.0  # how long a rotated file must be quiet, since its writer may not have moved on yet
_TAIL = 1024  # bytes compared to notice a file that was truncated and has grown again


def follow(path: StrPath, stopping: Callable[[], bool] = lambda: False) -> Iterator[Block]:
    """Read `path` from its start until `stopping()`, through rotation and truncation.

    A pipe (`-` is standard input) is read until it closes.
    """
    check_input(path)
    if os.fspath(path).lower().endswith(".gz"):
        raise MarketGraphError(f"{path}: a compressed file cannot be followed")
    if is_pipe(path):
        with FileIO(sys.stdin.fileno(), closefd=False) if path == "-" else FileIO(path) as pipe:
            yield from _lines(_pipe_chunks(pipe, stopping))
        return
    while not stopping():
        with FileIO(path) as file:
            yield from _lines(_file_chunks(file, path, stopping))


def is_pipe(path: StrPath) -> bool:
    return path == "-" or not stat.S_ISREG(os.stat(path).st_mode)


def _lines(chunks: Iterator[bytes | None]) -> Iterator[Block]:
    """An empty chunk means idle, and None that the source has ended for good."""
    joiner, opens = LineJoiner(), True
    for chunk in chunks:
        if lines := joiner.finish() if chunk is None else joiner.feed(chunk):
            yield Block(lines, opens)
            opens = False
        if not chunk:
            yield Block(b"")


def _pipe_chunks(pipe: FileIO, stopping: Callable[[], bool]) -> Iterator[bytes | None]:
    while not stopping():
        if not select.select([pipe], [], [], 0)[0]:
            yield b""
            select.select([pipe], [], [], 0.1)
        elif chunk := pipe.read(BLOCK_SIZE):
            yield chunk
        else:
            yield None
            return
    yield b""


def _file_chunks(
    file: FileIO, path: StrPath, stopping: Callable[[], bool]
) -> Iterator[bytes | None]:
    tail, grew = b"", time.monotonic()
    while not stopping():
        chunk = file.read(BLOCK_SIZE)
        truncated = os.pread(file.fileno(), len(tail), file.tell() - len(chunk + tail)) != tail
        if truncated or (not chunk and time.monotonic() > grew + _GRACE and _rotated(file, path)):
            yield None
            return
        yield chunk
        if chunk:
            tail, grew = (tail + chunk)[-_TAIL:], time.monotonic()
        else:
            time.sleep(_POLL)
    yield b""


def _rotated(file: FileIO, path: StrPath) -> bool:
    """Whether the name now belongs to another file, which its writer has begun."""
    try:
        named = os.stat(path)
    except FileNotFoundError:
        return False
    return named.st_size > 0 and not os.path.samestat(named, os.fstat(file.fileno()))
