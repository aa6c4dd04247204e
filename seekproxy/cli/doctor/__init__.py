"""`seekproxy doctor`: providers change what works without notice, so this finds out by asking."""
