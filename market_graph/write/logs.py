"""Events and flags as lines of a log."""

import json
from collections.abc import Iterable
from functools import lru_cache

from market_graph.events import KINDS, PURCHASE, Event, Events
from market_graph.flag import Flag
from market_graph.settings import Settings
from market_graph.units import amount_text, time_text

_time_text = lru_cache(maxsize=1024)(time_text)
_quoted = json.encoder.encode_basestring


def flag_lines(flags: Iterable[Flag]) -> bytes:
    return "".join([f"{flag}\n" for flag in flags]).encode()


def parameter_line(settings: Settings) -> bytes:
    return f'{{"D":"{settings.degree}", "T":"{settings.tracked}"}}\n'.encode()


def event_lines(events: Events) -> bytes:
    return "".join(map(_event_line, events.rows())).encode()


def _event_line(event: Event) -> str:
    kind, micros, user, other, units = event
    start = f'{{"event_type":"{KINDS[kind]}", "timestamp":"{_time_text(micros)}"'
    if kind == PURCHASE:
        return f'{start}, "id": {_quoted(user)}, "amount": "{amount_text(units)}"}}\n'
    return f'{start}, "id1": {_quoted(user)}, "id2": {_quoted(other)}}}\n'
