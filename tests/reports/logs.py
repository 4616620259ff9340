"""Small logs for the reports, and each rule done the slow and obvious way."""

import json
from collections import defaultdict
from datetime import UTC, datetime, timedelta

HOUR = timedelta(hours=1)
NINE = datetime(2024, 3, 1, 9, tzinfo=UTC)


def stamp(minutes):
    return (NINE + timedelta(minutes=minutes)).isoformat("T", "milliseconds")[:-6] + "Z"


def create(visit="v1", minutes=0, user="u1", document="d1", **other):
    fields = {"id": visit, "userId": user, "documentId": document, "createdAt": stamp(minutes)}
    return {"messageType": "VisitCreate", "visit": fields | other}


def update(visit="v1", minutes=1, seconds=1800, completion=1.0, **other):
    fields = {"id": visit, "engagedTime": seconds, "completion": completion}
    return {"messageType": "VisitUpdate", "visit": fields | {"updatedAt": stamp(minutes)} | other}


def jsonl(*messages):
    return "".join(f"{m if isinstance(m, str) else json.dumps(m)}\n" for m in messages).encode()


def time_of(message):
    visit = message["visit"]
    return datetime.fromisoformat(visit.get("createdAt") or visit["updatedAt"])


def random_messages(rng, count):
    """On a coarse clock and with few ids, so that ties, repeats and both ends of an hour occur."""
    messages = []
    for _ in range(count):
        number = rng.randrange(count // 5)
        visit, minutes = f"v{number}", 15 * (number % 12 + rng.randrange(6))
        if rng.random() < 0.3:
            messages.append(
                create(visit, minutes, rng.choice("abcd"), rng.choice(["d1", "é", "Z"]))
            )
        else:
            completion = rng.choice([0, 0.5, 0.999, 0.9991, 1])
            messages.append(update(visit, minutes + 15, rng.randrange(4000), completion))
    return messages


def model_visits(messages):
    """The rows, and the tally."""
    creates, updates = defaultdict(list), defaultdict(list)
    for line, message in enumerate(messages):
        visit = message["visit"]
        if message["messageType"] == "VisitCreate":
            creates[visit["id"]].append((time_of(message), visit["documentId"], visit["userId"]))
        else:
            updates[visit["id"]].append((time_of(message), line, visit))
    groups, expired, orphans = defaultdict(list), 0, sum(map(len, updates.values()))
    for visit, candidates in creates.items():
        began, document, user = min(candidates)
        in_time = [each for each in updates[visit] if began <= each[0] <= began + HOUR]
        too_late = [each for each in updates[visit] if each[0] > began + HOUR]
        expired, orphans = expired + len(too_late), orphans - len(in_time + too_late)
        last = max(in_time)[2] if in_time else {"engagedTime": 0, "completion": 0}
        groups[began.replace(minute=0), document].append((user, last))
    rows = [
        (
            document,
            start,
            len(visits),
            len({user for user, _ in visits}),
            sum(last["engagedTime"] for _, last in visits) / 3600,
            sum(last["completion"] > 0.999 for _, last in visits),
        )
        for (start, document), visits in sorted(groups.items())
    ]
    repeats = sum(map(len, creates.values())) - len(creates)
    return rows, (len(messages), len(creates), repeats, expired, orphans)


def ticks_csv(ticks):
    return "".join(f"{user},{time},{action}\n" for user, time, action in ticks).encode()


def model_sessions(ticks, policy):
    pending, gaps = {}, {user: [] for user, _, _ in ticks}
    for user, time, action in sorted(ticks, key=lambda tick: tick[1]):
        if user not in pending:
            pending[user] = time, action
            continue
        since, before = pending.pop(user)
        if (before, action) == ("open", "close") or (policy == "default" and before == action):
            gaps[user].append(time - since)
        if action == "open":
            pending[user] = time, action
    return [
        (user, sum(own) / len(own) if own else None, len(own), sum(own))
        for user, own in sorted(gaps.items())
    ]
