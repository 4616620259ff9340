"""Which events of a log are new. A log is known by its events alone.

The log is read as stored logs, whole and in any order, with new events between them; at its very
end it may break off inside a stored log. New events that still look stored make it a *repeat*.
"""

from collections import defaultdict
from typing import NamedTuple

from librt.vecs import vec
from mypy_extensions import i64

from market_graph.engine.fingerprints import PrintSet, common_length
from market_graph.errors import RepeatError
from market_graph.pipeline.known import Known, KnownLog, Stored, prints_of
from market_graph.read.spool import Spool
from market_graph.store.base import Store
from market_graph.store.batch import Place

FEW = 3  # equal events that are a coincidence even in a short log
RUN = 8  # equal events in a row that are not
MANY = 50  # equal events anywhere that are not


class New(NamedTuple):
    """Events `start` to `stop` of a log. A `place.log` of 0 begins a new stored log."""

    start: int
    stop: int
    place: Place


Plan = list[Stored | New]


def plan_log(store: Store, spool: Spool, *, history: bool, as_new: bool) -> Plan:
    """With `as_new`, only a log that was itself stored that way is recognised, so that the same
    command can be run again."""
    known = Known(store, spool.period) if spool.size else None
    if not known or not (known.logs or known.others):
        return [New(0, spool.size, Place(0, as_new=as_new))] if spool.size else []
    matcher = _Matcher(known, prints_of(spool), history, as_new)
    plan = matcher.plan()
    if not as_new:
        matcher.refuse_repeats(plan, spool)
    return plan


def from_event(plan: Plan, start: int) -> Plan:
    """The plan without stored events before `start`."""
    rest: Plan = []
    for step in plan:
        if isinstance(step, New) or step.start >= start:
            rest.append(step)
        elif step.stop > start:
            rest.append(step._replace(start=start, first=step.first + start - step.start))
    return rest


class _Matcher:
    def __init__(self, known: Known, prints: "vec[i64]", history: bool, as_new: bool) -> None:
        self._known, self._prints, self._history, self._as_new = known, prints, history, as_new
        self._unused: defaultdict[int, list[KnownLog]] = defaultdict(list)  # by first event
        for log in known.logs.values():
            if not as_new or (log.end.as_new and log.history == history):
                self._unused[log.prints[0]].append(log)
        self._matched: dict[int, int] = {}  # how many events of each stored log
        self._parting = (0, 0)  # the longest agreement with a stored log, and where it ends

    def plan(self) -> Plan:
        openings, size = PrintSet(), len(self._prints)
        openings.add(vec[i64](self._unused))
        plan: Plan = []
        done, at, previous = 0, 0, None
        while (at := openings.find(self._prints, at, size)) < size:
            if self._as_new and at > done:
                break
            log, length = self._best_match(at, previous, adjacent=at == done)
            if log is None:
                at += 1
                continue
            if at > done:
                plan.append(New(done, at, self._place_after(previous)))
            plan += log.stored(at, length)
            self._unused[log.prints[0]].remove(log)
            self._matched[log.end.log] = length
            done = at = at + length
            previous = log
        if done < size:
            plan.append(New(done, size, self._place_after(previous)))
        return plan

    def refuse_repeats(self, plan: Plan, spool: Spool) -> None:
        new = [step for step in plan if isinstance(step, New)]
        stored = self._unmatched() if new else PrintSet()
        for start, stop, _ in new:
            if (at := _first_repeat(self._prints, start, stop, stored)) is not None:
                raise _repeat(spool, at, self._parting[1] if self._parting[0] > FEW else None)
        cut_short = [
            id for id, size in self._matched.items() if size < self._known.logs[id].end.offset
        ]
        if not self._history and any(self._known.logs[id].history for id in cut_short):
            raise _repeat(spool, spool.size - self._matched[cut_short[0]], None)

    def _best_match(
        self, at: int, previous: KnownLog | None, adjacent: bool
    ) -> tuple[KnownLog | None, int]:
        """`adjacent` says that `at` is the start of the log, or the end of `previous`."""
        best, best_rank = None, (0, False, False, False, False)
        for log in self._unused[self._prints[at]]:
            length = common_length(self._prints, at, log.prints)
            whole, ends = length == log.end.offset, at + length == len(self._prints)
            expected = adjacent and log.end.follows == (previous.end.log if previous else 0)
            if not whole and not ends:
                self._parting = max(self._parting, (length, at + length))
                continue
            alone = at == 0 and ends
            joined = whole and not log.end.follows and (adjacent or length > 1)
            rank = (length, whole, expected, log.history == self._history, not log.end.as_new)
            if (length > FEW or expected or alone or joined) and rank > best_rank:
                best, best_rank = log, rank
        return best, best_rank[0]

    def _place_after(self, previous: KnownLog | None) -> Place:
        if previous and not previous.end.ends and previous.history == self._history:
            return previous.end  # its writer was stopped half way
        return Place(0, follows=previous.end.log if previous else 0, as_new=self._as_new)

    def _unmatched(self) -> PrintSet:
        """Events that the log has matched are left out: equal lines in one log are separate."""
        stored = PrintSet()
        for id, log in self._known.logs.items():
            stored.add(log.prints[self._matched.get(id, 0) :])
        for prints in self._known.others:
            stored.add(prints)
        return stored


def _first_repeat(prints: "vec[i64]", start: int, stop: int, stored: PrintSet) -> int | None:
    equal: list[int] = []
    at = start
    while len(equal) <= MANY and (at := stored.find(prints, at, stop)) < stop:
        equal.append(at)
        if len(equal) >= RUN and equal[-RUN] == at - RUN + 1:
            return equal[-RUN]
        at += 1
    most = len(equal) > FEW and 2 * len(equal) > stop - start
    return equal[0] if most or len(equal) > MANY else None


def _repeat(spool: Spool, at: int, parting: int | None) -> RepeatError:
    reader = spool.reader
    how = "is not a stored log, grown or joined"
    if parting is not None:
        how = f"differs from the stored log at line {reader.line_of(parting)}"
    return RepeatError(
        f"{reader.source}:{reader.line_of(at)}: from here the log repeats stored events, but it"
        f" {how}; nothing was stored. Feed the original, or give --as-new if all its events are new"
    )
