"""A computed report: rows to iterate over, or to write in any of the formats."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from market_graph.errors import MarketGraphError
from market_graph.read.blocks import StrPath
from market_graph.reports.engine import Engine
from market_graph.write.output import output
from market_graph.write.spreadsheet import FORMULA_STARTS

Format = Literal["pipe", "csv", "json", "jsonl", "parquet"]
Record = TypeVar("Record")

_OPTIONS = {
    "pipe": "FORMAT csv, DELIMITER '|', HEADER false",
    "csv": "FORMAT csv, HEADER {header}",
    "json": "FORMAT json",
    "jsonl": "FORMAT json",
    "parquet": "FORMAT parquet",
}
_STARTS_AS_FORMULA = f"^( *[{re.escape(''.join(FORMULA_STARTS))}])"


@dataclass(frozen=True)
class Layout(Generic[Record]):
    """How a report's table is shown. Each field but the last is the list of a SELECT."""

    key: str
    """The one column that holds text from the log."""
    text: str
    parquet: str
    json: str
    record: Callable[..., Record]


class Report(Generic[Record]):
    """Rows that stay in the engine, so it is good only until the log's `with` block ends."""

    def __init__(self, engine: Engine, table: str, layout: Layout[Record]) -> None:
        self._engine, self._table, self._layout = engine, table, layout

    def __len__(self) -> int:
        return int(self._engine.run(f"SELECT count(*) FROM {self._table}")[0][0])

    def __iter__(self) -> Iterator[Record]:
        return (self._layout.record(*row) for row in self._engine.rows(f"FROM {self._table}"))

    def write(self, path: StrPath, format: Format, *, overwrite: bool = False) -> None:
        """Write the file whole or not at all. An older one is renamed, unless `overwrite`."""
        with output(path, overwrite=overwrite) as file:
            for data in self.encode(format):
                file.write(data)

    def encode(self, format: Format, *, header: bool = True) -> Iterator[bytes]:
        """The bytes of the report's file, piece by piece."""
        if format not in _OPTIONS:
            raise MarketGraphError(f'format "{format}" is not one of {", ".join(_OPTIONS)}')
        layout, path = self._layout, self._engine.folder / f"{self._table}.{format}"
        columns = {"parquet": layout.parquet, "json": layout.json}.get(format, layout.text)
        query = f"SELECT {columns} FROM {self._table}"
        if format == "csv":
            as_text = f"regexp_replace({layout.key}, '{_STARTS_AS_FORMULA}', '''\\1')"
            query = f"SELECT * REPLACE ({as_text} AS {layout.key}) FROM ({query})"
        options = _OPTIONS[format].format(header=header)
        self._engine.run(f"COPY ({query}) TO $path ({options})", {"path": str(path)}, "writing")
        with path.open("rb") as file:
            if format == "json":
                yield from _array(iter(lambda: file.readlines(1 << 20), []))
            else:
                yield from iter(lambda: file.read(1 << 20), b"")


def _array(batches: Iterable[list[bytes]]) -> Iterator[bytes]:
    """JSON Lines as an array on one line."""
    yield b"["
    for index, lines in enumerate(batches):
        yield b"," * bool(index) + b",".join(lines).replace(b"\n", b"")
    yield b"]\n"
