"""How many flags each rule keeps when a few purchases are extreme."""

import json
import random
from decimal import Decimal
from pathlib import Path

from benchmarks.tables import print_table
from benchmarks.workloads import Logs
from market_graph import Flag, Rule, run

ONE_IN, FACTOR = 200, 1_000


def compare_rules(logs: Logs, folder: Path, seed: int) -> None:
    rng = random.Random(seed)
    untouched = logs.batch, logs.stream
    spoiled = _spoil(logs.batch, folder, rng), _spoil(logs.stream, folder, rng)
    wanted, rows = _flagged(untouched, Rule()), []
    for rule in (Rule("standard"), Rule("robust")):
        usual, kept = _flagged(untouched, rule), _flagged(spoiled, rule) & wanted
        shares = f"{len(usual) / len(wanted):.2f}x", f"{len(kept) / len(wanted):.1%}"
        rows.append([rule.name, f"{len(usual):,}", *shares])
    header = ["rule", "flags, untouched", "against standard", "standard's flags kept when spoiled"]
    print_table(f"One purchase in {ONE_IN} multiplied by {FACTOR:,}", header, rows)


def _spoil(log: Path, folder: Path, rng: random.Random) -> Path:
    with log.open() as lines, (folder / log.name).open("w") as out:
        for line in lines:
            if "amount" in line and rng.randrange(ONE_IN) == 0:
                event = json.loads(line)
                line = json.dumps(event | {"amount": str(Decimal(event["amount"]) * FACTOR)}) + "\n"
            out.write(line)
    return folder / log.name


def _flagged(logs: tuple[Path, Path], rule: Rule) -> set[int]:
    flags: list[Flag] = []
    run(*logs, flags.extend, rule=rule)
    return {flag.purchase.id for flag in flags}
