"""What this process has done, for Prometheus. None of it needs the store, which may be down."""

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

from market_graph.pipeline.commit import Committed

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._events = self._counter("events", "Events stored.")
        self._flags = self._counter("flags", "Purchases flagged.")
        self._rejects = self._counter("rejects", "Bad lines kept.")
        self.responses = self._counter("responses", "HTTP responses.", "status")
        self.batch_seconds = Histogram(
            "market_graph_batch_seconds",
            "Time to read, store and judge a batch, with the wait for other writers.",
            registry=self.registry,
            buckets=_SECONDS,
        )

    def count(self, committed: Committed) -> None:
        self._events.inc(len(committed.batch.events))
        self._flags.inc(len(committed.flags))
        self._rejects.inc(len(committed.batch.rejects))

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"market_graph_{name}", meaning, labels, registry=self.registry)
