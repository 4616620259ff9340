"""Whom to tell of a flag: friends see it in their feed, and others are invited to befriend.

Everything goes by today's friendships. Invitations rank by degree, then by the number of shortest
paths to the buyer, then by id.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from heapq import nsmallest
from itertools import islice
from typing import NamedTuple

from market_graph.flag import Flag
from market_graph.insight import INVITATIONS_PER_FLAG, INVITATIONS_PER_RECIPIENT
from market_graph.insight.lookup import Record, find_purchase, purchase_record
from market_graph.settings import Parameters, SettingError
from market_graph.store.base import Store


class Invitation(NamedTuple):
    """`mutual` names the friends that `user` and the buyer share: none beyond 2 degrees."""

    user: str
    degree: int
    paths: int
    mutual: list[str]

    def record(self) -> Record:
        return {"id": self.user, "degree": self.degree, "paths": self.paths, "mutual": self.mutual}


class Audience(NamedTuple):
    """`reach` counts everyone at 2 to `degree` degrees, invited or not."""

    flag: Flag
    degree: int
    feed: list[str]
    invitations: list[Invitation]
    reach: int

    def record(self) -> Record:
        return purchase_record(self.flag.purchase) | {
            "D": self.degree,
            "feed": self.feed,
            "reach": self.reach,
            "invite": [invitation.record() for invitation in self.invitations],
        }


def influence(
    store: Store,
    flags: Iterable[Flag],
    *,
    degree: int | None = None,
    limit: int | None = INVITATIONS_PER_FLAG,
    cap: int | None = INVITATIONS_PER_RECIPIENT,
) -> list[Audience]:
    """The audience of each flag, within `degree` or else the D that it was judged with.

    Each flag offers its `limit` best invitations, and each recipient keeps the `cap` best that they
    are offered, the later flag first among equals. None lifts either bound.
    """
    Parameters(degree)
    if any(bound is not None and bound < 1 for bound in (limit, cap)):
        raise SettingError("limit and cap must be at least 1")
    audiences = [
        _audience(store, flag, each, limit) for flag, each in _degrees(store, flags, degree)
    ]
    return audiences if cap is None else _capped(audiences, cap)


def _degrees(store: Store, flags: Iterable[Flag], given: int | None) -> Iterator[tuple[Flag, int]]:
    batch = None
    for flag in flags:
        if given:
            yield flag, given
            continue
        if batch is None or not batch.first <= flag.purchase.id <= batch.last:
            _, batch = find_purchase(store, flag.purchase.id)
        assert batch.settings
        yield flag, batch.settings.degree


def _audience(store: Store, flag: Flag, degree: int, limit: int | None) -> Audience:
    buyer = flag.purchase.user
    seen, paths, ranked, feed, near = {buyer}, {buyer: 1}, [], [], {}
    for distance in range(1, degree + 1):
        friends = store.friends(paths)
        following: Counter[str] = Counter()
        for user, count in paths.items():
            following.update({each: count for each in friends[user] if each not in seen})
        paths = following
        seen.update(paths)
        if distance == 1:
            feed = sorted(paths)
        else:
            ranked += sorted((distance, -count, user) for user, count in paths.items())
        if distance == 2:
            near = friends
    parted = store.parted([(buyer, user) for _, _, user in ranked])
    best = islice((each for each in ranked if (buyer, each[2]) not in parted), limit)
    invitations = [
        Invitation(user, at, -count, [f for f in feed if user in near[f]])
        for at, count, user in best
    ]
    return Audience(flag, degree, feed, invitations, len(ranked))


def _capped(audiences: list[Audience], cap: int) -> list[Audience]:
    offers: defaultdict[str, list[tuple[int, int, int]]] = defaultdict(list)
    for audience in audiences:
        for each in audience.invitations:
            offers[each.user].append((each.degree, -each.paths, -audience.flag.purchase.id))
    kept = {(user, -id) for user, ranks in offers.items() for _, _, id in nsmallest(cap, ranks)}
    return [
        audience._replace(
            invitations=[
                each
                for each in audience.invitations
                if (each.user, audience.flag.purchase.id) in kept
            ]
        )
        for audience in audiences
    ]
