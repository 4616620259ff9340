"""market-graph on Neo4j, against the plain baseline.

Each figure comes from a new server, warmed up first as a long-running one would be.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from neo4j import Driver

from benchmarks import plain
from benchmarks.check import check
from benchmarks.measure import MARKET_GRAPH, Measurement, measure
from benchmarks.tables import figure, print_table
from benchmarks.workloads import WORKLOADS, Generator, Logs, Shape
from tests.servers import Neo4jServer

SMALL_BATCHES = ("--batch-size", "1000")
DETECT_JOBS = {
    "busy": ("busy", WORKLOADS["busy"], ()),
    "social": ("social at a fifth", WORKLOADS["social"].scaled(0.2), ()),
    "batches": ("busy, 1,000 events a batch", WORKLOADS["busy"], SMALL_BATCHES),
}
JOBS = ["ingest", *DETECT_JOBS, "history"]
WARM_UP = Shape(2_000, 40_000, 10_000)
SHORT_HISTORY = Shape(2_500, 125_000, 20_000)


@dataclass
class Bench:
    """The baseline is too slow for whole logs, so it is timed on `sample` events."""

    generator: Generator
    folder: Path
    sample: int
    _plain_paces: dict[Logs, plain.Pace] = field(default_factory=dict)

    def against_plain(self, jobs: list[str]) -> None:
        header = ["job", "events", "seconds", "client's MB", "events/s", "plain's", "faster by"]
        rows = (self._ingest_row() if job == "ingest" else self._detect_row(job) for job in jobs)
        print_table("Neo4j, 512 MB heap", header, rows)

    def longer_history(self) -> None:
        header = ["ms a purchase", "short history", "ten times the purchases", "growth"]
        print_table("Cost against length of history", header, self._history_rows())

    def _ingest_row(self) -> list[str]:
        logs = self.generator.logs(WORKLOADS["sample"])
        ours, _ = self._ingest_and_detect(logs)
        theirs = _on_new_server(plain.ingest, logs, 10 * self.sample)  # quick, and slow to warm up
        return _row("ingest, sample", logs.shape.history, ours, theirs)

    def _detect_row(self, job: str) -> list[str]:
        title, shape, options = DETECT_JOBS[job]
        logs = self.generator.logs(shape)
        _, ours = self._ingest_and_detect(logs, *options)
        return _row(f"detect, {title}", logs.shape.stream, ours, self._plain_detect(logs))

    def _history_rows(self) -> Iterator[list[str]]:
        both = [self.generator.logs(SHORT_HISTORY.with_more_purchases(n)) for n in (1, 10)]

        def ours(logs: Logs, *options: str) -> float:
            purchases = logs.stream.read_text().count('"purchase"')
            return self._ingest_and_detect(logs, *options)[1].seconds / purchases

        def theirs(logs: Logs) -> float:
            pace = self._plain_detect(logs)
            return pace.seconds / pace.purchases

        costs: dict[str, Callable[[Logs], float]] = {
            "detect": ours,
            "detect, 1,000 events a batch": lambda logs: ours(logs, *SMALL_BATCHES),
            "plain": theirs,
        }
        for name, cost in costs.items():
            short, long = (1000 * cost(logs) for logs in both)
            yield [name, figure(short), figure(long), figure(long / short, "x")]

    def _plain_detect(self, logs: Logs) -> plain.Pace:
        if logs not in self._plain_paces:
            self._plain_paces[logs] = _on_new_server(plain.detect, logs, self.sample)
        return self._plain_paces[logs]

    def _ingest_and_detect(self, logs: Logs, *options: str) -> tuple[Measurement, Measurement]:
        warm_up, output = self.generator.logs(WARM_UP), self.folder / "flags.json"
        with Neo4jServer() as server:

            def command(*arguments: str | Path) -> Measurement:
                return measure([*MARKET_GRAPH, *arguments, "--store", server.uri], env=server.env)

            def job(logs: Logs) -> tuple[Measurement, Measurement]:
                return (
                    command("ingest", logs.batch),
                    command("detect", logs.stream, "--output", output, "--overwrite", *options),
                )

            job(warm_up)
            command("reset", "--yes")
            took = job(logs)
        check(logs, output)
        return took


def _on_new_server(
    job: Callable[[Driver, Logs, int], plain.Pace], logs: Logs, sample: int
) -> plain.Pace:
    with Neo4jServer() as server, server.driver() as driver:
        return job(driver, logs, sample)


def _row(job: str, events: int, ours: Measurement, theirs: plain.Pace) -> list[str]:
    rate = events / ours.seconds
    figures = map(figure, (*ours, rate, theirs.rate))
    return [job, f"{events:,}", *figures, figure(rate / theirs.rate, "x")]
