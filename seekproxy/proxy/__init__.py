"""The mitmproxy side: hooks, and the decisions taken in them."""
