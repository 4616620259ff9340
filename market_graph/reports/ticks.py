"""The grammar of a tick, `user, timestamp, open|close`, and what may stand above the first one."""

import csv
import re
from codecs import BOM_UTF8

from market_graph.errors import BadLine, stop
from market_graph.read.line import MAX_ID
from market_graph.reports.load import Grammar

_SEPARATORS = ",;\t|"
_HEAD_LINES = 50
_EXPECTED = "expected user, timestamp, open or close"
_TICK = re.compile(rf'[0-9][" ]*([{_SEPARATORS}])[" ]*(?:open|close)\b', re.IGNORECASE)
_TIME_NAME = re.compile("time|stamp|date|epoch|^ts?$")

SCHEMA = r"""
CREATE TABLE ticks (bad BOOLEAN, user VARCHAR, time BIGINT, opens BOOLEAN);

CREATE MACRO unquoted(field) AS CASE
    WHEN regexp_full_match(field, '"(?:[^"]|"")*"') THEN trim(replace(field[2:-2], '""', '"'))
    WHEN NOT field ^@ '"' THEN field
END;
"""

# Each CASE starts with a cheap test that settles the usual line.
_QUERY = rf"""
WITH split AS (
    SELECT *, CASE
        WHEN NOT contains(text, '"') THEN string_split(text, $separator)
        ELSE [unquoted(trim(field)) FOR field IN regexp_extract_all(text || $separator, $field, 1)]
    END AS fields
    FROM lines
), named AS (
    SELECT *, fields[1] AS name, fields[2] AS stamp, fields[3] AS action FROM split
), parsed AS (
    SELECT *,
        if(contains(name, ' '), trim(name), name) AS user,
        try_cast(stamp AS BIGINT) AS time,
        CASE
            WHEN action = 'open' OR action = ' open' THEN true
            WHEN action = 'close' OR action = ' close' THEN false
            ELSE CASE lower(trim(action, E' \t')) WHEN 'open' THEN true WHEN 'close' THEN false END
        END AS opens
    FROM named
)
SELECT *, CASE
    WHEN len(fields) = 3 AND opens IS NOT NULL AND strlen(user) BETWEEN 1 AND {MAX_ID}
        AND time BETWEEN 0 AND 4e18::BIGINT
        AND if(stamp = time::VARCHAR, true, stamp = ' ' || time)
        THEN NULL
    WHEN list_count(fields) < len(fields) THEN 'a quote is not closed at the end of its field'
    WHEN len(fields) < 3 OR trim(array_to_string(fields[4:], '')) <> ''
        THEN 'the line has ' || len(fields) || if(len(fields) = 1, ' field', ' fields')
            || '; {_EXPECTED}, separated by ' || shown($separator)
    WHEN user = '' THEN 'user is empty'
    WHEN length(user) > {MAX_ID}
        THEN 'user ' || shown(user) || ' is past the limit of {MAX_ID} characters'
    WHEN NOT regexp_full_match(stamp, '\s*[-+]?\d+(?:\.0)?\s*')
        THEN 'timestamp ' || shown(trim(stamp)) || ' is not a whole number'
    WHEN time IS NULL OR time NOT BETWEEN -4e18::BIGINT AND 4e18::BIGINT
        THEN 'timestamp ' || shown(trim(stamp)) || ' is past the limit of 4 * 10^18'
    WHEN opens IS NULL THEN 'action ' || shown(trim(action)) || ' is not open or close'
END AS cause
FROM parsed
WHERE CASE
    WHEN opens IS NOT NULL THEN true
    ELSE regexp_matches(text, '[^\s"{_SEPARATORS}]') AND NOT list_contains($preamble, text)
END
"""


def tick_grammar(first_block: bytes, source: str) -> Grammar:
    """The grammar for a log that starts so. The first tick shows the separator.

    The engine's dialect sniffer is not asked, because it takes a bad first line for a title or a
    header, which would be lost without a word.
    """
    head = first_block.removeprefix(BOM_UTF8).decode(errors="replace").split("\n", _HEAD_LINES)[:-1]
    lines = [line.removesuffix("\r") for line in head]
    tick = _TICK.search("\n".join(lines))
    separator = tick[1] if tick else max(_SEPARATORS, key="".join(lines).count)
    mark = re.escape(separator)
    values: dict[str, object] = {
        "separator": separator,
        "field": f'( *"(?:[^"]|"")*" *|[^{mark}]*){mark}',
        "preamble": _preamble(lines, separator, source),
    }
    return Grammar("ticks", "user, time, opens", _QUERY, values)


def _preamble(lines: list[str], separator: str, source: str) -> list[str]:
    """The header and the title above it. Nothing that could be a spoiled tick is among them."""
    preamble: list[str] = []
    for number, line in enumerate(lines, 1):
        row = next(csv.reader([line[:1000].replace("\r", " ")], delimiter=separator), [])
        cells = [cell.strip(' "').lower() for cell in row if cell.strip()]
        if {"open", "close"} & set(cells) or any(cell.isdigit() for cell in cells[1:2]):
            break
        if len(cells) >= 3 and not any(map(str.isdigit, cells[1])):
            if _TIME_NAME.search(cells[0]) and not _TIME_NAME.search(cells[1]):
                cause = f"the header puts the columns in another order; {_EXPECTED}"
                stop(BadLine(source, number, cause, line))
            preamble = lines[:number]
    return preamble
