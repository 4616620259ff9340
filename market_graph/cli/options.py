"""The options that several commands share."""

from typing import Annotated

import typer

from market_graph.errors import MarketGraphError
from market_graph.settings import RuleName
from market_graph.store import IN_MEMORY

RejectsOption = Annotated[
    str | None,
    typer.Option("--rejects", metavar="FILE", help="Go on past bad lines and keep them in FILE."),
]
OverwriteOption = Annotated[
    bool,
    typer.Option("--overwrite", help="Replace an existing output file instead of renaming it."),
]
StoreOption = Annotated[
    str,
    typer.Option(
        "--store",
        envvar="MARKET_GRAPH_STORE",
        metavar="STORE",
        help="A file path, or a neo4j:// or bolt:// URI.",
    ),
]
CreateOption = Annotated[
    bool, typer.Option("--create", help="Start an empty store if there is none.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
DegreeOption = Annotated[
    int | None, typer.Option("--degree", metavar="D", help="Friendships from a buyer to follow.")
]
TrackedOption = Annotated[
    int | None, typer.Option("--tracked", metavar="T", help="Latest purchases to compare with.")
]
SigmasOption = Annotated[
    float, typer.Option("--sigmas", metavar="K", help="Flag above mean + K sd.")
]
RuleOption = Annotated[
    RuleName, typer.Option("--rule", help="robust sets a window's outliers aside first.")
]
MinAmountOption = Annotated[
    float, typer.Option("--min-amount", metavar="AMOUNT", help="Flag nothing below this.")
]
MinHistoryOption = Annotated[
    int, typer.Option("--min-history", metavar="N", help="Flag nothing on a shorter window.")
]
BatchSizeOption = Annotated[
    int | None,
    typer.Option("--batch-size", metavar="N", min=1, help="Store at most N events at a time."),
]


def lasting(store: str) -> str:
    """A store that is still there for the next command."""
    if store == IN_MEMORY:
        raise MarketGraphError("the networkx store keeps nothing; use it with run, or name a file")
    return store
