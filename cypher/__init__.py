"""Installed as `market_graph.cypher`, so that the statements travel with the package."""
