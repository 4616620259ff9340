"""Clears most purchases from a small part of their window. Compiled.

Once a share p of a window is known, the standard rule's threshold at k sigmas is at least
`mean + sd·√((k² + 1)·p - 1)` of that share, whatever the rest holds, provided the root is real.
A store may leave out a purchase under that bound: the rule would not have flagged it.
"""

from typing import Final

from market_graph.settings import Rule

# A float sum of a million terms is off by less than 2e-10 of itself. Every estimate below is moved
# by more than that, in the direction that leaves the purchase to the exact rule.
_SLACK: Final = 1e-8


class Bound:
    def __init__(self, sigmas: float) -> None:
        self._gain = (sigmas * sigmas + 1) * (1 - _SLACK)

    def clears(
        self, amount: float, known: float, total: float, squares: float, size: float
    ) -> bool:
        """Whether `known` amounts with these sums clear `amount`, in a window of at most `size`."""
        room = self._gain * known - size
        if room < 0:
            return False
        excess = known * amount - total * (1 - _SLACK)
        spread = known * squares * (1 - _SLACK) - total * total
        return excess <= 0 or excess * excess * size <= spread * room


def bound_for(rule: Rule) -> Bound | None:
    """The robust rule has none: setting outliers aside can lower a threshold to anywhere."""
    return Bound(float(rule.sigmas)) if rule.name == "standard" else None
