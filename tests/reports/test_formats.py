import csv
import io
import json

import duckdb
import pytest

from market_graph.errors import MarketGraphError
from market_graph.reports import read_sessions, read_visits
from market_graph.write.spreadsheet import as_text
from tests.reports.logs import create, jsonl, update


def text(report, format):
    return b"".join(report.encode(format)).decode()


def test_visits_in_each_format(saved, tmp_path):
    row = {"documentId": "d1", "start": "2024-03-01T09:00Z", "end": "2024-03-01T10:00Z"}
    row |= {"visits": 1, "uniques": 1, "time": 0.5, "completion": 1}
    with read_visits(saved(jsonl(create(), update()))) as hours:
        assert text(hours, "pipe") == "d1|2024-03-01T09:00Z|2024-03-01T10:00Z|1|1|0.5|1\n"
        assert text(hours, "csv") == f"{','.join(row)}\n{','.join(map(str, row.values()))}\n"
        assert json.loads(text(hours, "jsonl")) == row
        assert json.loads(text(hours, "json")) == [row]
        hours.write(tmp_path / "hours.parquet", "parquet")
        with pytest.raises(MarketGraphError, match='format "xml" is not one of'):
            text(hours, "xml")
    stored = duckdb.connect().read_parquet(str(tmp_path / "hours.parquet"))
    assert stored.columns == list(row)
    assert stored.select("epoch(start), typeof(start), time").fetchall() == [
        (1_709_283_600, "TIMESTAMP WITH TIME ZONE", 0.5)
    ]


def test_sessions_in_each_format(saved):
    with read_sessions(saved(b"u1,1,open\nu1,3,open\nu1,6,close\nu2,1,open\n")) as sessions:
        averages = sessions.averages()
        assert text(averages, "json") == (
            '[{"userId":"u1","average":2.5},{"userId":"u2","average":null}]\n'
        )
        assert text(averages, "csv") == "userId,average,count,total\nu1,2.5,2,5\nu2,,0,0\n"
        assert text(averages, "pipe") == "u1|2.5|2|5\nu2||0|0\n"
        assert text(averages, "jsonl").startswith(
            '{"userId":"u1","average":2.5,"count":2,"total":5}\n'
        )


def test_a_long_array_is_whole(saved):
    users = [f"{number:0200}" for number in range(6000)]
    with read_sessions(saved("".join(f"{user},1,open\n" for user in users).encode())) as sessions:
        assert [row["userId"] for row in json.loads(text(sessions.averages(), "json"))] == users


def test_text_from_the_log_stays_text(saved):
    names = sorted(["=1+1", " @x", "-2", "+a", "\tx", "a=b", "a|b", "two\nlines", '"', "'); --"])
    with read_visits(saved(jsonl(*(create(name, document=name) for name in names)))) as hours:
        piped = csv.reader(io.StringIO(text(hours, "pipe")), delimiter="|")
        assert [row[0] for row in piped] == names
        sheet = csv.DictReader(io.StringIO(text(hours, "csv")))
        assert [row["documentId"] for row in sheet] == [as_text(name) for name in names]
