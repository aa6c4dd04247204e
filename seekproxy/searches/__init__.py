"""The searches of earlier runs, which the proxy saves and `seekproxy history` lists."""
