"""A stored purchase, and a flagged one."""

from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from market_graph.units import cents_text, instant, money


class Purchase(NamedTuple):
    """`id` is the purchase's sequence number: its place among all events, counted from 1."""

    id: int
    user: str
    micros: int
    units: int

    @property
    def time(self) -> datetime:
        return instant(self.micros)

    @property
    def amount(self) -> Decimal:
        return money(self.units)


class Flag(NamedTuple):
    """A purchase that stood out, with its baseline and the line that it came on."""

    purchase: Purchase
    mean_units: int
    sd_units: int
    line: str

    @property
    def mean(self) -> Decimal:
        return Decimal(cents_text(self.mean_units))

    @property
    def sd(self) -> Decimal:
        return Decimal(cents_text(self.sd_units))

    def __str__(self) -> str:
        """The flag as a line of the flags file."""
        mean, sd = cents_text(self.mean_units), cents_text(self.sd_units)
        return f'{self.line[:-1].rstrip()}, "mean": "{mean}", "sd": "{sd}"}}'
