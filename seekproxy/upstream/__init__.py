"""The plan for a request, and the sender that carries it out."""
