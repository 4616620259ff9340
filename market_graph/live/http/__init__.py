"""The HTTP service.

A request passes the `guard`. The `app` hands posted events to the `intake`, and `questions` reads.
"""

from market_graph.live.http.app import create_app
from market_graph.live.http.server import listen, serve

__all__ = ["create_app", "listen", "serve"]
