"""Real Neo4j and Kafka with no Docker: they need only Java 17 and Maven.

As context managers they take free ports and a folder of their own, and leave nothing behind:

    with Neo4jServer() as server, server.driver() as driver:
        driver.execute_query("RETURN 1")
"""

from tests.servers.java import LaunchError, missing_tool
from tests.servers.kafka import KafkaBroker
from tests.servers.neo4j import Neo4jAddress, Neo4jServer

__all__ = ["KafkaBroker", "LaunchError", "Neo4jAddress", "Neo4jServer", "missing_tool"]
