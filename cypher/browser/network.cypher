// A user's network
// Friends and friends of friends today, nearest first, with the user's ended friendships.
// First run:  :param {user: 'ana'}
MATCH (user:MarketUser {id: $user})
CALL (user) {
  MATCH path = (user)-[:FRIEND]-{1,2}(:MarketUser)
  RETURN path ORDER BY length(path) LIMIT 150
  UNION ALL
  MATCH path = (user)-[ended:FORMER_FRIEND]-(:MarketUser)
  RETURN path ORDER BY ended.until DESC LIMIT 25
}
RETURN path
