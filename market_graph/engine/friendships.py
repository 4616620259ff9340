"""Who is friends with whom, now."""

from librt.vecs import append, pop, vec
from mypy_extensions import i32, i64

from market_graph.engine.table import MISSING, Table


class Friendships:
    def __init__(self) -> None:
        self.count: i64 = 0
        self.friends = vec[vec[i32]]()
        # For each pair, twice the timestamp of the event that decides, plus 1 if it is a befriend.
        self._decided = Table()

    def make_room(self, users: i64) -> None:
        while len(self.friends) < users:
            self.friends = append(self.friends, vec[i32]())

    def change(self, one: i64, other: i64, time: i64, befriend: bool) -> None:
        """Apply a friend event, unless the pair has had a later one."""
        pair = _pair(one, other)
        decided = self._decided.get(pair)
        if one == other or time < decided >> 1:
            return
        self._decided.put(pair, 2 * time + i64(befriend))
        if befriend == (decided & 1 == 1):
            return
        if befriend:
            self.friends[one] = append(self.friends[one], i32(other))
            self.friends[other] = append(self.friends[other], i32(one))
            self.count += 1
        else:
            self._drop(one, other)
            self._drop(other, one)
            self.count -= 1

    def have_parted(self, one: i64, other: i64) -> bool:
        decided = self._decided.get(_pair(one, other))
        return decided != MISSING and decided & 1 == 0

    def _drop(self, user: i64, friend: i64) -> None:
        friends = self.friends[user]
        at: i64 = 0
        while i64(friends[at]) != friend:
            at += 1
        friends[at] = friends[-1]
        self.friends[user] = pop(friends)[0]


def _pair(one: i64, other: i64) -> i64:
    return min(one, other) << 31 | max(one, other)
