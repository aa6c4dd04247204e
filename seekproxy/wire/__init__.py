"""Bytes and API formats. Nothing here does I/O."""
