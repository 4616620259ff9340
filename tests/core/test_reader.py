"""Logs as people really save them, and bad lines."""

import gzip
import json
import random
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from market_graph import BadLineError, MarketGraphError
from market_graph.events import Event, events_of, unpack
from market_graph.read.blocks import LineJoiner
from market_graph.read.line import parse_line
from market_graph.read.reader import Reader
from market_graph.settings import Parameters
from market_graph.units import EPOCH
from tests.core.logs import befriend, day, parameters, purchase, read, text, wild

GOOD = purchase("7", "12.50")
LOG = text([parameters(), *day(0, 20)])


def row(**raw):
    """Read a purchase with these values, as raw JSON, both alone and after a line of its shape."""
    fields = {"timestamp": '"2024-03-01 00:00:00"', "id": '"7"', "amount": '"12.50"'} | raw
    line = ", ".join(f'"{key}": {value}' for key, value in fields.items())
    line = f'{{"event_type": "purchase", {line}}}'
    first, _, again = read([line, GOOD, line]).rows()
    assert first == again
    return first


def rows_of(path, on_bad_line=None):
    reader = Reader(path.name, *filter(None, [on_bad_line]))
    return [event for events in reader.read_file(path) for event in events.rows()]


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + LOG,
        LOG.replace(b"\n", b"\r\n"),
        b"\n \n" + LOG.replace(b"\n", b"\n\r\n\t\n"),
        LOG.rstrip(),
        LOG.replace(b": ", b":").replace(b", ", b" ,\t"),
        LOG.replace(b'"purchase"', b'" Purchase "').replace(b'"befriend"', b'"BEFRIEND"'),
        LOG.replace(b"}", b', "basket": [{"id": "x", "amount": 1}, 2], "note": "\\"}\\""}'),
        LOG.replace(b"}", b', "basket": {"id": "x", "amount": -1.5, "event_type": "y"}}'),
        LOG + b"\xef\xbb\xbf" + text([parameters()]),
        text(json.dumps(json.loads(line), sort_keys=True) for line in LOG.splitlines()),
    ],
    ids=range(10),
)
def test_a_log_saved_another_way_reads_the_same(tmp_path, saved):
    (tmp_path / "log.json").write_bytes(saved)
    assert rows_of(tmp_path / "log.json") == list(read(day(0, 20)).rows())


def test_gzip(tmp_path):
    path = tmp_path / "log.json.gz"
    path.write_bytes(gzip.compress(LOG))
    assert rows_of(path) == list(read(day(0, 20)).rows())
    path.write_bytes(gzip.compress(LOG)[:-9])
    with pytest.raises(MarketGraphError, match="not a whole gzip file"):
        rows_of(path)


@pytest.mark.parametrize(
    ("raw", "user"),
    [
        ("7", "7"),
        ("7.0", "7"),
        ("-7", "-7"),
        ('"07"', "07"),
        ('"zo\\u00eb"', "zoë"),
        ('"zoë"', "zoë"),
        ("12345678901234567890123", "12345678901234567890123"),
        (json.dumps("é" * 256), "é" * 256),
    ],
)
def test_ids(raw, user):
    assert row(id=raw).user == user


@pytest.mark.parametrize(
    ("raw", "units"),
    [
        ('"100"', 1_000_000),
        ('" 2.1 "', 21_000),
        ('".5"', 5_000),
        ("0", 0),
        ("-0.0", 0),
        ("25.73", 257_300),
        ("1e3", 10_000_000),
        ('"0.00005"', 0),
        ('"0.00015"', 2),
        ('"0.000050001"', 1),
        ('"100000000000000"', 10**18),
    ],
)
def test_amounts(raw, units):
    assert row(amount=raw).units == units


@given(st.decimals(0, 10**14, places=7))
def test_amounts_round_half_to_even(amount):
    assert row(amount=f"{amount:f}").units == round(amount * Decimal(10_000))


@pytest.mark.parametrize(
    "raw",
    [
        "2024/03/01 09:05",
        "2024-3-1 9:05:00",
        "2024-03-01T09:05:00Z",
        "2024-03-01T09:05:00.0000009",
        "2024-03-01 10:35:00+01:30",
        "2024-03-01 04:05:00 -0500",
        "2024-03-01T11:05+02",
        "2024-03-01 09:05:00 UTC",
    ],
)
def test_timestamps(raw):
    micros = row(timestamp=f'"{raw}"').micros
    assert EPOCH + timedelta(microseconds=micros) == datetime(2024, 3, 1, 9, 5, tzinfo=UTC)


