// A buyer's network and its latest purchases, as they were just before a sequence number.

// Purchase by purchase. DEGREE cannot be a parameter, so a checked integer is put in its place.
// A member is "settled" if none of their purchases arrived since. Of those, only the T with the
// latest purchases can matter, and the last of them sets a cutoff for everyone.
// name: windows
UNWIND $purchases AS purchase
WITH purchase[0] AS id, purchase[1] AS before
CALL (id, before) {
  MATCH (u:MarketUser {id: id})
  MATCH (u)-[r:FRIEND|FORMER_FRIEND
    WHERE r.sinceSeq < before AND coalesce(r.untilSeq, before) >= before]-{1,DEGREE}(v)
  WITH DISTINCT u, v  // straight after the expand, or it lists every path
  WHERE v <> u
  WITH v, v.latest AS latest WHERE latest IS NOT NULL
  WITH v, latest, v.lastArrival < before AS settled ORDER BY latest DESC, v.latestSeq DESC
  WITH collect(CASE WHEN settled THEN v END)[..$tracked] AS top,
       collect(CASE WHEN settled THEN latest END)[$tracked - 1] AS cutoff,
       collect(CASE WHEN NOT settled THEN v END) AS others
  UNWIND top + others AS v
  WITH v.id AS buyer, coalesce(cutoff, datetime('0000-01-01T00:00Z')) AS cutoff
  CALL (buyer, cutoff, before) {
    MATCH (p:MarketPurchase) WHERE p.buyer = buyer AND p.time >= cutoff AND p.seq < before
    RETURN p, p.time AS time, p.seq AS seq
    ORDER BY p.buyer DESC, p.time DESC, p.seq DESC LIMIT $tracked
  }
  WITH p, buyer, time, seq ORDER BY time DESC, seq DESC LIMIT $tracked
  RETURN collect(CASE WHEN $described
    THEN [seq, buyer, time.epochSeconds * 1000000 + time.microsecond, p.units]
    ELSE p.units END) AS window
}
RETURN before, window

// Batch by batch: these two fetch whole networks once, ring by ring, for the engine to replay on.
// name: friends
UNWIND $users AS id
MATCH (u:MarketUser {id: id})
RETURN id, COLLECT {
  MATCH (u)-[r:FRIEND|FORMER_FRIEND]-(v)
  WHERE r.sinceSeq < $before AND coalesce(r.untilSeq, $before) >= $before
  RETURN v.id
}

// name: latest_purchases
UNWIND $users AS buyer
RETURN buyer, COLLECT {
  MATCH (p:MarketPurchase)
  WHERE p.buyer = buyer AND p.time >= datetime('0000-01-01T00:00Z') AND p.seq < $before
  WITH p, p.time AS time, p.seq AS seq
  ORDER BY p.buyer DESC, p.time DESC, p.seq DESC LIMIT $tracked
  RETURN [seq, time.epochSeconds * 1000000 + time.microsecond, p.units]
}
