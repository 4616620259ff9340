"""market-graph with no server, against a peer and against itself."""

import os
import shlex
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from benchmarks.check import check, differences
from benchmarks.measure import (
    MARKET_GRAPH,
    BenchmarkError,
    Measurement,
    TooSlowError,
    best,
    measure,
    total,
)
from benchmarks.tables import figure, print_table
from benchmarks.workloads import ORDINARY, Generator, Logs, Shape

SHORT_STREAM = 1_000
RUN_COLUMNS = ["workload", "events", "flags", "seconds", "MB"]
PEER_COLUMNS = ["peer's seconds", "peer's MB", "faster by", "flags that differ"]


@dataclass
class Bench:
    """market-graph gets the best of `runs`; `peer`, a command line with three blanks, runs once."""

    generator: Generator
    folder: Path
    runs: int
    timeout: float
    peer: str | None = None

    def against_peer(self, shapes: Mapping[str, Shape]) -> None:
        rows = (
            self._run_row(name, self.generator.logs(shape))[1] for name, shape in shapes.items()
        )
        print_table("run", self._run_header, rows)

    def with_a_store(self, shapes: Mapping[str, Shape]) -> None:
        header = ["workload", "run", "ingest", "detect", "both / run", "MB", "1,000 events more"]
        rows = (self._store_row(name, self.generator.logs(shape)) for name, shape in shapes.items())
        print_table("ingest, then detect (seconds)", header, rows)

    def start_up(self) -> None:
        took = best(5 * self.runs, lambda: measure([*MARKET_GRAPH, "--help"]))
        print_table("Start-up", ["command", "seconds", "MB"], [["--help", *map(figure, took)]])

    def cliffs(self, shapes: Mapping[str, Shape]) -> None:
        header = [*self._run_header, "time an event / ordinary"]
        print_table("Cliffs", header, self._cliff_rows(shapes))

    def growth(self, shapes: Mapping[str, Shape]) -> None:
        header = ["workload", "seconds", "tenfold", "growth", "MB", "tenfold", "growth"]
        rows = (self._growth_row(name, shape) for name, shape in shapes.items())
        print_table("run, at ten times the users and events", header, rows)

    @property
    def _run_header(self) -> list[str]:
        return RUN_COLUMNS + PEER_COLUMNS * bool(self.peer)

    @property
    def _output(self) -> Path:
        return self.folder / "flags.json"

    def _time(self, *arguments: str | Path) -> Measurement:
        return measure([*MARKET_GRAPH, *arguments], timeout=self.timeout)

    def _run(self, logs: Logs) -> tuple[Measurement, int]:
        """What `run` took, and how many flags it found."""
        arguments = "run", logs.batch, logs.stream, self._output, "--overwrite"
        return best(self.runs, lambda: self._time(*arguments)), check(logs, self._output)

    def _run_row(self, name: str, logs: Logs) -> tuple[Measurement | None, list[str]]:
        row = [name, f"{logs.shape.events:,}"]
        try:
            took, flags = self._run(logs)
        except TooSlowError:
            return None, [*row, "", f"over {self.timeout:g}"]
        return took, [*row, f"{flags:,}", *map(figure, took), *self._peer_cells(logs, took)]

    def _peer_cells(self, logs: Logs, ours: Measurement) -> list[str]:
        if not self.peer:
            return []
        output = self.folder / "peer.json"
        output.unlink(missing_ok=True)
        command = shlex.split(self.peer)
        for blank, path in {
            "{batch}": logs.batch,
            "{stream}": logs.stream,
            "{out}": output,
        }.items():
            command = [word.replace(blank, str(path)) for word in command]
        try:
            took = measure(command, timeout=self.timeout)
            differing = differences(self._output, output)
        except TooSlowError:
            at_least = figure(self.timeout / ours.seconds, "x")
            return [f"over {self.timeout:g}", "", f"over {at_least}", ""]
        except BenchmarkError as error:
            return [" ".join(str(error).replace("|", " ").split())[:80], "", "", ""]
        except (FileNotFoundError, ValueError, KeyError):
            return ["no flags that can be read", "", "", ""]
        return [*map(figure, took), figure(took.seconds / ours.seconds, "x"), f"{differing:,}"]

    def _store_row(self, name: str, logs: Logs) -> list[str]:
        run, _ = self._run(logs)
        expected = self._output.read_bytes()
        history, work = self.folder / "history", self.folder / "work"
        short = self.folder / "short_stream.json"
        with logs.stream.open() as stream:
            short.write_text("".join(islice(stream, SHORT_STREAM)))

        def ingest() -> Measurement:
            shutil.rmtree(history, ignore_errors=True)
            history.mkdir()
            return self._time("ingest", logs.batch, "--store", history / "store.db")

        def detect(stream: Path) -> Measurement:
            shutil.rmtree(work, ignore_errors=True)
            shutil.copytree(history, work)
            os.sync()  # or the store's first commit would wait for the whole copy
            options = "--store", work / "store.db", "--output", self._output, "--overwrite"
            return self._time("detect", stream, *options)

        steps = [best(self.runs, ingest), best(self.runs, lambda: detect(logs.stream))]
        whole = self._output.read_bytes()
        brief = best(self.runs, lambda: detect(short))
        if whole != expected or not expected.startswith(self._output.read_bytes()):
            raise BenchmarkError(f"detect and run give different flags for {logs.stream}")
        both = total(steps)
        return [
            name,
            *(figure(took.seconds) for took in (run, *steps)),
            figure(both.seconds / run.seconds, "x"),
            figure(both.megabytes),
            figure(brief.seconds),
        ]

    def _cliff_rows(self, shapes: Mapping[str, Shape]) -> Iterator[list[str]]:
        usual = None
        for name, shape in {"ordinary": ORDINARY, **shapes}.items():
            logs = self.generator.logs(shape)
            took, row = self._run_row(name, logs)
            if took and shape is ORDINARY:
                usual = took.seconds / logs.shape.events
            if took and usual:
                row.append(figure(took.seconds / logs.shape.events / usual, "x"))
            yield row

    def _growth_row(self, name: str, shape: Shape) -> list[str]:
        small, large = (self._run(self.generator.logs(shape.scaled(by)))[0] for by in (1, 10))
        row = [name]
        for before, after in zip(small, large, strict=True):
            row += [figure(before), figure(after), figure(after / before, "x")]
        return row
