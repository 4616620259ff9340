"""Messages to events. A message holds one line of a log, or several."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from confluent_kafka import Message

from market_graph.errors import BadLine
from market_graph.events import Events
from market_graph.live.worker import Worker, count_lines
from market_graph.read.reader import Reader


def place(topic: str | None, partition: int | None, offset: int | None) -> str:
    return f"{topic}[{partition}]@{offset}"


def read_messages(worker: Worker, messages: Sequence[Message]) -> tuple[Events, list[BadLine]]:
    """Read all the messages as one block, and then trace each bad line back to its own."""
    texts = [message.value() or b"" for message in messages]
    found = []
    for index, text in enumerate(texts):
        doubtful = not text or text.isspace() or len(text) > worker.most_lines
        if doubtful and (cause := _refusal(messages[index].value(), worker.most_lines)):
            found.append((index, 1, cause, text.decode(errors="backslashreplace")))
            texts[index] = b""
    events, bad_lines = worker.read("", _joined(texts))
    ends = [0, *accumulate(map(count_lines, texts))] if bad_lines else []
    for _, line, cause, shown in bad_lines:
        index = bisect_left(ends, line) - 1
        found.append((index, line - ends[index], cause, shown))
    return events, [BadLine(_place_of(messages[each[0]]), *each[1:]) for each in sorted(found)]


def timestamps(messages: Sequence[Message], previous: int) -> list[int]:
    """The timestamp of each message's first event. One with none takes that of the one before."""
    texts = [message.value() or b"" for message in messages]
    reader, block = Reader("", lambda bad: None, keep_lines=False), _joined(texts)
    if block.count(b"\n") == len(texts) == len(events := reader.read(block)):
        return list(events.times)
    times = []
    for text in texts:
        first = reader.read(text.lstrip().partition(b"\n")[0])
        times.append(previous := first.times[0] if first else previous)
    return times


def _joined(texts: Sequence[bytes]) -> bytes:
    return b"\n".join([text.removesuffix(b"\n") for text in texts]) + b"\n"


def _refusal(value: bytes | None, most_lines: int) -> str:
    if value is None:
        return "the message's value is null"
    if not value.strip():
        return "the message is empty"
    if count_lines(value) > most_lines:
        return f"the message is past the limit of {most_lines:,} lines"
    return ""


def _place_of(message: Message) -> str:
    return place(message.topic(), message.partition(), message.offset())
