"""Which requests are ours, and how each of them searches."""
