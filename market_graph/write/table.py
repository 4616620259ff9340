"""Records as a table on a terminal, as JSON Lines, or as CSV."""

import csv
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from unicodedata import combining, east_asian_width

from market_graph.write.spreadsheet import as_text
from market_graph.write.text import visible

Records = Iterable[Mapping[str, object]]

_MEASURED = 10_000  # rows that set the columns' widths; any others are printed as they come


def print_table(records: Records, columns: Mapping[str, str]) -> int:
    """Print rows under a heading, if there are any, and return their number.

    `columns` gives each key's format, as for `format`. One that starts with > aligns right.
    """
    rows = ([_cell(record[key], spec) for key, spec in columns.items()] for record in records)
    measured = [list(columns), *islice(rows, _MEASURED)]
    if len(measured) == 1:
        return 0
    widths = [max(map(_width, column)) for column in zip(*measured, strict=True)]
    right = [spec.startswith(">") for spec in columns.values()]
    printed = 0
    for row in chain(measured, rows):
        print("  ".join(map(_padded, row, widths, right)).rstrip())
        printed += 1
    return printed - 1


def print_json(records: Records) -> None:
    """All ASCII, so no id can hold a terminal's control sequence."""
    for record in records:
        print(json.dumps(record))


def print_csv(records: Records, columns: Sequence[str]) -> None:
    """No cell is a formula to a spreadsheet, nor a control sequence to a terminal."""
    writer, on_terminal = csv.writer(sys.stdout), sys.stdout.isatty()
    writer.writerow(columns)
    for record in records:
        cells = ["" if record[key] is None else as_text(str(record[key])) for key in columns]
        writer.writerow(map(visible, cells) if on_terminal else cells)


def _cell(value: object, spec: str) -> str:
    return "-" if value is None else visible(format(value, spec))


def _padded(cell: str, width: int, right: bool) -> str:
    padding = " " * (width - _width(cell))
    return padding + cell if right else cell + padding


def _width(cell: str) -> int:
    if cell.isascii():
        return len(cell)
    return sum(1 + (east_asian_width(c) in "WF") for c in cell if not combining(c))
