"""How far a store has got with a topic, kept as marks beside the events."""

from collections.abc import Mapping
from typing import NamedTuple

from market_graph.errors import BadLine
from market_graph.live.kafka.cluster import Topic
from market_graph.live.kafka.messages import place
from market_graph.store.base import Store


class Progress(NamedTuple):
    topic_id: str  # empty if the store has never met the topic
    offsets: list[int]  # the next one to store, for each partition
    unsent: int = 0  # the batch whose flags and rejects may not have been delivered

    def marks(self, topic: Topic, known: "Progress") -> dict[str, str]:
        """The marks that turn `known` into this."""
        before = known._marks(topic)
        return {key: value for key, value in self._marks(topic).items() if before[key] != value}

    def _marks(self, topic: Topic) -> Mapping[str, str]:
        values = map(str, (self.topic_id, self.unsent, *self.offsets))
        return dict(zip(_keys(topic), values, strict=True))


def stored_progress(store: Store, topic: Topic) -> Progress:
    keys = _keys(topic)
    marks = store.marks(keys)
    unsent, *offsets = (int(marks.get(key, 0)) for key in keys[1:])
    return Progress(marks.get(keys[0], ""), offsets, unsent)


def resume(
    known: Progress, topic: Topic, extents: list[tuple[int, int]]
) -> tuple[Progress, list[BadLine]]:
    """Where the topic can be taken up, and each loss that this would pass over."""
    start = Progress(topic.id, [first for first, _ in extents], known.unsent)
    if not known.topic_id:
        return start, []
    if known.topic_id != topic.id:
        cause = "the topic was deleted and made again, or is another cluster's"
        return start, [BadLine(topic.name, 1, cause, "")]
    offsets, losses = [], []
    for partition, (offset, (first, end)) in enumerate(zip(known.offsets, extents, strict=True)):
        offsets.append(min(max(offset, first), end))
        if offset != offsets[-1]:
            gone = f"offsets {offset} to {first - 1} were removed before they were stored"
            cause = gone if offset < first else f"the partition has been cut back to offset {end}"
            losses.append(BadLine(place(topic.name, partition, offset), 1, cause, ""))
    return start._replace(offsets=offsets), losses


def _keys(topic: Topic) -> list[str]:
    partitions = [f"{topic.id}:{partition}" for partition in range(topic.partitions)]
    return [f"kafka:{topic.name}:{name}" for name in ("id", "unsent", *partitions)]
