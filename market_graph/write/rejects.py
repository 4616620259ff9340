"""The rejects file: each bad line with its place and cause, one JSON object a line."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from market_graph.errors import BadLine, stop
from market_graph.read.blocks import StrPath
from market_graph.write.output import Writer, output


class Rejects:
    """An `OnBadLine` that keeps and counts bad lines, or stops at the first if it has no file."""

    def __init__(self, file: Writer | None) -> None:
        self._file = file
        self.count = 0

    def __call__(self, bad: BadLine) -> None:
        if self._file is None:
            stop(bad)
        self._file.write(json.dumps(bad._asdict()).encode() + b"\n")
        self.count += 1


@contextmanager
def keeping_rejects(
    path: StrPath | None, *, inputs: Iterable[StrPath] = (), overwrite: bool = False
) -> Iterator[Rejects]:
    """Keep bad lines in `path`, which is as safe as any output file."""
    if path is None:
        yield Rejects(None)
    else:
        with output(path, inputs=inputs, overwrite=overwrite) as file:
            yield Rejects(file)
