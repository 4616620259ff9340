// Every label starts with Market, so a shop's own :User and :Purchase nodes are never touched.

// name: constraints
CREATE CONSTRAINT market_head IF NOT EXISTS FOR (h:MarketHead) REQUIRE h.id IS UNIQUE;
CREATE CONSTRAINT market_turn IF NOT EXISTS FOR (t:MarketTurn) REQUIRE t.id IS UNIQUE;
CREATE CONSTRAINT market_staged IF NOT EXISTS FOR (s:MarketStaged) REQUIRE s.id IS UNIQUE;
CREATE CONSTRAINT market_user IF NOT EXISTS FOR (u:MarketUser) REQUIRE u.id IS UNIQUE;
CREATE CONSTRAINT market_batch IF NOT EXISTS FOR (b:MarketBatch) REQUIRE b.number IS UNIQUE;
CREATE CONSTRAINT market_mark IF NOT EXISTS FOR (m:MarketMark) REQUIRE m.key IS UNIQUE;
CREATE INDEX market_purchase IF NOT EXISTS FOR (p:MarketPurchase) ON (p.buyer, p.time, p.seq);
CREATE INDEX market_flag IF NOT EXISTS FOR (f:MarketFlag) ON (f.seq);
CREATE INDEX market_batch_last IF NOT EXISTS FOR (b:MarketBatch) ON (b.lastSeq);
CREATE INDEX market_batch_latest IF NOT EXISTS FOR (b:MarketBatch) ON (b.latestMicros);
CREATE INDEX market_batch_log IF NOT EXISTS FOR (b:MarketBatch) ON (b.log, b.number);
CREATE INDEX market_batch_rejects IF NOT EXISTS FOR (b:MarketBatch) ON (b.rejects)

// name: await_index
CALL db.awaitIndex($index)

// name: create
MERGE (:MarketTurn {id: 1})
MERGE (h:MarketHead {id: 1})
ON CREATE SET h += $head, h.format = $format, h.epoch = 0

// name: stored_format
MATCH (h:MarketHead {id: 1})
RETURN h.format

// A reset takes many transactions. Until the last, the store counts as empty and takes no batch.
// name: begin_reset
MATCH (h:MarketHead {id: 1})
SET h += $head, h.epoch = h.epoch + 1, h.resetting = true
WITH h
MATCH (s:MarketStaged {id: 1})
DELETE s

// name: delete_relationships
MATCH (:MarketUser)-[r]->()
CALL (r) { DELETE r } IN TRANSACTIONS OF 20000 ROWS

// name: delete_nodes
MATCH (n:MarketPurchase|MarketUser|MarketMark)
CALL (n) { DETACH DELETE n } IN TRANSACTIONS OF 20000 ROWS

// name: delete_batches
MATCH (b:MarketBatch)
CALL (b) { DETACH DELETE b } IN TRANSACTIONS OF 20 ROWS

// name: end_reset
MATCH (h:MarketHead {id: 1})
REMOVE h.resetting
