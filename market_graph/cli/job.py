"""The main job: run, ingest and detect."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated

import typer

from market_graph.cli.options import (
    BatchSizeOption,
    CreateOption,
    DegreeOption,
    MinAmountOption,
    MinHistoryOption,
    OverwriteOption,
    RejectsOption,
    RuleOption,
    SigmasOption,
    StoreOption,
    TrackedOption,
    lasting,
)
from market_graph.cli.service import become_service
from market_graph.cli.terminal import progress_bar, say
from market_graph.errors import MarketGraphError
from market_graph.flag import Flag
from market_graph.pipeline.summary import OnFlags, Summary
from market_graph.read.blocks import check_input
from market_graph.settings import UNSET, Rule
from market_graph.store import DEFAULT_STORE, store_files
from market_graph.units import time_text
from market_graph.write.logs import flag_lines
from market_graph.write.output import Writer, growing_output, output
from market_graph.write.rejects import Rejects, keeping_rejects
from market_graph.write.text import counted

app = typer.Typer()

VerboseOption = Annotated[
    bool, typer.Option("--verbose", "-v", help="Describe each flag as it is found.")
]
AsNewOption = Annotated[
    bool, typer.Option("--as-new", help="Take all events as new, even if they look stored.")
]


@app.command()
def run(
    batch: Annotated[str, typer.Argument(metavar="BATCH", help="The history.")],
    stream: Annotated[str, typer.Argument(metavar="STREAM", help="The events to judge.")],
    out: Annotated[str, typer.Argument(metavar="OUT", help="The flags file, or - to print.")],
    store: Annotated[
        str | None,
        typer.Option(
            "--store", metavar="STORE", help="Keep the market in a file, Neo4j or networkx."
        ),
    ] = None,
    degree: DegreeOption = None,
    tracked: TrackedOption = None,
    sigmas: SigmasOption = 3,
    rule: RuleOption = "standard",
    min_amount: MinAmountOption = 0,
    min_history: MinHistoryOption = 2,
    rejects: RejectsOption = None,
    overwrite: OverwriteOption = False,
    verbose: VerboseOption = False,
) -> None:
    """Flag a stream's purchases, given the history before it.

    \b
    Example:
      market-graph run batch_log.json stream_log.json flagged_purchases.json
    """
    from market_graph import job

    inputs = [batch, stream, *store_files(store)]
    with (
        _summarised(rejects, [*inputs, out], overwrite) as (summary, on_bad_line),
        output(out, inputs=inputs, overwrite=overwrite) as file,
        progress_bar() as on_progress,
    ):
        done = job.run(
            *(batch, stream, _writing(file, verbose)),
            store=store,
            degree=degree,
            tracked=tracked,
            rule=Rule(rule, sigmas, min_amount, min_history),
            on_bad_line=on_bad_line,
            on_progress=on_progress,
        )
        summary.add(done)


@app.command()
def ingest(
    logs: Annotated[list[str], typer.Argument(metavar="LOG...", help="- is standard input.")],
    store: StoreOption = DEFAULT_STORE,
    degree: DegreeOption = None,
    tracked: TrackedOption = None,
    as_new: AsNewOption = False,
    batch_size: BatchSizeOption = None,
    rejects: RejectsOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Add history to a store, creating it if need be.

    \b
    Example:
      market-graph ingest batch_log.json --store shop.db
    """
    from market_graph.market import Market

    for log in logs:
        check_input(log)
    with (
        _summarised(rejects, [*logs, *store_files(store)], overwrite) as (summary, on_bad_line),
        progress_bar() as on_progress,
        Market(
            lasting(store),
            create="to write",
            batch_size=batch_size,
            on_bad_line=on_bad_line,
            on_progress=on_progress,
        ) as market,
    ):
        for log in logs:
            summary.add(market.ingest(log, degree=degree, tracked=tracked, as_new=as_new))


@app.command()
def detect(
    stream: Annotated[str, typer.Argument(metavar="STREAM", help="- is standard input.")],
    out: Annotated[
        str, typer.Option("--output", "-o", metavar="OUT", help="The flags file, or - to print.")
    ] = "-",
    store: StoreOption = DEFAULT_STORE,
    create: CreateOption = False,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Keep reading as the log grows or rotates.")
    ] = False,
    degree: DegreeOption = None,
    tracked: TrackedOption = None,
    sigmas: SigmasOption = 3,
    rule: RuleOption = "standard",
    min_amount: MinAmountOption = 0,
    min_history: MinHistoryOption = 2,
    as_new: AsNewOption = False,
    batch_size: BatchSizeOption = None,
    rejects: RejectsOption = None,
    overwrite: OverwriteOption = False,
    verbose: VerboseOption = False,
) -> None:
    """Judge a stream against a store, add it, and write its flags.

    \b
    Example:
      market-graph detect stream_log.json --store shop.db --output flagged_purchases.json
    """
    from market_graph.market import Market

    if follow and rejects:
        raise MarketGraphError("--follow keeps bad lines in the store; see `market-graph rejects`")
    check_input(stream)
    inputs, judged_by = [stream, *store_files(store)], Rule(rule, sigmas, min_amount, min_history)
    with (
        _summarised(rejects, [*inputs, out], overwrite) as (summary, on_bad_line),
        progress_bar() as on_progress,
        Market(
            lasting(store),
            create="to write" if create else False,
            batch_size=batch_size,
            on_bad_line=on_bad_line,
            on_progress=on_progress,
        ) as market,
        (growing_output if follow else output)(out, inputs=inputs, overwrite=overwrite) as file,
    ):
        job = partial(market.follow, stopping=become_service()) if follow else market.detect
        on_flags = _writing(file, verbose)
        summary.add(
            job(stream, on_flags, degree=degree, tracked=tracked, rule=judged_by, as_new=as_new)
        )


def _writing(file: Writer, verbose: bool) -> OnFlags:
    def write(flags: list[Flag]) -> None:
        file.write(flag_lines(flags))
        for flag in flags if verbose else ():
            purchase = flag.purchase
            say(
                f"purchase {purchase.id}: {purchase.user} spent {purchase.amount} at"
                f" {time_text(purchase.micros)}; their network's mean is {flag.mean}, sd {flag.sd}"
            )

    return write


@contextmanager
def _summarised(
    rejects: str | None, others: list[str], overwrite: bool
) -> Iterator[tuple[Summary, Rejects]]:
    """Keep a job's bad lines, and end it with its summary line."""
    started, summary, failure = time.monotonic(), Summary(), None
    with keeping_rejects(rejects, inputs=others, overwrite=overwrite) as kept:
        try:
            yield summary, kept
        except MarketGraphError as error:
            if not summary.events:
                raise
            failure = error  # an earlier log is stored, so its bad lines must be kept
    if failure:
        raise failure
    parts = [counted(summary.events, "event")]
    if summary.already_stored:
        parts.append(f"{summary.already_stored:,} already stored")
    if settings := summary.settings:
        parts.append(
            f"{counted(summary.flags, 'flag')} (D={settings.degree}, T={settings.tracked})"
        )
    elif summary.parameters != UNSET:
        parts[-1] += f" ({summary.parameters})"
    if rejects or summary.rejects:
        bad = counted(kept.count + summary.rejects, "bad line")
        parts.append(f"{bad} kept in {rejects or 'the store'}")
    say(f"{', '.join(parts)}, {time.monotonic() - started:.2f} s")
