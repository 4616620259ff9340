"""A Kafka topic into a store, and its flags and rejects into two more.

A message travels through the `inbox`, the `merge` and `messages` to the `consumer`, which commits
it with its offset. What it gave leaves by the `outbox`.
"""

from market_graph.live.kafka.cluster import Cluster, KafkaFault
from market_graph.live.kafka.consumer import consume
from market_graph.live.kafka.properties import client_settings

__all__ = ["Cluster", "KafkaFault", "client_settings", "consume"]
