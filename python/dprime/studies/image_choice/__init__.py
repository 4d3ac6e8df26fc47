"""The forced choice among the user's own images."""
