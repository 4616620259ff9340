// Reading batches and flags back.

// name: head
MATCH (h:MarketHead {id: 1})
RETURN properties(h)

// name: batches
MATCH (b:MarketBatch) WHERE b.number >= $start
WITH b ORDER BY b.number LIMIT $limit
RETURN b.number, b.firstSeq, b.details, b.events, b.lines

// name: batch_with
MATCH (b:MarketBatch) WHERE b.lastSeq >= $seq
WITH b.lastSeq AS last ORDER BY last LIMIT 1
MATCH (b:MarketBatch {lastSeq: last})
RETURN min(b.number)

// name: batches_during
MATCH (b:MarketBatch) WHERE b.latestMicros >= $earliest AND b.earliestMicros <= $latest
RETURN b.number ORDER BY b.number

// name: last_batch_of
MATCH (b:MarketBatch) WHERE b.log = $log AND b.number >= $log
RETURN b.number ORDER BY b.log DESC, b.number DESC LIMIT 1

// name: batches_with_rejects
MATCH (b:MarketBatch) WHERE b.rejects > 0
RETURN b.number ORDER BY b.number

// The friend events that a later-stamped one had already outranked.
// name: stale_events
MATCH (b:MarketBatch) WHERE b.lastSeq >= $first AND b.firstSeq <= $last
UNWIND b.staleSeqs AS seq
RETURN seq

// name: marks
UNWIND $keys AS key
MATCH (m:MarketMark {key: key})
RETURN key, m.value

// name: flags
MATCH (p:MarketFlag) WHERE $first <= p.seq <= $last
WITH p ORDER BY p.seq LIMIT $limit
RETURN p.seq, p.buyer, p.time.epochSeconds * 1000000 + p.time.microsecond, p.units,
       p.meanUnits, p.sdUnits, p.line

// name: purchases
MATCH (:MarketUser {id: $buyer})-[:BOUGHT]->(p:MarketPurchase)
RETURN p.seq, p.buyer, p.time.epochSeconds * 1000000 + p.time.microsecond, p.units
ORDER BY p.seq

// name: counts
CALL () { MATCH (u:MarketUser) RETURN count(u) AS users }
CALL () { MATCH (:MarketUser)-[r:FRIEND]->() RETURN count(r) AS friendships }
CALL () { MATCH (p:MarketPurchase) RETURN count(p) AS purchases }
CALL () { MATCH (f:MarketFlag) RETURN count(f) AS flags }
RETURN users, friendships, purchases, flags
