"""Results as Markdown."""

import os
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Each row is printed as it comes, since one may take minutes."""
    print(f"\n### {title}\n")
    _print_row(header)
    _print_row(["---", *["--:"] * (len(header) - 1)])
    for row in rows:
        _print_row(row)


def _print_row(cells: Sequence[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def figure(value: float, unit: str = "") -> str:
    """Three digits, or all the whole ones: 0.123, 12.3, 12,345."""
    return (f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}") + unit


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{next(models, platform.machine())}, {os.cpu_count()} cores, {memory:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()}"
    )
