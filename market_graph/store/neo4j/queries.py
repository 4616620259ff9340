"""The statements in cypher/*.cypher, each under the name in its `// name:` comment."""

import re
from functools import cache
from importlib.resources import files


@cache
def queries() -> dict[str, str]:
    found: dict[str, str] = {}
    for file in ("schema", "append", "journal", "windows"):
        text = files("market_graph.cypher").joinpath(f"{file}.cypher").read_text("utf-8")
        found.update(re.findall(r"^// name: (\w+)\n((?:.+\n)+)", text, re.MULTILINE))
    return found


def query(name: str, degree: int = 1) -> str:
    return queries()[name].replace("DEGREE", f"{degree:d}")


def timestamp(micros: int) -> tuple[int, int]:
    """The arguments of Cypher's `datetime.fromepoch`."""
    return micros // 1_000_000, micros % 1_000_000 * 1_000
