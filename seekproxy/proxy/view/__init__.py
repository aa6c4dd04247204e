"""The content view: an exchange as a person reads it, in mitmweb, the console and dumps."""
