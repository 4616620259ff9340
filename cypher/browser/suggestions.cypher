// Friend suggestions
// Friends of a user's friends today, most mutual friends first. Never two people who have parted.
// First run:  :param {user: 'ana'}
MATCH (user:MarketUser {id: $user})-[:FRIEND]-(mutual)-[:FRIEND]-(other)
WITH user, other, mutual ORDER BY mutual.id
WITH user, other, collect(mutual.id) AS mutualFriends
WHERE NOT (user)--(other)  // neither friends nor parted
RETURN other.id AS suggestion, mutualFriends
ORDER BY size(mutualFriends) DESC, suggestion LIMIT 20
