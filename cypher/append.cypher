// Writing a batch. A timestamp arrives as seconds and nanoseconds, which is far
// cheaper to send than a datetime. A friendship points from the lower id to the higher.

// Writers queue on this lock, which ends with its transaction or its connection.
// name: take_turn
MATCH (t:MarketTurn {id: 1})
SET t.taken = true

// The write comes first, to hold the lock while the head is read.
// name: lock_head
MATCH (h:MarketHead {id: 1})
SET h.id = 1
WITH h
OPTIONAL MATCH (s:MarketStaged {id: 1})
OPTIONAL MATCH (b:MarketBatch {number: $number})
RETURN properties(h), s {.number, .writer, .partsDone}, b.writer

// name: add_batch
MATCH (h:MarketHead {id: 1})
SET h += $head
CREATE (b:MarketBatch)
SET b = $batch
FOREACH (mark IN $marks | MERGE (m:MarketMark {key: mark[0]}) SET m.value = mark[1])

// A long batch waits as the staged one while its parts are written.
// name: stage
CREATE (s:MarketStaged {id: 1, partSize: $size, partsDone: 0, staleSeqs: []})
SET s += $batch

// name: staged
MATCH (s:MarketStaged {id: 1})
RETURN s.number, s.firstSeq, s.details, s.events, s.lines, s.partSize

// name: part_done
MATCH (s:MarketStaged {id: 1})
SET s.partsDone = s.partsDone + 1, s.staleSeqs = s.staleSeqs + $stale

// name: unstage
MATCH (h:MarketHead {id: 1})
MATCH (s:MarketStaged {id: 1})
SET h += $head, s:MarketBatch
REMOVE s:MarketStaged, s.id, s.partSize, s.partsDone
FOREACH (mark IN $marks | MERGE (m:MarketMark {key: mark[0]}) SET m.value = mark[1])

// A user holds the rank of their latest purchase, so a window reads only about T users' purchases.
// name: add_purchases
UNWIND $buyers AS row
WITH row[0] AS buyer, row[1] AS latest, row[2] AS purchases
MERGE (u:MarketUser {id: buyer})
SET u.lastArrival = purchases[-1][2]
WITH u, buyer, purchases, datetime.fromepoch(latest[0], latest[1]) AS time, latest[2] AS seq
FOREACH (_ IN CASE WHEN u.latest > time THEN [] ELSE [1] END |
  SET u.latest = time, u.latestSeq = seq)
FOREACH (p IN purchases |
  CREATE (u)-[:BOUGHT]->(:MarketPurchase {
    buyer: buyer, time: datetime.fromepoch(p[0], p[1]), seq: p[2],
    units: p[3], amount: p[3] / 10000.0
  }))

// name: add_users
UNWIND $ids AS id
MERGE (:MarketUser {id: id})

// For each pair with a past: whether they are friends, and the timestamp that decided it.
// name: pair_states
UNWIND $pairs AS pair
MATCH (a:MarketUser {id: pair[0]})
MATCH (b:MarketUser {id: pair[1]})
CALL (a, b) {
  MATCH (a)-[r:FRIEND|FORMER_FRIEND|UNFRIENDED_STRANGER]->(b)
  RETURN r, coalesce(r.repeated, r.until, r.since) AS decided
  ORDER BY type(r) = 'FRIEND' DESC, r.untilSeq DESC LIMIT 1
}
RETURN a.id, b.id, type(r) = 'FRIEND', decided.epochSeconds * 1000000 + decided.microsecond

// name: end_friendships
UNWIND $rows AS row
MATCH (a:MarketUser {id: row[0]})
MATCH (b:MarketUser {id: row[1]})
CALL (a, b) { MATCH (a)-[r:FRIEND]->(b) RETURN r }
CREATE (a)-[:FORMER_FRIEND {
  since: r.since, sinceSeq: r.sinceSeq,
  until: datetime.fromepoch(row[2], row[3]), untilSeq: row[4]
}]->(b)
DELETE r

// name: add_former_friendships
UNWIND $rows AS row
MATCH (a:MarketUser {id: row[0]})
MATCH (b:MarketUser {id: row[1]})
CREATE (a)-[:FORMER_FRIEND {
  since: datetime.fromepoch(row[2], row[3]), sinceSeq: row[4],
  until: datetime.fromepoch(row[5], row[6]), untilSeq: row[7]
}]->(b)

// name: add_friendships
UNWIND $rows AS row
MATCH (a:MarketUser {id: row[0]})
MATCH (b:MarketUser {id: row[1]})
CREATE (a)-[:FRIEND {since: datetime.fromepoch(row[2], row[3]), sinceSeq: row[4]}]->(b)

// Unfriending a stranger ends nothing, but it does outrank an older befriend that arrives later.
// name: add_strangers
UNWIND $rows AS row
MATCH (a:MarketUser {id: row[0]})
MATCH (b:MarketUser {id: row[1]})
CREATE (a)-[:UNFRIENDED_STRANGER {until: datetime.fromepoch(row[2], row[3]), untilSeq: 0}]->(b)

// A befriend of friends, or an unfriend of people who have parted, only moves the timestamp.
// name: repeat_events
UNWIND $rows AS row
MATCH (a:MarketUser {id: row[0]})
MATCH (b:MarketUser {id: row[1]})
CALL (a, b) {
  MATCH (a)-[r:FRIEND|FORMER_FRIEND|UNFRIENDED_STRANGER]->(b)
  RETURN r ORDER BY type(r) = 'FRIEND' DESC, r.untilSeq DESC LIMIT 1
}
SET r.repeated = datetime.fromepoch(row[2], row[3])

// Only the first set of flags for a batch is kept.
// name: record_flags
MATCH (h:MarketHead {id: 1})
SET h.id = 1
WITH h WHERE h.unjudged AND h.batches = $number
MATCH (b:MarketBatch {number: $number})
SET h.unjudged = false
REMOVE b.lines
WITH h
CALL () {
  UNWIND $flags AS flag
  WITH flag, flag.buyer AS buyer, datetime.fromepoch(flag.time[0], flag.time[1]) AS time
  MATCH (p:MarketPurchase {buyer: buyer, time: time, seq: flag.seq})
  SET p:MarketFlag, p += flag.baseline
}
RETURN true
