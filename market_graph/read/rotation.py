"""A log that is renamed, copied and truncated while it is read."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from io import FileIO
from itertools import count
from pathlib import Path

from market_graph.read.blocks import BLOCK_SIZE, StrPath, chunks
from market_graph.read.growing import IDLE, Block, Lines
from market_graph.read.rotated import rotated_since

_POLL = 0.005  # seconds between looks at an idle file
_SAMPLE = 1024  # bytes by which a file's beginning, or the place reached in it, is known again


class _File:
    """An open file, and what is needed to know it again under another name."""

    def __init__(self, path: StrPath, number: int) -> None:
        self.raw, self.lines = FileIO(path), Lines(number)
        self.opened = os.fstat(self.raw.fileno())
        self.done = 0
        self._beginning = self._last = b""

    def read(self) -> bytes | None:
        """The next bytes. None if the file was truncated, even if it has grown again."""
        chunk = self.raw.read(BLOCK_SIZE)
        if os.pread(self.raw.fileno(), len(self._last), self.done - len(self._last)) != self._last:
            return None
        self.done += len(chunk)
        self._last = (self._last + chunk[-_SAMPLE:])[-_SAMPLE:]
        if len(self._beginning) < _SAMPLE:
            self._beginning = (self._beginning + chunk).lstrip(b"\0")[:_SAMPLE]
        return chunk

    def is_deleted(self) -> bool:
        return os.fstat(self.raw.fileno()).st_nlink == 0

    def was_renamed(self, path: StrPath) -> bool:
        """Whether `path` now names another file, which its writer has begun."""
        try:
            named = os.stat(path)
        except FileNotFoundError:
            return False
        return named.st_size > 0 and not os.path.samestat(named, self.opened)

    def and_later(self, path: StrPath) -> list[Path]:
        """What this file was rotated into, if that can be found, and the files rotated since."""
        own = self._beginning[: self._beginning.rfind(b"\n") + 1] or self._beginning
        after = self.opened.st_mtime_ns
        return rotated_since(path, lambda lines: lines.startswith(own), after) if own else []


class RotatingLog:
    """The file that has the name, and the one that had it before, which a writer may still use."""

    def __init__(self, path: StrPath, stopping: Callable[[], bool]) -> None:
        self._path, self._stopping, self._numbers = path, stopping, count()
        self._file = _File(path, next(self._numbers))
        self._former: _File | None = None

    def close(self) -> None:
        for file in filter(None, (self._file, self._former)):
            file.raw.close()

    def follow(self, missed: Sequence[Path]) -> Iterator[Block]:
        yield from self._read_rotated(missed)
        while not self._stopping():
            yield from self._read_former()
            if (chunk := self._file.read()) is None:
                yield from self._after_truncation()
            elif chunk:
                yield from self._file.lines.feed(chunk)
            elif self._file.was_renamed(self._path):
                yield from self._after_rename()
            else:
                yield from self._file.lines.rest()
                yield IDLE
                time.sleep(_POLL)
        yield from self._read_former(for_good=True)

    def _after_truncation(self) -> Iterator[Block]:
        """What had not been read yet is in the copy, if one was made."""
        old, self._file = self._file, _File(self._path, next(self._numbers))
        old.raw.close()
        if rotated := old.and_later(self._path):
            yield from self._read_rotated(rotated, old)
        else:
            yield from old.lines.finish()

    def _after_rename(self) -> Iterator[Block]:
        yield from self._read_former(for_good=True)
        self._former, self._file = self._file, _File(self._path, next(self._numbers))
        between = self._former.and_later(self._path)[1:]
        yield from self._read_former()
        yield from self._read_rotated(between)

    def _read_former(self, *, for_good: bool = False) -> Iterator[Block]:
        if not (former := self._former):
            return
        for_good = for_good or former.is_deleted()
        while chunk := former.read():
            yield from former.lines.feed(chunk)
        if for_good or chunk is None:
            self._former = None
            former.raw.close()
            yield from former.lines.finish()
        else:
            yield from former.lines.rest()

    def _read_rotated(self, paths: Sequence[Path], begun: _File | None = None) -> Iterator[Block]:
        """The first may be a copy of a file that was `begun`. All are opened before names shift."""
        with ExitStack() as stack:
            for raw in [stack.enter_context(open(path, "rb")) for path in map(str, paths)]:
                lines = begun.lines if begun else Lines(next(self._numbers))
                for chunk in chunks(raw, raw.name, start=begun.done if begun else 0):
                    if self._stopping():
                        return
                    yield from lines.feed(chunk)
                yield from lines.finish()
                begun = None
