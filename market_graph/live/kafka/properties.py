"""The user's Kafka client settings. No message here repeats one, since it may be a secret."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from market_graph.errors import MarketGraphError
from market_graph.read.blocks import StrPath

_SETTING = re.compile(r"\s*([a-z][a-z0-9._]*)\s*=(.*)", re.DOTALL)
_SECRET = re.compile(r"pass|secret|token|jaas|credential|user\.info|key\.pem|oauthbearer\.config")
_SECRET_WITHIN = re.compile(rf"(sasl|ssl)\.[a-z0-9._]*({_SECRET.pattern})[a-z.]*[\s=:]")


def client_settings(file: StrPath | None = None, pairs: Iterable[str] = ()) -> dict[str, str]:
    """Read KEY=VALUE from the lines of a properties file, and then from `pairs`, which win."""
    lines = Path(file).read_text("utf-8-sig", errors="replace").splitlines() if file else []
    placed = [
        (f"{file}:{number}", line)
        for number, line in enumerate(lines, 1)
        if line.strip() and not line.lstrip().startswith(("#", "!"))
    ]
    placed += [(f"client setting {number}", pair) for number, pair in enumerate(pairs, 1)]
    settings = {}
    for place, text in placed:
        if not (setting := _SETTING.fullmatch(text)):
            raise MarketGraphError(f"{place}: expected KEY=VALUE, such as security.protocol=SSL")
        key, value = setting[1], setting[2].strip()
        if not _SECRET.search(key) and _SECRET_WITHIN.search(value):
            raise MarketGraphError(f"{place}: more follows the value of {key}; give one at a time")
        settings[key] = value
    return settings


def without_secrets(text: str, settings: Mapping[str, str]) -> str:
    secrets = [value for key, value in settings.items() if value and _SECRET.search(key)]
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "[hidden]")
    return text
