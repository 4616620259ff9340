"""The files that a log was rotated into: log.json.1, log.json-20240301.gz, log.1.json."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from market_graph.read.blocks import StrPath, blocks

_SERIAL = r"[._-]\d[\dTZ:._-]*"


def rotated_since(log: StrPath, is_wanted: Callable[[bytes], bool], after: int = 0) -> list[Path]:
    """The last rotated file whose beginning is wanted, and then those that were rotated after it.

    Files that were last written before `after`, in nanoseconds, are passed over.
    """
    rotated = [path for written, path in sorted(_rotated(Path(log))) if written >= after]
    for at in reversed(range(len(rotated))):
        if is_wanted(beginning(rotated[at])):
            return [path for path in rotated[at:] if _scheme(path) == _scheme(rotated[at])]
    return []


def beginning(path: StrPath) -> bytes:
    """A file's first lines, or none if it has just been rotated away."""
    try:
        return next(blocks(path), b"")
    except FileNotFoundError:
        return b""


def _rotated(log: Path) -> list[tuple[int, Path]]:
    """Each with the time of its last write."""
    log = Path(os.path.realpath(log))
    stem, suffix = re.escape(log.stem), re.escape(log.suffix)
    name = re.compile(rf"{stem}({suffix}{_SERIAL}|{_SERIAL}{suffix})(\.gz)?")
    found = []
    for path in log.parent.glob("*"):
        half_packed = path.suffix == ".gz" and path.with_suffix("").exists()
        if name.fullmatch(path.name) and path.is_file() and not half_packed:
            with suppress(FileNotFoundError):
                found.append((path.stat().st_mtime_ns, path))
    return found


def _scheme(path: Path) -> str:
    """What the names of one log's rotated files share."""
    return re.sub(r"\d+", "0", path.name.removesuffix(".gz"))
