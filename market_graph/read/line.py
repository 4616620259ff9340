"""One line of a log, read strictly. This module alone decides that a line is bad, and why."""

import json
import re
from collections.abc import Callable
from decimal import Decimal

from market_graph.events import KINDS, PURCHASE, Event
from market_graph.read.blocks import MAX_LINE
from market_graph.read.fields import parse_amount, parse_time
from market_graph.settings import Parameters, SettingError

MAX_ID = 256
EXPECTED = "expected UTF-8 text with one JSON object on each line"

_WHOLE = re.compile(r"(-?[0-9]+)(\.0+)?")
_EXPONENT = re.compile(r"[^eE]+[eE][-+]?[0-9]{1,3}")


class _Number(str):
    """A JSON number, kept as its text so that no float touches it."""


class _Object(list[tuple[str, object]]):
    """A JSON object, kept as pairs so that a repeated key shows."""


def parse_line(line: bytes, horizon: int) -> Event | Parameters:
    """Raises `ValueError` with the cause. `horizon` is the latest timestamp to believe."""
    fields = _decode(line)
    keys = {key for key, _ in fields}
    if "event_type" not in keys and keys & {"D", "T"}:
        return _parameters(fields)
    name = _text(fields, "event_type")
    if name.strip().lower() not in KINDS:
        raise ValueError(f"event_type {_shown(name)} is not purchase, befriend or unfriend")
    kind = KINDS.index(name.strip().lower())
    micros = _parsed(fields, "timestamp", lambda text: read_time(text, horizon))
    if kind == PURCHASE:
        return Event(kind, micros, _id(fields, "id"), "", _parsed(fields, "amount", read_amount))
    return Event(kind, micros, _id(fields, "id1"), _id(fields, "id2"), 0)


def read_amount(text: str) -> int:
    if isinstance(text, _Number) and _EXPONENT.fullmatch(text):
        text = f"{Decimal(text):f}"
    digits = text.strip().encode(errors="replace")
    negative = digits.startswith(b"-")
    units = parse_amount(digits, negative, len(digits))
    if negative and digits.strip(b"-0."):
        raise ValueError("is negative")
    return units


def read_time(text: str, horizon: int) -> int:
    data = text.strip().encode(errors="replace")
    return parse_time(data, 0, len(data), horizon)


def _decode(line: bytes) -> _Object:
    if len(line) > MAX_LINE:
        raise ValueError("the line is past the limit of 1 MiB")
    try:
        fields = _DECODER.decode(line.decode())
    except UnicodeDecodeError as error:
        raise ValueError(f"byte {error.start + 1} is not UTF-8; save the log as UTF-8") from None
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").lower()
        cause = f"more follows the object; {EXPECTED}" if cause == "extra data" else cause
        raise ValueError(f"broken JSON at column {error.colno}: {cause}") from None
    except RecursionError:
        raise ValueError("JSON nested past the parser's limit") from None
    if not isinstance(fields, _Object):
        raise ValueError(f"not a JSON object; {EXPECTED}")
    return fields


def _text(fields: _Object, key: str) -> str:
    values = [value for name, value in fields if name == key]
    if not values:
        raise ValueError(f"{key} is missing")
    if len(values) > 1:
        raise ValueError(f"{key} is given twice")
    value = values[0]
    if value is None or (isinstance(value, str) and not value.strip(" \t\r\n")):
        raise ValueError(f"{key} is empty")
    if not isinstance(value, str):
        raise ValueError(f"{key} is not a string or a number")
    return value


def _parsed(fields: _Object, key: str, parse: Callable[[str], int]) -> int:
    text = _text(fields, key)
    try:
        return parse(text)
    except ValueError as error:
        raise ValueError(f"{key} {_shown(text)} {error}") from None


def _id(fields: _Object, key: str) -> str:
    text = _text(fields, key)
    if len(text) > MAX_ID:
        raise ValueError(f"{key} {_shown(text)} is past the limit of {MAX_ID} characters")
    if text.encode(errors="ignore").decode() != text:
        raise ValueError(f"{key} {_shown(text)} holds half a surrogate pair")
    if isinstance(text, _Number):
        if "e" in text.lower():
            raise ValueError(f"{key} {text} has an exponent, so it may have lost digits")
        if whole := _WHOLE.fullmatch(text):  # data frames save the id 7 as 7.0
            return whole[1]
    return str(text)


def _parameters(fields: _Object) -> Parameters:
    try:
        return Parameters(_parsed(fields, "D", _whole), _parsed(fields, "T", _whole))
    except SettingError as error:
        raise ValueError(str(error)) from None


def _whole(text: str) -> int:
    whole = _WHOLE.fullmatch(text.strip())
    if not whole:
        raise ValueError("is not a whole number")
    if len(whole[1]) > 18:
        raise ValueError("is past the limit")
    return int(whole[1])


def _shown(text: str) -> str:
    quoted = json.dumps(text if len(text) <= 40 else f"{text[:40]}...", ensure_ascii=False)
    return quoted.encode(errors="backslashreplace").decode()  # it may hold half a surrogate pair


_DECODER = json.JSONDecoder(
    object_pairs_hook=_Object, parse_int=_Number, parse_float=_Number, parse_constant=str
)
