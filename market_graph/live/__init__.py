"""Live sources: an HTTP service (extra `server`) and a Kafka consumer (extra `kafka`)."""
