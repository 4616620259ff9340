"""The options that several commands share."""

from typing import Annotated

import typer

RejectsOption = Annotated[
    str | None,
    typer.Option("--rejects", metavar="FILE", help="Go on past bad lines and keep them in FILE."),
]
OverwriteOption = Annotated[
    bool,
    typer.Option("--overwrite", help="Replace an existing output file instead of renaming it."),
]
