"""Search that the proxy runs itself, for gateways and models that have none."""
