"""Looking after a store: status, export, import and reset."""

import json
import sys
from contextlib import closing
from typing import Annotated

import typer

from market_graph.cli.options import JsonOption, OverwriteOption, StoreOption, lasting
from market_graph.cli.terminal import progress_bar, say
from market_graph.errors import MarketGraphError
from market_graph.store import DEFAULT_STORE, open_store
from market_graph.write.text import counted

app = typer.Typer()


@app.command()
def status(store: StoreOption = DEFAULT_STORE, as_json: JsonOption = False) -> None:
    """Count what a store holds, and show its D and T.

    \b
    Example:
      market-graph status --store shop.db --json
    """
    from market_graph.market import Market

    with Market(lasting(store)) as market:
        found = market.status()._asdict()
    found["D"], found["T"] = found.pop("degree"), found.pop("tracked")
    if as_json:
        print(json.dumps(found))
    else:
        for name, value in found.items():
            print(f"{name:<12}{'unset' if value is None else f'{value:,}':>12}")


@app.command()
def export(
    file: Annotated[str | None, typer.Argument(metavar="[FILE]", help="The backup.")] = None,
    logs: Annotated[
        str | None,
        typer.Option("--logs", metavar="FOLDER", help="Write batch_log.json and stream_log.json."),
    ] = None,
    store: StoreOption = DEFAULT_STORE,
    overwrite: OverwriteOption = False,
) -> None:
    """Write a whole store to a file, or its events as plain logs.

    \b
    Example:
      market-graph export backup.db --store shop.db
    """
    from market_graph.backup import export_logs, export_store

    if (file is None) == (logs is None):
        raise MarketGraphError("give either FILE or --logs FOLDER")
    export, target = (export_store, file) if file else (export_logs, logs or ".")
    with closing(open_store(lasting(store))) as source, progress_bar() as on_progress:
        events = export(source, target, overwrite=overwrite, on_progress=on_progress)
    say(f"{counted(events, 'event')} exported to {target}")


@app.command("import")
def import_(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A file that export wrote.")],
    store: StoreOption = DEFAULT_STORE,
) -> None:
    """Fill a new or empty store from an exported file.

    \b
    Example:
      market-graph import backup.db --store neo4j://localhost
    """
    from market_graph.backup import import_store

    with progress_bar() as on_progress:
        events = import_store(file, lasting(store), on_progress)
    say(f"{counted(events, 'event')} imported into {store}")


@app.command()
def reset(
    store: StoreOption = DEFAULT_STORE,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Delete every event and flag in a store, and nothing else.

    \b
    Example:
      market-graph reset --store shop.db --yes
    """
    with closing(open_store(lasting(store))) as opened:
        if not yes:
            print(f"Delete everything in {store}? [y/N] ", end="", file=sys.stderr, flush=True)
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise MarketGraphError("nothing was deleted; answer y, or give --yes")
        opened.reset()
    say(f"{store} is empty")
