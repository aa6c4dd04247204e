"""What the reader sees of a search. Nothing here knows a wire format."""