@given(st.datetimes(datetime(1, 1, 2), datetime(2025, 1, 1)), st.integers(-1439, 1439))
def test_timestamps_agree_with_the_calendar(local, offset):
    when = local.replace(tzinfo=timezone(timedelta(minutes=offset)))
    assert timedelta(microseconds=row(timestamp=f'"{when.isoformat()}"').micros) == when - EPOCH


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (GOOD[:-1], "broken JSON"),
        (GOOD + GOOD, "more follows the object"),
        ("[1]", "not a JSON object"),
        ("{}", "event_type is missing"),
        (GOOD.replace("purchase", "refund"), 'event_type "refund" is not'),
        (GOOD.replace('"7"', '""'), "id is empty"),
        (GOOD.replace('"7"', '" "'), "id is empty"),
        (GOOD.replace('"7"', "null"), "id is empty"),
        (GOOD.replace('"7"', "true"), "id is not a string or a number"),
        (GOOD.replace('"7"', "1.2e18"), "may have lost digits"),
        (GOOD.replace('"7"', '"\\ud800"'), "surrogate"),
        (GOOD.replace('"7"', '"7", "id": "8"'), "id is given twice"),
        (befriend("1", "2").replace("id2", "id"), "id2 is missing"),
        (purchase("7", "abd"), 'amount "abd" is not a number'),
        (purchase("7", "1,601.83"), "is not a number"),
        (purchase("7", "nan"), "is not a number"),
        (purchase("7", "."), "is not a number"),
        (GOOD.replace('"12.50"', "Infinity"), "is not a number"),
        (purchase("7", "-0.01"), "is negative"),
        (GOOD.replace("00:00:00", "11:33:61"), "not a possible date"),
        (GOOD.replace("2024-03-01", "2023-02-29"), "not a possible date"),
        (GOOD.replace("2024-03-01", "06/07/2017"), "year first"),
        (GOOD.replace('"2024-03-01 00:00:00"', "1497353581"), "year first"),
        (GOOD.replace("2024", "9024"), "over a year ahead"),
        (parameters(0, 5), "D (degree) must be at least 1"),
        (parameters(2, 1), "T (tracked) must be at least 2"),
        (parameters(2.5, 5), "not a whole number"),
        (parameters(3, 5), "gives D=3, T=5, but D=2, T=5 is in force"),
        (parameters(1001, 5), "limit of 1,000"),
        (parameters(2, 1_000_001), "limit of 1,000,000"),
        (purchase("7", "100000000000000.0001"), "limit of 10^14"),
        (purchase("7", "9" * 5000), "limit of 10^14"),
        (purchase("7" * 257, 1), "limit of 256 characters"),
        (GOOD + " " * (3 << 20), "limit of 1 MiB"),
        ("[" * 200_000, "nested past"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_line_is_named_and_costs_no_other(tmp_path, line, cause):
    path, bad = tmp_path / "log.json", []
    path.write_bytes(text([parameters(), GOOD, "", line, GOOD, line]))
    assert len(rows_of(path, bad.append)) == 2
    assert [(each.line, each.text[:999]) for each in bad] == [(4, line[:999]), (6, line[:999])]
    with pytest.raises(BadLineError, match=r"^log\.json:4: ") as stopped:
        rows_of(path)
    assert cause in str(stopped.value)


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (LOG.decode().encode("utf-16"), "UTF-16"),
        (b"event_type,timestamp,id,amount\npurchase,2024-03-01 09:00:00,7,1\n", "CSV"),
        (f"[\n{GOOD},\n{GOOD}\n]\n".encode(), "one JSON array"),
        (json.dumps(json.loads(GOOD), indent=2).encode(), "indented JSON"),
        (gzip.compress(LOG), "gzip"),
        (LOG.replace(b"\n", b"\r"), "CR alone"),
    ],
    ids=range(6),
)
def test_a_file_of_another_kind_stops_even_a_run_that_keeps_bad_lines(tmp_path, content, kind):
    (tmp_path / "log.json").write_bytes(content)
    with pytest.raises(BadLineError, match=f"{kind}.*one JSON object on each line"):
        rows_of(tmp_path / "log.json", [].append)


def test_a_parameter_line_cannot_change_what_events_were_judged_with():
    with pytest.raises(BadLineError, match="log:2: "):
        Reader("log", assumed=Parameters(2, 5)).read(text([GOOD, parameters(3, 5)]))


@pytest.mark.parametrize("seed", range(10))
def test_the_scanner_reads_a_damaged_line_as_the_strict_parser_does(seed):
    rng = random.Random(seed)
    numbers = (
        '{"id": 7, "amount": 12.5, "x": [-1], "event_type": "purchase", "timestamp": "2024-03-01"}'
    )
    good = [line.encode() for line in [*wild(rng, 10, 4), numbers]]
    lines = list(good)
    for _ in range(1500):
        line = bytearray(rng.choice(good))
        at = rng.randrange(len(line))
        line[at : at + rng.randrange(3)] = rng.choices(
            b'0019.-e" \\,:{}\t\0\xc3\xff', k=rng.randrange(3)
        )
        lines.append(bytes(line))
    expected = []
    for line in lines:
        try:
            expected.append(parse_line(line, 1_750_000_000_000_000))
        except ValueError:
            continue
    found = Reader("log", [].append).read(b"\n".join(lines)).rows()
    assert [event for event in found if event.micros <= 1_750_000_000_000_000] == expected


@given(st.lists(st.binary(max_size=9).map(lambda b: b.replace(b"\0", b"\n"))))
def test_lines_are_joined_however_the_bytes_arrive(chunks):
    joiner, whole = LineJoiner(), b"".join(chunks)
    blocks = [*map(joiner.feed, chunks), joiner.finish()]
    assert all(block.endswith(b"\n") for block in blocks if block)
    assert b"".join(blocks) in (whole, whole + b"\n")


ids = st.text(min_size=1) | st.integers(0, 10**19).map(str)
times = st.integers(-(6 * 10**16), 2 * 10**17)
events = st.builds(Event, st.just(0), times, ids, st.just(""), st.integers(0, 10**18)) | st.builds(
    Event, st.sampled_from([1, 2]), times, ids, ids, st.just(0)
)


@given(st.lists(events, max_size=8), st.integers(0, 8))
def test_events_survive_cutting_joining_and_packing(rows, at):
    whole = events_of(rows)
    joined = whole.cut(0, at)
    joined.extend(whole.cut(at, 99))
    assert list(unpack(joined.pack()).rows()) == rows
