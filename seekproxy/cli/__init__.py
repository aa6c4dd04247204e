"""The `seekproxy` command."""
