// Latest flags
// Each with the baseline that it was judged against.
MATCH (flag:MarketFlag) WHERE flag.seq > 0
RETURN flag.seq AS purchase, flag.time AS time, flag.buyer AS buyer, flag.amount AS amount,
       flag.mean AS mean, flag.sd AS sd
ORDER BY purchase DESC LIMIT 100
