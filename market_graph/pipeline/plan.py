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
from market_graph.pipeline.known import FEW, Known, KnownLog, Stored, prints_of
from market_graph.read.spool import Spool
from market_graph.store.base import Store
from market_graph.store.batch import Place

RUN = 6  # equal events in a row that are no coincidence
MANY = 50  # equal events anywhere that are no coincidence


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
        self._opening: defaultdict[int, list[KnownLog]] = defaultdict(list)  # by first event
        for log in known.logs.values():
            if not as_new or (log.end.as_new and log.history == history):
                self._opening[log.prints[0]].append(log)
        self._matched: dict[int, int] = {}  # how many events of each stored log
        self._again = False  # whether the last match was of a log that had matched before
        self._edit: tuple[int, int] | None = None  # where a stored log begins, and then differs

    def plan(self) -> Plan:
        openings, size = PrintSet(), len(self._prints)
        openings.add(vec[i64](self._opening))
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
            self._again = log.end.log in self._matched
            self._matched.setdefault(log.end.log, length)
            done = at = at + length
            previous = log
        if done < size:
            plan.append(New(done, size, self._place_after(previous)))
        return plan

    def refuse_repeats(self, plan: Plan, spool: Spool) -> None:
        if self._edit:
            start, parting = self._edit
            how = f"is a stored log, but differs from it at line {spool.reader.line_of(parting)}"
            raise _repeat(spool, start, how, "Feed only the lines that are new")
        new = [step for step in plan if isinstance(step, New)]
        stored = self._unmatched() if new else PrintSet()
        for start, stop, _ in new:
            if (at := _first_repeat(self._prints, start, stop, stored)) is not None:
                how = "repeats stored events, but not as a whole stored log"
                raise _repeat(spool, at, how, "Feed only the lines that are new")
        for id, length in self._matched.items():
            log = self._known.logs[id]
            if log.history and not self._history and length < log.end.offset:
                how = "repeats the beginning of a log that is stored as history"
                raise _repeat(spool, spool.size - length, how, "Feed all of that log")

    def _best_match(
        self, at: int, previous: KnownLog | None, adjacent: bool
    ) -> tuple[KnownLog | None, int]:
        """`adjacent` says that `at` is the start of the log, or the end of `previous`."""
        best, best_rank, edited = None, (0, False, False, False, False, False), 0
        for log in self._opening[self._prints[at]]:
            fresh = log.end.log not in self._matched
            expected = adjacent and log.end.follows == (previous.end.log if previous else 0)
            if not fresh and not (log.distinctive or (expected and self._again)):
                continue  # equal lines within one log are separate purchases
            length = common_length(self._prints, at, log.prints)
            whole, ends = length == log.end.offset, at + length == len(self._prints)
            if not whole and not ends:
                if length > FEW or (length == FEW and 2 * length > log.end.offset):
                    edited = max(edited, length)
                continue
            alone = at == 0 and ends
            placed = adjacent and log.end.follows in (0, *self._matched)
            kind = log.history == self._history
            rank = (length, whole, fresh, expected, kind, not log.end.as_new)
            likely = length > FEW or expected or alone or (whole and (length > 1 or placed))
            if likely and rank > best_rank:
                best, best_rank = log, rank
        if edited and not best and not self._edit:
            self._edit = at, at + edited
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


def _repeat(spool: Spool, at: int, how: str, advice: str) -> RepeatError:
    return RepeatError(
        f"{spool.reader.source}:{spool.reader.line_of(at)}: from here this {how}; none of it was"
        f" stored. {advice}, or give --as-new to store every event of it, repeated or not"
    )
